// A matmul from GM to GM whose operands both have their depth along the rows, as those of dW do.
#pragma once

#include "matmul.h"

namespace baseline {

template <typename T>
class OuterProduct {
public:
    // Computes this core's share of c = a' b, where a is [depth][rows] and b is [depth][columns]. The rows of c are
    // padded to whole fractals.
    __aicore__ inline void Run(const GlobalTensor<float>& c, const GlobalTensor<T>& a, const GlobalTensor<T>& b,
                               uint32_t rows, uint32_t columns, uint64_t depth, const Share& share) {
        const Patch patch = PatchOfThisCore(rows, columns, share);
        if (patch.rows == 0) {
            return;
        }
        const uint32_t pitch = RoundUp(columns, kSide);
        const uint32_t tileM = EvenPiece(patch.rows, kMostRows, kSide);
        for (uint64_t row = patch.firstRow; row < patch.firstRow + patch.rows; row += tileM) {
            const uint32_t m = Least(tileM, patch.firstRow + patch.rows - row);
            for (uint32_t column = patch.firstColumn; column < patch.firstColumn + patch.columns; column += kLine) {
                const uint32_t n = Least(kLine, patch.firstColumn + patch.columns - column);
                sumsRing_.BeginFill();
                SumTile({a[row], m, rows}, {b[column], n, columns}, depth);
                sumsRing_.EndFill();
                sumsRing_.BeginUse();
                Fixpipe(c[row * pitch + column], l0C_,
                        FixpipeParamsV220(RoundUp(n, kSide), m, RoundUp(m, kSide), pitch, false));
                sumsRing_.EndUse();
            }
        }
    }

    __aicore__ inline void Close() {
        for (uint32_t stage = 0; stage < Least(fetched_, kStages); ++stage) {
            WaitFlag<HardEvent::MTE1_MTE2>(stage);
        }
        l0Ring_.Close();
        sumsRing_.Close();
    }

private:
    // A tile's columns of an operand.
    struct Columns {
        GlobalTensor<T> first;
        uint32_t count;
        uint32_t pitch;
    };

    // A part of a tile's depth that is in L1.
    struct Slab {
        uint32_t stage;
        uint32_t m;
        uint32_t n;
        uint32_t k;
    };

    static constexpr uint32_t kMostRows = 128;
    static constexpr uint32_t kStages = 3;
    static constexpr uint32_t kSlabDepth = 128;
    // In elements.
    static constexpr uint32_t kC0 = kBlockBytes / sizeof(T);
    static constexpr uint32_t kFractal = kSide * kC0;
    static constexpr uint32_t kLine = 512 / sizeof(T);  // of GM, and the most columns of a tile
    static constexpr uint32_t kOperand = 32 * kKiB / sizeof(T);  // half of L0A or L0B
    static constexpr uint32_t kLeftStage = kSlabDepth * kMostRows;
    static constexpr uint32_t kRightStage = kSlabDepth * kLine;

    // Each slab is fetched before the one ahead of it is multiplied, or its loads would queue behind those calls.
    __aicore__ inline void SumTile(const Columns& a, const Columns& b, uint64_t depth) {
        Slab last{};
        for (uint64_t done = 0; done < depth; done += kSlabDepth) {
            // An Mmad of one row would switch to the GEMV layout.
            const uint32_t k = Least(kSlabDepth, depth - done);
            const Slab slab{static_cast<uint32_t>(fetched_ % kStages), a.count == 1 ? 2 : a.count, b.count, k};
            if (fetched_++ >= kStages) {
                WaitFlag<HardEvent::MTE1_MTE2>(slab.stage);
            }
            Fetch(l1A_[slab.stage * kLeftStage], a, done, k);
            Fetch(l1B_[slab.stage * kRightStage], b, done, k);
            SetFlag<HardEvent::MTE2_MTE1>(slab.stage);
            if (done > 0) {
                Multiply(last, done == kSlabDepth);
            }
            last = slab;
        }
        Multiply(last, depth <= kSlabDepth);
    }

    // Copies `depth` rows as bands of 16, each a row of fractals. Zeros fill the last band.
    __aicore__ inline void Fetch(const LocalTensor<T>& dst, const Columns& from, uint64_t firstRow, uint32_t depth) {
        const GlobalTensor<T> src = from.first[firstRow * from.pitch];
        const uint32_t band = kSide * RoundUp(from.count, kSide);
        const uint32_t gmBand = kSide * from.pitch;
        const uint32_t whole = depth / kSide;
        const uint32_t together = gmBand <= UINT16_MAX ? whole : 1;  // that stride has 16 bits
        for (uint32_t first = 0; first < whole; first += together) {
            DataCopy(dst[first * band], src[first * gmBand],
                     Nd2NzParams(together, kSide, from.count, together > 1 ? gmBand : 0, from.pitch, kSide, 1, band));
        }
        if (const uint32_t rest = depth % kSide) {
            DataCopy(dst[whole * band], src[whole * gmBand],
                     Nd2NzParams(1, rest, from.count, 0, from.pitch, kSide, 1, 0));
            Fill(dst[whole * band + rest * kC0].template ReinterpretCast<uint32_t>(),
                 InitConstValueParams<uint32_t>(DivideUp(from.count, kC0), kSide - rest, rest, 0));
        }
    }

    __aicore__ inline void Multiply(const Slab& slab, bool isFirst) {
        const uint32_t down = DivideUp(slab.m, kSide);
        const uint32_t across = DivideUp(slab.n, kSide);
        const uint32_t leafK = kOperand / (kSide * kSide) / (down > across ? down : across) * kSide;
        WaitFlag<HardEvent::MTE2_MTE1>(slab.stage);
        for (uint32_t first = 0; first < slab.k; first += leafK) {
            const uint32_t deep = DivideUp(Least(leafK, slab.k - first), kSide);
            const uint32_t offset = l0Ring_.BeginFill() * kOperand;
            LoadLeft(l0A_[offset], l1A_[slab.stage * kLeftStage + first * down * kSide], down, deep);
            LoadRight(l0B_[offset], l1B_[slab.stage * kRightStage + first * across * kSide], across, deep);
            l0Ring_.EndFill();
            l0Ring_.BeginUse();
            const bool starts = isFirst && first == 0;
            if (!starts && (slab.m / kSide) * (slab.n / kSide) < 10) {
                PipeBarrier<PIPE_M>();  // so small an Mmad can overtake the one that it adds to
            }
            Mmad(l0C_, l0A_[offset], l0B_[offset], MmadParams(slab.m, slab.n, deep * kSide, 0, false, starts));
            l0Ring_.EndUse();
        }
        SetFlag<HardEvent::MTE1_MTE2>(slab.stage);
    }

    // Both turn squares of 16 x 16.
    __aicore__ inline void LoadLeft(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t down,
                                    uint32_t deep) {
        for (uint32_t band = 0; band < down; ++band) {
            if constexpr (sizeof(T) < sizeof(float)) {
                LoadData(dst[band * deep * kFractal], src, LoadData2DParams(band, deep, down, 0, 0, true, 0));
            } else {
                LoadDataWithTranspose(dst[band * deep * kSide * kSide], src[band * kSide * kSide],
                                      LoadData2dTransposeParams(0, deep, down, 1, 0));
            }
        }
    }

    __aicore__ inline void LoadRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t across,
                                     uint32_t deep) {
        if constexpr (sizeof(T) < sizeof(float)) {
            LoadData(dst, src, LoadData2DParams(0, deep * across, 1, 0, 0, true, 0));
        } else {
            for (uint32_t column = 0; column < across; ++column) {
                LoadDataWithTranspose(dst[column * kFractal], src[column * kSide * kSide],
                                      LoadData2dTransposeParams(0, deep, across, 2 * across - 1, across - 1));
            }
        }
    }

    const LocalTensor<T> l1A_{TPosition::A1, 0, kStages* kLeftStage};
    const LocalTensor<T> l1B_{TPosition::B1, kStages * kLeftStage * sizeof(T), kStages* kRightStage};
    const LocalTensor<T> l0A_{TPosition::A2, 0, 2 * kOperand};
    const LocalTensor<T> l0B_{TPosition::B2, 0, 2 * kOperand};
    const LocalTensor<float> l0C_{TPosition::CO1, 0, kMostRows* kLine};
    Ring<HardEvent::MTE1_M, HardEvent::M_MTE1, 2> l0Ring_;
    Ring<HardEvent::M_FIX, HardEvent::FIX_M, 1> sumsRing_;
    uint64_t fetched_ = 0;  // slabs
};

}  // namespace baseline
