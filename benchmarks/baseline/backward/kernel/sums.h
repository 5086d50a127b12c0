// The passes that only add and round.
#pragma once

#include "tiles.h"

namespace baseline {

constexpr uint32_t kSumPlanes = 4;  // that one of their tiles fills

// dst = first + second, or `first` alone if `second` is null. Both are fp32, with rows padded to whole fractals.
template <typename U>
__aicore__ inline void AddUp(Tiles& ub, const Patch& patch, uint32_t columns, GM_ADDR first, GM_ADDR second,
                             const GlobalTensor<U>& dst, uint32_t dstPitch) {
    enum : uint32_t { kFirst = 0, kSecond = kSumPlanes + 1, kResult = 3 * kSumPlanes };
    Tiles::Cover(patch, kSumPlanes, [&](const Tile& tile) {
        ub.Begin();
        ub.Load(kFirst, InGm<float>(first), RoundUp(columns, 16), tile);
        if (second != nullptr) {
            ub.Load(kSecond, InGm<float>(second), RoundUp(columns, 16), tile);
        }
        ub.Compute();
        if (second == nullptr) {
            ub.Narrow<U>(kResult, ub.Plane(kFirst), tile.Count());
        } else if constexpr (sizeof(U) == sizeof(float)) {
            Add(ub.Plane(kResult), ub.Plane(kFirst), ub.Plane(kSecond), tile.Count());
        } else {
            Add(ub.Plane(kFirst), ub.Plane(kFirst), ub.Plane(kSecond), tile.Count());
            PipeBarrier<PIPE_V>();
            ub.Narrow<U>(kResult, ub.Plane(kFirst), tile.Count());
        }
        ub.Finish();
        ub.Store(dst, dstPitch, kResult, tile);
        ub.End();
    });
}

// Sums the rows of a matrix. Each vector core takes some columns, adds their tiles up, and then folds that tile.
template <typename T>
__aicore__ inline void SumRows(Tiles& ub, GM_ADDR matrix, uint64_t rows, uint32_t columns, GM_ADDR dst) {
    enum : uint32_t { kRaw = 0, kWide = kSumPlanes, kResult = 2 * kSumPlanes, kSum = 3 * kSumPlanes + 1 };
    const Patch patch = PatchOfThisCore(rows, columns, {rows, RoundUp(DivideUp(columns, 2 * GetBlockNum()), 16)});
    if (patch.rows == 0) {
        return;
    }
    for (uint32_t column = 0; column < patch.columns; column += Tiles::kElements) {
        const uint32_t count = Least(Tiles::kElements, patch.columns - column);
        const Tile row{0, 1, patch.firstColumn + column, count};
        const LocalTensor<float> sum = ub.Plane(kSum);
        uint32_t height = 0;
        Tiles::Cover({0, rows, row.column, count}, kSumPlanes, [&](const Tile& tile) {
            ub.Begin();
            ub.Load(kRaw, InGm<T>(matrix), columns, tile);
            ub.Compute();
            if (tile.row == 0) {
                height = tile.rows;
                Duplicate(sum, 0.0f, tile.Count());
            }
            const LocalTensor<float> wide = ub.Widened<T>(kRaw, kWide, tile.Count());
            PipeBarrier<PIPE_V>();
            Add(sum, sum, wide, tile.Count());
            ub.Finish();
            ub.End();
        });
        ub.Begin();
        ub.Compute();
        for (; height > 1; height -= height / 2) {
            PipeBarrier<PIPE_V>();
            Add(sum, sum, sum[(height - height / 2) * row.Width()], height / 2 * row.Width());
        }
        PipeBarrier<PIPE_V>();
        ub.Narrow<T>(kResult, sum, row.Width());
        ub.Finish();
        ub.Store(InGm<T>(dst), columns, kResult, row);
        ub.End();
        PipeBarrier<PIPE_ALL>();  // the next sum may take the same place
    }
}

// Mirrored in native.py. Adds one or two matmul results, which follow each other, and rounds them to the dtype.
struct Rounding {
    GM_ADDR src;
    GM_ADDR dst;
    uint64_t terms;
    uint64_t rows;
    uint64_t columns;
};

template <typename T>
__global__ __vector__ void RoundingKernel(Rounding job) {
    InitSocState();
    set_ctrl(sbitset1(get_ctrl(), 48));  // keep infinities and NaNs
    Tiles ub;
    const Patch patch = PatchOfThisCore(job.rows, job.columns, {DivideUp(job.rows, GetBlockNum()), job.columns});
    GM_ADDR second = job.terms == 2 ? job.src + job.rows * RoundUp(job.columns, 16) * sizeof(float) : nullptr;
    AddUp(ub, patch, job.columns, job.src, second, InGm<T>(job.dst), job.columns);
    ub.Close();
    PipeBarrier<PIPE_ALL>();
}

}  // namespace baseline
