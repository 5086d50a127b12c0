// The kernel of every other launch: slices, concatenations and swaps of the time and batch axes are strided copies.
#pragma once

#include "common.h"

namespace baseline {

// Mirrored in native.py. Copies [sheets][rows][rowBytes]. Strides are in bytes, from start to start.
struct Move {
    GM_ADDR src;
    GM_ADDR dst;
    uint64_t sheets;
    uint64_t rows;
    uint64_t rowBytes;
    uint64_t srcSheetStride;
    uint64_t srcRowStride;
    uint64_t dstSheetStride;
    uint64_t dstRowStride;
};

__global__ __vector__ inline void MoveKernel(Move job) {
    using Word = uint16_t;  // divides every dtype
    constexpr uint32_t kSlots = 4;
    constexpr uint32_t kSlotBytes = 32 * kKiB;
    InitSocState();
    const uint64_t bytesPerCore = DivideUp(job.sheets * job.rows * RoundUp(job.rowBytes, kBlockBytes), GetBlockNum());
    const uint32_t tileBytes = EvenPiece(bytesPerCore, kSlotBytes, kBlockBytes);
    const uint32_t width = EvenPiece(job.rowBytes, tileBytes, kBlockBytes);
    const uint32_t height = Least(DivideUp(tileBytes, width), kSlotBytes / width);
    const uint64_t across = DivideUp(job.rowBytes, width);
    const uint64_t down = DivideUp(job.rows, height);

    Ring<HardEvent::MTE2_MTE3, HardEvent::MTE3_MTE2, kSlots> ring;
    for (uint64_t tile = GetBlockIdx(); tile < job.sheets * down * across; tile += GetBlockNum()) {
        const uint64_t sheet = tile / across / down;
        const uint64_t row = tile / across % down * height;
        const uint64_t start = tile % across * width;
        const uint32_t rows = Least(height, job.rows - row);
        const uint32_t bytes = Least(width, job.rowBytes - start);
        const LocalTensor<Word> slot(TPosition::VECCALC, ring.BeginFill() * kSlotBytes, kSlotBytes / sizeof(Word));
        DataCopyPad(slot, InGm<Word>(job.src + sheet * job.srcSheetStride + row * job.srcRowStride + start),
                    DataCopyExtParams(rows, bytes, job.srcRowStride - bytes, 0, 0), DataCopyPadExtParams<Word>());
        ring.EndFill();
        ring.BeginUse();
        DataCopyPad(InGm<Word>(job.dst + sheet * job.dstSheetStride + row * job.dstRowStride + start), slot,
                    DataCopyExtParams(rows, bytes, 0, job.dstRowStride - bytes, 0));
        ring.EndUse();
    }
    ring.Close();
    PipeBarrier<PIPE_ALL>();
}

}  // namespace baseline
