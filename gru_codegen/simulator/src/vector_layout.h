// Which bytes of UB a vector instruction's mask and strides select.
#pragma once

#include <algorithm>

#include "fault.h"
#include "instruction.h"

namespace ascend_sim {

struct VectorOpFacts {
    const char* name;
    uint32_t sources;
    bool readsDst;
};

inline const VectorOpFacts& FactsOf(VectorOp op) {
    // In the order of VectorOp.
    static constexpr VectorOpFacts kFacts[] = {
        {"Add", 2, false},
        {"Sub", 2, false},
        {"Mul", 2, false},
        {"Div", 2, false},
        {"Max", 2, false},
        {"Min", 2, false},
        {"And", 2, false},
        {"Or", 2, false},
        {"AddRelu", 2, false},
        {"SubRelu", 2, false},
        {"Adds", 1, false},
        {"Muls", 1, false},
        {"Maxs", 1, false},
        {"Mins", 1, false},
        {"LeakyRelu", 1, false},
        {"Exp", 1, false},
        {"Abs", 1, false},
        {"Relu", 1, false},
        {"Ln", 1, false},
        {"Sqrt", 1, false},
        {"Rsqrt", 1, false},
        {"Reciprocal", 1, false},
        {"Axpy", 1, true},
        {"MulAddDst", 2, true},
        {"FusedMulAdd", 2, true},
        {"Cast", 1, false},
        {"Duplicate", 0, false},
        {"Copy", 1, false},
        {"Brcb", 1, false},
        {"BlockReduceSum", 1, false},
        {"WholeReduceSum", 1, false},
        {"Transpose", 1, false},
    };
    return kFacts[static_cast<int>(op)];
}

constexpr bool IsReduction(VectorOp op) {
    return op == VectorOp::kBlockReduceSum || op == VectorOp::kWholeReduceSum;
}

inline const VectorOperand& SourceOf(const VectorCall& call, uint32_t index) {
    return index == 0 ? call.src0 : call.src1;
}

// Elements in one repeat. The wider type decides.
inline uint32_t LanesOf(const VectorCall& call) {
    const bool wide =
        SizeOf(call.dst.tensor.type) > 2 || (FactsOf(call.op).sources > 0 && SizeOf(call.src0.tensor.type) > 2);
    return wide ? 64 : 128;
}

// Bytes from one repeat's results to the next.
inline uint64_t ReductionPitch(const VectorCall& call) {
    return uint64_t{SizeOf(call.dst.tensor.type)} * call.dst.repeatStride *
           (call.op == VectorOp::kBlockReduceSum ? kRepeatBlocks : 1);
}

struct LaneRun {
    uint32_t first;
    uint32_t count;
};

// The active lanes of a repeat. A count form is one repeat with one long run.
class Lanes {
public:
    explicit Lanes(const VectorCall& call) {
        const uint32_t lanes = LanesOf(call);
        const Mask& mask = call.mask;
        if (mask.form != Mask::kBits) {
            const bool isCount = mask.form == Mask::kCount;
            RequireWithin(isCount ? "the count" : "the mask", static_cast<int64_t>(mask.low), 0,
                          isCount ? INT32_MAX : lanes);
            runs_[0] = {0, static_cast<uint32_t>(mask.low)};
            size_ = mask.low != 0;
            return;
        }
        if (lanes == 64 && mask.high != 0) {
            Fail(fault::kParameter, "the mask's second word must be 0 for a 32-bit type");
        }
        for (uint32_t lane = 0; lane < lanes; ++lane) {
            if (((lane < 64 ? mask.low : mask.high) >> lane % 64 & 1) == 0) {
                continue;
            }
            if (size_ == 0 || runs_[size_ - 1].first + runs_[size_ - 1].count != lane) {
                runs_[size_++] = {lane, 0};
            }
            ++runs_[size_ - 1].count;
        }
    }

    bool Empty() const { return size_ == 0; }
    const LaneRun* begin() const { return runs_; }
    const LaneRun* end() const { return runs_ + size_; }

    // Bit b is set if block b of a repeat has an active lane.
    uint32_t Blocks(uint32_t elementBytes) const {
        uint32_t blocks = 0;
        for (const LaneRun& run : *this) {
            const uint64_t last = std::min<uint64_t>((uint64_t{run.first} + run.count - 1) * elementBytes / kBlockBytes,
                                                     kRepeatBlocks - 1);
            blocks |= (2u << last) - (1u << run.first * elementBytes / kBlockBytes);
        }
        return blocks;
    }

private:
    LaneRun runs_[64];
    uint32_t size_ = 0;
};

// Splits a run into pieces that are evenly spaced in UB, and calls visit(bytes into the run, bytes into the repeat's
// part of the operand, bytes of a piece, step between pieces).
template <typename Visit>
void ForEachPiece(const VectorOperand& operand, LaneRun run, const Visit& visit) {
    const uint64_t size = SizeOf(operand.tensor.type);
    const uint64_t start = run.first * size;
    const uint64_t end = start + run.count * size;
    if (operand.blockStride == 1) {
        visit(0, start, end - start, Step{});
        return;
    }
    const uint64_t pitch = uint64_t{kBlockBytes} * operand.blockStride;
    for (uint64_t at = start; at < end;) {
        const uint64_t inBlock = at % kBlockBytes;
        const uint64_t bytes = std::min(kBlockBytes - inBlock, end - at);
        const uint64_t pieces = bytes == kBlockBytes ? (end - at) / kBlockBytes : 1;
        visit(at - start, at / kBlockBytes * pitch + inBlock, bytes, Step{pieces, pitch});
        at += bytes * pieces;
    }
}

}  // namespace ascend_sim
