// GM serves requests by the line. These are the requests that one copy makes.
#pragma once

#include "instruction.h"

namespace ascend_sim {

struct Lines {
    uint64_t rows = 0;
    uint64_t whole = 0;
    uint64_t partial = 0;  // of which a row uses only a part
    bool ragged = false;  // some row starts or ends inside a 32-byte block

    uint64_t Bytes() const { return (whole + partial) * kLineBytes; }
};

// Whether rows of this size count as one where they touch in GM. The vendor's matmul finds Nd2Nz fast at only these
// sizes, and has the vector cores convert all others (hicann/ops-nn, mat_mul_v3).
inline bool RowsJoin(const Instruction& instruction) {
    const uint64_t bytes = instruction.gmRows.bytes;
    const bool convertsFast = bytes <= 256 || bytes == 384 || bytes % 256 == 0;
    return bytes % kBlockBytes == 0 && (instruction.work != Work::kNdToNz || convertsFast);
}

// Buffers start on a line.
inline Range RowsInGm(const Instruction& instruction, const Range& gm) {
    return RowsJoin(instruction) ? gm : Range{gm.space, gm.offset, instruction.gmRows, gm.isWrite};
}

inline Lines LinesOf(const Range& rows) {
    Lines lines;
    rows.ForEachRun([&](uint64_t offset, uint64_t bytes) {
        const uint64_t end = offset + bytes;
        const uint64_t firstWhole = DivideUp(offset, kLineBytes);
        const uint64_t whole = end / kLineBytes > firstWhole ? end / kLineBytes - firstWhole : 0;
        ++lines.rows;
        lines.whole += whole;
        lines.partial += DivideUp(end, kLineBytes) - offset / kLineBytes - whole;
        lines.ragged |= (offset | end) % kBlockBytes != 0;
    });
    return lines;
}

}  // namespace ascend_sim
