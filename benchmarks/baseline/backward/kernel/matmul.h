// A matmul from GM to GM whose right operand, and perhaps its left one, has its depth along the rows.
#pragma once

#include "common.h"

namespace baseline {

constexpr uint32_t kSide = 16;  // of a fractal

// The sizes of c = a b.
struct Product {
    uint64_t rows;
    uint32_t columns;
    uint64_t depth;
    bool transposeA;  // a is stored [depth][rows]
};

template <typename T>
class TransposingMatmul {
public:
    // Computes this core's share of c, whose rows are padded to whole fractals. b is [depth][columns].
    __aicore__ inline void Run(const GlobalTensor<float>& c, const GlobalTensor<T>& a, const GlobalTensor<T>& b,
                               const Product& whole, const Share& share) {
        const Patch patch = PatchOfThisCore(whole.rows, whole.columns, share);
        if (patch.rows == 0) {
            return;
        }
        const uint32_t pitch = RoundUp(whole.columns, kSide);
        const uint32_t tileM = EvenPiece(patch.rows, kMostRows, kSide);
        for (uint64_t row = patch.firstRow; row < patch.firstRow + patch.rows; row += tileM) {
            const uint32_t m = Least(tileM, patch.firstRow + patch.rows - row);
            for (uint32_t column = patch.firstColumn; column < patch.firstColumn + patch.columns; column += kLine) {
                const uint32_t n = Least(kLine, patch.firstColumn + patch.columns - column);
                sumsRing_.BeginFill();
                SumTile(a[row * (whole.transposeA ? 1 : whole.depth)], b[column], whole, m, n);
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
    // A part of a tile's depth that is in L1.
    struct Slab {
        uint32_t stage;
        uint32_t m;
        uint32_t n;
        uint32_t k;
        bool transposeA;
    };

    static constexpr uint32_t kMostRows = 128;
    static constexpr uint32_t kStages = 3;
    static constexpr bool kIsNarrow = sizeof(T) < sizeof(float);
    // In elements.
    static constexpr uint32_t kC0 = kBlockBytes / sizeof(T);
    static constexpr uint32_t kFractal = kSide * kC0;
    static constexpr uint32_t kLine = 512 / sizeof(T);  // of GM, and the most columns of a tile
    static constexpr uint32_t kOperand = 32 * kKiB / sizeof(T);  // half of L0A or L0B
    static constexpr uint32_t kLeftStage = kMostRows * kLine;
    static constexpr uint32_t kRightStage = 3 * kOperand;

    // Each slab is fetched before the one ahead of it is multiplied, or its loads would queue behind those calls.
    __aicore__ inline void SumTile(const GlobalTensor<T>& a, const GlobalTensor<T>& b, const Product& whole, uint32_t m,
                                   uint32_t n) {
        const uint32_t slabK = RoundUp(n, kSide) * kLine <= kRightStage ? kLine : kLine / 2;
        Slab last{};
        for (uint64_t done = 0; done < whole.depth; done += slabK) {
            // An Mmad of one row would switch to the GEMV layout. A lone row is fetched twice.
            const uint32_t k = Least(slabK, whole.depth - done);
            const Slab slab{stage_, m == 1 ? 2 : m, n, k, whole.transposeA};
            if (fetched_++ >= kStages) {
                WaitFlag<HardEvent::MTE1_MTE2>(stage_);
            }
            if (whole.transposeA) {
                FetchDeep(Left(slab), a[done * whole.rows], k, m, whole.rows);
            }
            for (uint32_t copy = 0; !whole.transposeA && copy <= slab.m - m; ++copy) {
                DataCopy(Left(slab)[copy * kC0], a[done],
                         Nd2NzParams(1, m, k, 0, whole.depth, RoundUp(m, kSide), 1, 0));
            }
            FetchDeep(Right(slab), b[done * whole.columns], k, n, whole.columns);
            SetFlag<HardEvent::MTE2_MTE1>(stage_);
            stage_ = (stage_ + 1) % kStages;
            if (done > 0) {
                Multiply(last, done == slabK);
            }
            last = slab;
        }
        Multiply(last, whole.depth <= slabK);
    }

    __aicore__ inline LocalTensor<T> Left(const Slab& slab) const { return l1A_[slab.stage * kLeftStage]; }
    __aicore__ inline LocalTensor<T> Right(const Slab& slab) const { return l1B_[slab.stage * kRightStage]; }

    // Copies [depth][columns] as bands of 16 rows, each a row of fractals. Zeros fill the last band.
    __aicore__ inline void FetchDeep(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t depth,
                                     uint32_t columns, uint32_t pitch) {
        const uint32_t band = kSide * RoundUp(columns, kSide);
        const uint32_t whole = depth / kSide;
        const uint32_t together = kSide * pitch <= UINT16_MAX ? whole : 1;  // that stride has 16 bits
        for (uint32_t first = 0; first < whole; first += together) {
            DataCopy(dst[first * band], src[first * kSide * pitch],
                     Nd2NzParams(together, kSide, columns, together > 1 ? kSide * pitch : 0, pitch, kSide, 1, band));
        }
        if (const uint32_t rest = depth % kSide) {
            DataCopy(dst[whole * band], src[whole * kSide * pitch],
                     Nd2NzParams(1, rest, columns, 0, pitch, kSide, 1, 0));
            Fill(dst[whole * band + rest * kC0].template ReinterpretCast<uint32_t>(),
                 InitConstValueParams<uint32_t>(DivideUp(columns, kC0), kSide - rest, rest, 0));
        }
    }

    __aicore__ inline void Multiply(const Slab& slab, bool isFirst) {
        const uint32_t leafK = kOperand / RoundUp(slab.m > slab.n ? slab.m : slab.n, kSide) / kSide * kSide;
        WaitFlag<HardEvent::MTE2_MTE1>(slab.stage);
        for (uint32_t first = 0; first < slab.k; first += leafK) {
            const uint32_t k = Least(leafK, slab.k - first);
            const uint32_t offset = l0Ring_.BeginFill() * kOperand;
            LoadLeft(l0A_[offset], slab, first, k);
            LoadRight(l0B_[offset], slab, first, k);
            l0Ring_.EndFill();
            l0Ring_.BeginUse();
            const bool starts = isFirst && first == 0;
            if (!starts && (slab.m / kSide) * (slab.n / kSide) < 10) {
                PipeBarrier<PIPE_M>();  // so small an Mmad can overtake the one that it adds to
            }
            const uint32_t depth = slab.transposeA ? RoundUp(k, kSide) : k;
            Mmad(l0C_, l0A_[offset], l0B_[offset], MmadParams(slab.m, slab.n, depth, 0, false, starts));
            l0Ring_.EndUse();
        }
        SetFlag<HardEvent::MTE1_MTE2>(slab.stage);
    }

    __aicore__ inline void LoadLeft(const LocalTensor<T>& dst, const Slab& slab, uint32_t first, uint32_t k) {
        const uint32_t bands = DivideUp(slab.m, kSide);
        const uint32_t deep = DivideUp(k, slab.transposeA ? kSide : kC0);
        const LocalTensor<T> src = Left(slab)[first * bands * kSide];
        for (uint32_t band = 0; band < bands; ++band) {
            if (kIsNarrow || !slab.transposeA) {
                LoadData(dst[band * deep * kFractal], src,
                         LoadData2DParams(band, deep, bands, 0, 0, slab.transposeA, 0));
            } else if constexpr (!kIsNarrow) {
                LoadDataWithTranspose(dst[band * deep * kSide * kSide], src[band * kSide * kSide],
                                      LoadData2dTransposeParams(0, deep, bands, 1, 0));
            }
        }
    }

    __aicore__ inline void LoadRight(const LocalTensor<T>& dst, const Slab& slab, uint32_t first, uint32_t k) {
        const uint32_t across = DivideUp(slab.n, kSide);
        const uint32_t deep = DivideUp(k, kSide);
        const LocalTensor<T> src = Right(slab)[first * across * kSide];
        if constexpr (kIsNarrow) {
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
    uint32_t stage_ = 0;  // of L1, to fill next
    uint64_t fetched_ = 0;
};

}  // namespace baseline
