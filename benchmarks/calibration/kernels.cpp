// Small kernels with the structure of published experiments. They are timed, and never computed.
#include "ascend_sim.h"
#include "kernel_operator.h"

using namespace AscendC;

namespace {

struct Arguments {
    GM_ADDR x;
    GM_ADDR y;
    GM_ADDR z;
    uint32_t p[7];
};

template <typename T>
__aicore__ GlobalTensor<T> Gm(GM_ADDR base, uint64_t offset = 0) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<T*>(base) + offset);
    return tensor;
}

template <typename T>
__aicore__ LocalTensor<T> At(TPosition position, uint32_t address = 0) {
    return LocalTensor<T>(position, address, (128 << 10) / sizeof(T));
}

template <typename T>
__aicore__ LocalTensor<T> Ub(uint32_t address) {
    return At<T>(TPosition::VECCALC, address);
}

template <HardEvent kEvent>
__aicore__ void Handoff(int32_t id = 0) {
    SetFlag<kEvent>(id);
    WaitFlag<kEvent>(id);
}

__aicore__ uint32_t Least(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

// ---- Ping-pong: a 128 x 128 fp16 tile for each block, through z. p: rounds ----

constexpr uint32_t kSide = 128;
constexpr uint32_t kHalfTile = kSide * kSide / 2;
constexpr uint16_t kToVector = 0;
constexpr uint16_t kToCube = 1;

__aicore__ void CubeToVector(const Arguments& a) {
    FixpipeParamsV220 store(kSide, kSide, kSide, kSide, false);
    store.quantPre = F322F16;
    for (uint32_t round = 0; round < a.p[0]; ++round) {
        if ASCEND_IS_AIC {
            Fixpipe(Gm<half>(a.z, GetBlockIdx() * 2 * kHalfTile), At<float>(TPosition::CO1), store);
            PipeBarrier<PIPE_ALL>();
            CrossCoreSetFlag<2, PIPE_FIX>(kToVector);
            CrossCoreWaitFlag(kToCube);
            PipeBarrier<PIPE_ALL>();
        } else {
            CrossCoreWaitFlag(kToVector);
            PipeBarrier<PIPE_ALL>();
            DataCopy(Ub<half>(0), Gm<half>(a.z, GetBlockIdx() * kHalfTile), kHalfTile);
            PipeBarrier<PIPE_ALL>();
            CrossCoreSetFlag<2, PIPE_MTE3>(kToCube);
        }
    }
}

__aicore__ void VectorToCube(const Arguments& a) {
    if ASCEND_IS_AIC {
        for (uint32_t round = 0; round < a.p[0]; ++round) {
            CrossCoreWaitFlag(kToCube);
            DataCopy(At<half>(TPosition::A1), Gm<half>(a.z, GetBlockIdx() * 2 * kHalfTile),
                     Nd2NzParams(1, kSide, kSide, 0, kSide, kSide, 1, 0));
            CrossCoreSetFlag<2, PIPE_MTE2>(kToVector);
            PipeBarrier<PIPE_MTE2>();
        }
        return;
    }
    const LocalTensor<half> x = Ub<half>(0), y = x[kHalfTile];
    for (uint32_t round = 0; round < a.p[0]; ++round) {
        const uint64_t offset = (round * 2 * GetBlockNum() + GetBlockIdx()) * kHalfTile;
        DataCopy(x, Gm<half>(a.x, offset), kHalfTile);
        DataCopy(y, Gm<half>(a.y, offset), kHalfTile);
        Handoff<HardEvent::MTE2_V>();
        Add(x, x, y, 128, kHalfTile / 128, {});
        Handoff<HardEvent::V_MTE3>();
        if (round > 0) {
            CrossCoreWaitFlag(kToVector);
        }
        DataCopy(Gm<half>(a.z, GetBlockIdx() * kHalfTile), x, kHalfTile);
        PipeBarrier<PIPE_ALL>();
        CrossCoreSetFlag<2, PIPE_MTE3>(kToCube);
    }
    CrossCoreWaitFlag(kToVector);
}

// ---- Elementwise kernels. p: elements, elements of a tile, slots ----

// compute(z, x, y, count) runs between the loads and the store of each tile.
template <typename In, typename Out, uint32_t kInputs, typename Compute>
__aicore__ void Stream(const Arguments& a, const Compute& compute) {
    const uint32_t total = a.p[0], tile = a.p[1], slots = a.p[2];
    const uint32_t share = ((total + GetBlockNum() - 1) / GetBlockNum() + 15) / 16 * 16;
    const uint32_t end = Least(total, (GetBlockIdx() + 1) * share);
    for (uint32_t slot = 0; slot < slots; ++slot) {
        SetFlag<HardEvent::V_MTE2>(slot);
        SetFlag<HardEvent::MTE3_V>(slot);
    }
    for (uint32_t first = GetBlockIdx() * share, slot = 0; first < end; first += tile, slot = (slot + 1) % slots) {
        const uint32_t count = Least(tile, end - first);
        const uint32_t base = slot * tile * (kInputs * sizeof(In) + sizeof(Out));
        const LocalTensor<In> x = Ub<In>(base), y = x[tile];
        const LocalTensor<Out> z = Ub<Out>(base + kInputs * tile * sizeof(In));
        WaitFlag<HardEvent::V_MTE2>(slot);
        DataCopy(x, Gm<In>(a.x, first), count);
        if (kInputs == 2) {
            DataCopy(y, Gm<In>(a.y, first), count);
        }
        Handoff<HardEvent::MTE2_V>(slot);
        WaitFlag<HardEvent::MTE3_V>(slot);
        compute(z, x, y, count);
        SetFlag<HardEvent::V_MTE2>(slot);
        Handoff<HardEvent::V_MTE3>(slot);
        DataCopy(Gm<Out>(a.z, first), z, count);
        SetFlag<HardEvent::MTE3_V>(slot);
    }
    for (uint32_t slot = 0; slot < slots; ++slot) {
        WaitFlag<HardEvent::V_MTE2>(slot);
        WaitFlag<HardEvent::MTE3_V>(slot);
    }
}

__aicore__ void AddHalf(const Arguments& a) {
    Stream<half, half, 2>(a, [](auto z, auto x, auto y, uint32_t count) { Add(z, x, y, count); });
}

__aicore__ void MulFloat(const Arguments& a) {
    Stream<float, float, 2>(a, [](auto z, auto x, auto y, uint32_t count) { Mul(z, x, y, count); });
}

// The chip has no bf16 arithmetic, so it goes through fp32.
template <bool kMultiply>
__aicore__ void CombineBfloat(const Arguments& a) {
    Stream<bfloat16_t, bfloat16_t, 2>(a, [](auto z, auto x, auto y, uint32_t count) {
        const LocalTensor<float> left = Ub<float>(96 << 10), right = Ub<float>(128 << 10);
        Cast(left, x, RoundMode::CAST_NONE, count);
        Cast(right, y, RoundMode::CAST_NONE, count);
        PipeBarrier<PIPE_V>();
        kMultiply ? Mul(left, left, right, count) : Add(left, left, right, count);
        PipeBarrier<PIPE_V>();
        Cast(z, left, RoundMode::CAST_RINT, count);
        PipeBarrier<PIPE_V>();
    });
}

template <typename In, typename Out>
__aicore__ void Convert(const Arguments& a) {
    Stream<In, Out, 1>(a, [](auto z, auto x, auto, uint32_t count) {
        Cast(z, x, sizeof(Out) > sizeof(In) ? RoundMode::CAST_NONE : RoundMode::CAST_RINT, count);
    });
}

__aicore__ void SigmoidFloat(const Arguments& a) {
    Stream<float, float, 1>(a, [](auto z, auto x, auto, uint32_t count) {
        Muls(z, x, -1.0f, count);
        PipeBarrier<PIPE_V>();
        Exp(z, z, count);
        PipeBarrier<PIPE_V>();
        Adds(z, z, 1.0f, count);
        Duplicate(x, 1.0f, count);
        PipeBarrier<PIPE_V>();
        Div(z, x, z, count);
    });
}

// ---- Loops inside UB ----

// Sums 256 floats, 100 times. p: BlockReduceSums, which WholeReduceSums follow until one value is left.
__aicore__ void Reduce(const Arguments& a) {
    for (uint32_t pass = 0; pass < 100; ++pass) {
        for (uint32_t left = 256, stage = 0; left > 1; ++stage) {
            const LocalTensor<float> src = Ub<float>(stage << 10), dst = src[256];
            const uint32_t repeats = (left + 63) / 64;
            if (stage < a.p[0]) {
                BlockReduceSum(dst, src, repeats, Least(left, 64), 1, 1, 8);
                left = (left + 7) / 8;
            } else {
                WholeReduceSum(dst, src, Least(left, 64), repeats, 1, 1, 8);
                left = repeats;
            }
            PipeBarrier<PIPE_V>();
        }
    }
}

// Adds 4096 floats, 1000 times. p: the addresses of src0, src1 and dst, then src0's block and repeat strides.
__aicore__ void AddInBanks(const Arguments& a) {
    for (uint32_t pass = 0; pass < 1000; ++pass) {
        Add(Ub<float>(a.p[2]), Ub<float>(a.p[0]), Ub<float>(a.p[1]), 64, 64,
            BinaryRepeatParams(1, a.p[3], 1, 8, a.p[4], 8));
        PipeBarrier<PIPE_V>();  // the published kernel gets it from the compiler
    }
}

// ---- Loads of an fp16 matrix. p: rows, columns, rows and columns of a tile, passes, parts, sharing ----

enum Sharing : uint32_t { kOwnRows, kAllRows, kAllRowsStaggered };

__aicore__ void LoadMatrix(const Arguments& a) {
    const auto [rows, columns, tileRows, tileColumns, passes, parts, sharing] = a.p;
    const uint32_t share = rows / GetBlockNum();
    const uint32_t start = sharing == kAllRows ? 0 : GetBlockIdx() * share;
    // A part of the columns has all its passes before the next starts, so that it can stay in L2.
    for (uint32_t pass = 0; pass < parts * passes; ++pass) {
        const uint32_t firstColumn = pass / passes * columns / parts;
        for (uint32_t row = 0; row < (sharing == kOwnRows ? share : rows); row += tileRows) {
            for (uint32_t column = firstColumn; column < firstColumn + columns / parts; column += tileColumns) {
                const uint32_t width = Least(tileColumns, columns - column);
                const GlobalTensor<half> src = Gm<half>(a.x, uint64_t{(start + row) % rows} * columns + column);
                if ASCEND_IS_AIC {
                    DataCopy(At<half>(TPosition::A1), src, Nd2NzParams(1, tileRows, width, 0, columns, tileRows, 1, 0));
                } else {
                    DataCopyPad(Ub<half>(0), src, DataCopyExtParams(tileRows, 2 * width, 2 * (columns - width), 0, 0),
                                DataCopyPadExtParams<half>());
                }
            }
        }
    }
}

// ---- z[m][n] = x[m][k] y[n][k] in bf16, double-buffered. p: m, n, k, and their sizes in a tile ----

__aicore__ void Matmul(const Arguments& a) {
    const uint32_t m = a.p[0], n = a.p[1], k = a.p[2], tileM = a.p[3], tileN = a.p[4], tileK = a.p[5];
    const uint32_t across = (n + tileN - 1) / tileN;
    const uint16_t bands = (tileM + 15) / 16, slices = tileK / 16;
    for (int32_t slot = 0; slot < 2; ++slot) {
        SetFlag<HardEvent::MTE1_MTE2>(slot);
        SetFlag<HardEvent::M_MTE1>(slot);
    }
    for (uint32_t tile = GetBlockIdx(), slot = 0; tile < m / tileM * across; tile += GetBlockNum()) {
        const uint64_t row = tile / across * tileM, column = tile % across * tileN;
        const uint16_t width = Least(tileN, n - column);
        for (uint32_t depth = 0; depth < k; depth += tileK, slot ^= 1) {
            const auto l1A = At<bfloat16_t>(TPosition::A1, slot << 16), l1B = l1A[16 << 10];
            const auto l0A = At<bfloat16_t>(TPosition::A2, slot << 15), l0B = At<bfloat16_t>(TPosition::B2, slot << 15);
            WaitFlag<HardEvent::MTE1_MTE2>(slot);
            DataCopy(l1A, Gm<bfloat16_t>(a.x, row * k + depth), Nd2NzParams(1, tileM, tileK, 0, k, bands * 16, 1, 0));
            DataCopy(l1B, Gm<bfloat16_t>(a.y, column * k + depth), Nd2NzParams(1, width, tileK, 0, k, width, 1, 0));
            Handoff<HardEvent::MTE2_MTE1>(slot);
            WaitFlag<HardEvent::M_MTE1>(slot);
            for (uint16_t band = 0; band < bands; ++band) {
                LoadData(l0A[band * 16 * tileK], l1A, LoadData2DParams(band, slices, bands, 0, 0, false, 0));
            }
            LoadData(l0B, l1B, LoadData2DParams(0, width / 16 * slices, 1, 0, 0, false, 0));
            SetFlag<HardEvent::MTE1_MTE2>(slot);
            Handoff<HardEvent::MTE1_M>(slot);
            Mmad(At<float>(TPosition::CO1), l0A, l0B, MmadParams(tileM, width, tileK, 0, false, depth == 0));
            PipeBarrier<PIPE_M>();
            SetFlag<HardEvent::M_MTE1>(slot);
        }
        FixpipeParamsV220 store(width, tileM, bands * 16, n, false);
        store.quantPre = F322BF16;
        Handoff<HardEvent::M_FIX>();
        Fixpipe(Gm<bfloat16_t>(a.z, row * n + column), At<float>(TPosition::CO1), store);
        Handoff<HardEvent::FIX_M>();
    }
    for (int32_t slot = 0; slot < 2; ++slot) {
        WaitFlag<HardEvent::MTE1_MTE2>(slot);
        WaitFlag<HardEvent::M_MTE1>(slot);
    }
}

int Run(void* stream, uint32_t blocks, const Arguments& a, ascend_sim::KernelKind kind,
        void (*body)(const Arguments&)) {
    return ascend_sim::Launch(stream, blocks, kind, [&] {
        InitSocState();
        body(a);
        PipeBarrier<PIPE_ALL>();
    });
}

}  // namespace

#define EXPORT(name, kind, ...)                                                                                     \
    extern "C" __attribute__((visibility("default"))) int name(void* stream, uint32_t blocks, const Arguments* a) { \
        return Run(stream, blocks, *a, ascend_sim::KernelKind::kind, __VA_ARGS__);                                  \
    }

EXPORT(cube_to_vector, kMix, CubeToVector)
EXPORT(vector_to_cube, kMix, VectorToCube)
EXPORT(add_fp16, kVector, AddHalf)
EXPORT(add_bf16, kVector, CombineBfloat<false>)
EXPORT(mul_bf16, kVector, CombineBfloat<true>)
EXPORT(mul_fp32, kVector, MulFloat)
EXPORT(widen, kVector, Convert<bfloat16_t, float>)
EXPORT(narrow, kVector, Convert<float, bfloat16_t>)
EXPORT(sigmoid, kVector, SigmoidFloat)
EXPORT(reduce, kVector, Reduce)
EXPORT(add_in_banks, kVector, AddInBanks)
EXPORT(load_to_ub, kVector, LoadMatrix)
EXPORT(load_to_l1, kCube, LoadMatrix)
EXPORT(matmul, kCube, Matmul)
