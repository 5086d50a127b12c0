// Matrix products on a cube core. The input holds A, then B.
#include "harness.h"

namespace {

enum Option : int32_t { kStoredByDepth = 1, kHf32 = 2, kTwice = 4, kSaturate = 8, kFromWorkspace = 16 };

uint16_t Fractals(uint32_t count, uint32_t per = 16) {
    return (count + per - 1) / per;
}

// A is [m][k] and B is [n][k].
template <typename T>
void LoadByRows(const GlobalTensor<T>& operands, uint16_t m, uint16_t n, uint16_t k) {
    constexpr uint32_t kC0 = 32 / sizeof(T);
    const LocalTensor<T> l1A = At<T>(TPosition::A1), l1B = At<T>(TPosition::B1, 32 << 10);
    const uint16_t rowsOfA = m == 1 ? 1 : Fractals(m) * 16;
    const uint16_t slices = Fractals(k, kC0);
    DataCopy(l1A, operands, Nd2NzParams(1, m, k, 0, k, rowsOfA, 1, 0));
    DataCopy(l1B, operands[m * k], Nd2NzParams(1, n, k, 0, k, Fractals(n) * 16, 1, 0));
    HANDOFF(MTE2_MTE1);
    for (uint32_t band = 0; band < Fractals(m); ++band) {
        LoadData(At<T>(TPosition::A2)[band * slices * 16 * kC0], l1A,
                 LoadData2DParams(band, slices, Fractals(m), 0, 0, false, 0));
    }
    LoadData(At<T>(TPosition::B2), l1B, LoadData2DParams(0, slices * Fractals(n), 1, 0, 0, false, 0));
}

// A is [k][m] and B is [k][n], in whole squares of 16 x 16, each of which goes to L1 by itself.
template <typename T>
void LoadByDepth(const GlobalTensor<T>& operands, uint16_t m, uint16_t n, uint16_t k) {
    constexpr uint16_t kPerSquare = sizeof(T) / 2;
    const LocalTensor<T> l1A = At<T>(TPosition::A1), l1B = At<T>(TPosition::B1, 32 << 10);
    const uint16_t bands = m / 16, strips = n / 16, squares = k / 16;
    DataCopy(l1A, operands, Nd2NzParams(squares, 16, m, 16 * m, m, 16, 1, 16 * m));
    DataCopy(l1B, operands[m * k], Nd2NzParams(squares, 16, n, 16 * n, n, 16, 1, 16 * n));
    HANDOFF(MTE2_MTE1);
    for (uint16_t band = 0; band < bands; ++band) {
        LoadDataWithTranspose(At<T>(TPosition::A2)[band * 16 * k], l1A,
                              LoadData2dTransposeParams(band, squares, bands, kPerSquare - 1, 0));
    }
    for (uint16_t strip = 0; strip < strips; ++strip) {
        const LocalTensor<T> l0B = At<T>(TPosition::B2)[strip * 512 / sizeof(T)];
        if constexpr (kPerSquare == 1) {
            LoadData(l0B, l1B, LoadData2DParams(strip, squares, strips, 0, strips - 1, true, 0));
        } else {
            LoadDataWithTranspose(l0B, l1B,
                                  LoadData2dTransposeParams(strip, squares, strips, 2 * strips - 1, strips - 1));
        }
    }
}

// p: m, n, k, options.
template <typename T>
void Multiply(const Arguments& a) {
    const uint16_t m = a.p[0], n = a.p[1], k = a.p[2];
    const int32_t options = a.p[3];
    if (!(options & kSaturate)) {
        StopSaturating();
    }
    if (!(options & kHf32)) {
        SetHF32Mode(false);
    }
    (options & kStoredByDepth ? LoadByDepth<T> : LoadByRows<T>)(Gm<T>(options & kFromWorkspace ? a.workspace : a.input),
                                                                m, n, k);
    HANDOFF(MTE1_M);
    for (int pass = 0; pass < (options & kTwice ? 2 : 1); ++pass) {
        Mmad(At<float>(TPosition::CO1), At<T>(TPosition::A2), At<T>(TPosition::B2),
             MmadParams(m, n, k, 0, false, pass == 0));
        PipeBarrier<PIPE_M>();
    }
    HANDOFF(M_FIX);
}

FixpipeParamsV220 RowMajor(const Arguments& a) {
    return FixpipeParamsV220(a.p[1], a.p[0], Fractals(a.p[0]) * 16, a.p[1], false);
}

template <typename T>
void Product(const Arguments& a) {
    Multiply<T>(a);
    Fixpipe(Gm(a.output), At<float>(TPosition::CO1), RowMajor(a));
}

}  // namespace

KERNEL(product_float16, kCube) {
    Product<half>(a);
}

KERNEL(product_bfloat16, kCube) {
    Product<bfloat16_t>(a);
}

KERNEL(product_float32, kCube) {
    Product<float>(a);
}

KERNEL(product_to_half_with_relu, kCube) {
    Multiply<half>(a);
    FixpipeParamsV220 params = RowMajor(a);
    params.quantPre = F322F16;
    params.reluEn = true;
    Fixpipe(Gm<half>(a.output), At<float>(TPosition::CO1), params);
}

KERNEL(product_to_nz, kCube) {
    Multiply<half>(a);
    FixpipeParamsV220 params = RowMajor(a);
    params.dstStride = a.p[0] * 2;
    Fixpipe<float, float, CFG_NZ>(Gm(a.output), At<float>(TPosition::CO1), params);
}

// p: halves to copy.
KERNEL(input_to_workspace, kVector) {
    DataCopy(Ub<half>(), Gm<half>(a.input), a.p[0]);
    HANDOFF(MTE2_MTE3);
    DataCopy(Gm<half>(a.workspace), Ub<half>(), a.p[0]);
}

// Fills A and B with ones, except that the last block of A's first row is p[0]. Multiplies to a depth of 24.
KERNEL(product_with_tail, kCube) {
    StopSaturating();
    const LocalTensor<uint16_t> l1 = At<uint16_t>(TPosition::A1);
    const uint16_t one = 0x3c00;
    Fill(l1, InitConstValueParams<uint16_t>(4, 16, 0, one));
    DRAIN();
    Fill(l1[256], InitConstValueParams<uint16_t>(1, 1, 0, a.p[0]));
    DRAIN();
    LoadData(At<half>(TPosition::A2), l1.ReinterpretCast<half>(), LoadData2DParams(0, 2, 1, 0, 0, false, 0));
    LoadData(At<half>(TPosition::B2), l1.ReinterpretCast<half>(), LoadData2DParams(2, 2, 1, 0, 0, false, 0));
    DRAIN();
    Mmad(At<float>(TPosition::CO1), At<half>(TPosition::A2), At<half>(TPosition::B2),
         MmadParams(16, 16, 24, 0, false, true));
    DRAIN();
    Fixpipe(Gm(a.output), At<float>(TPosition::CO1), FixpipeParamsV220(16, 16, 16, 16, false));
}
