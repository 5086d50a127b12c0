// One vector instruction or copy each. All of the input goes to UB first, and the same bytes come back afterwards.
#include "harness.h"

namespace {

constexpr uint32_t kAreaBytes = 4096;

// z, x and y are three areas of UB.
template <typename T, typename U = T, typename Body>
void InUb(const Arguments& a, const Body& body) {
    DataCopy(Ub(), Gm(a.input), 3 * kAreaBytes / sizeof(float));
    DRAIN();
    body(Ub<T>(), Ub<U>(kAreaBytes), Ub<U>(2 * kAreaBytes));
    DRAIN();
    DataCopy(Gm(a.output), Ub(), kAreaBytes / sizeof(float));
}

// p: the instruction's place in this list, and a count.
template <typename T>
void Elementwise(const Arguments& a) {
    StopSaturating();
    InUb<T>(a, [&](auto z, auto x, auto y) {
        const int32_t count = a.p[1];
        const T scalar = 0.75f;
        switch (a.p[0]) {
            case 0:
                return Add(z, x, y, count);
            case 1:
                return Sub(z, x, y, count);
            case 2:
                return Mul(z, x, y, count);
            case 3:
                return Div(z, x, y, count);
            case 4:
                return Max(z, x, y, count);
            case 5:
                return Min(z, x, y, count);
            case 6:
                return Adds(z, x, scalar, count);
            case 7:
                return Muls(z, x, scalar, count);
            case 8:
                return Maxs(z, x, scalar, count);
            case 9:
                return Mins(z, x, scalar, count);
            case 10:
                return Axpy(z, x, scalar, count);
            case 11:
                return MulAddDst(z, x, y, count);
            case 12:
                return Duplicate(z, scalar, count);
            case 13:
                return Relu(z, x, count);
            case 14:
                return LeakyRelu(z, x, scalar, count);
            case 15:
                return AddRelu(z, x, y, count);
            case 16:
                return SubRelu(z, x, y, count);
            case 17:
                return FusedMulAdd(z, x, y, count);
            case 18:
                return Ln(z, x, count);
            case 19:
                return Sqrt(z, x, count);
            case 20:
                return Rsqrt(z, x, count);
            case 21:
                return Reciprocal(z, x, count);
            case 22:
                return Tanh(z, x, At<uint8_t>(TPosition::VECCALC, 3 * kAreaBytes, 1024), count);
            case 23:
                return Sigmoid(z, x, At<uint8_t>(TPosition::VECCALC, 3 * kAreaBytes, 1024), count);
            default:
                return Exp(z, x, count);
        }
    });
}

// p: the mode, and whether to saturate.
template <typename To, typename From>
void CastAll(const Arguments& a) {
    if (!a.p[1]) {
        StopSaturating();
    }
    InUb<To, From>(a, [&](auto z, auto x, auto) { Cast(z, x, static_cast<RoundMode>(a.p[0]), 1024); });
}

}  // namespace

KERNEL(elementwise_float32, kVector) {
    Elementwise<float>(a);
}
KERNEL(elementwise_float16, kVector) {
    Elementwise<half>(a);
}
KERNEL(float_to_half, kVector) {
    CastAll<half, float>(a);
}
KERNEL(float_to_bfloat, kVector) {
    CastAll<bfloat16_t, float>(a);
}
KERNEL(float_to_float, kVector) {
    CastAll<float, float>(a);
}
KERNEL(half_to_float, kVector) {
    CastAll<float, half>(a);
}
KERNEL(bfloat_to_float, kVector) {
    CastAll<float, bfloat16_t>(a);
}

// p: the mask, then the six strides. Three repeats.
KERNEL(strided_sub, kVector) {
    InUb<float>(a, [&](auto z, auto x, auto y) {
        Sub(z, x, y, a.p[0], 3, BinaryRepeatParams(a.p[1], a.p[2], a.p[3], a.p[4], a.p[5], a.p[6]));
    });
}

KERNEL(bit_masked_add, kVector) {
    uint64_t mask[2] = {0x00000000fffe0005, 0x8000000000000001};
    InUb<half>(a, [&](auto z, auto x, auto y) { Add(z, x, y, mask, 2, {2, 1, 1, 16, 8, 8}); });
}

KERNEL(folding_add, kVector) {
    InUb<float>(a, [&](auto z, auto x, auto) { Add(z, x, z, 64, 16, {1, 1, 1, 0, 8, 0}); });
}

KERNEL(halves_into_floats, kVector) {
    InUb<float, half>(a, [&](auto z, auto x, auto y) {
        Axpy(z, x, half(3.0f), 64, 2, {1, 1, 8, 4});
        MulAddDst(z[128], x, y, 100);
    });
}

KERNEL(strided_copy, kVector) {
    InUb<float>(a, [&](auto z, auto x, auto) { Copy(z, x, 20, 2, {2, 0, 16, 1}); });
}

KERNEL(broadcast, kVector) {
    InUb<float>(a, [&](auto z, auto x, auto) { Brcb(z, x, 2, {2, 1}); });
}

KERNEL(block_sums, kVector) {
    InUb<float>(a, [&](auto z, auto x, auto) { BlockReduceSum(z, x, 2, 20, 2, 1, 8); });
}

// p: the mask.
KERNEL(whole_sums, kVector) {
    InUb<float>(a, [&](auto z, auto x, auto) { WholeReduceSum(z[1], x, a.p[0], 3, 2, 1, 8); });
}

KERNEL(transpose, kVector) {
    InUb<half>(a, [&](auto z, auto x, auto) {
        Transpose(z, x);
        Transpose(z[256], z[256]);
    });
}

KERNEL(copy_count, kVector) {
    InUb<float>(a, [&](auto z, auto x, auto) { DataCopy(z, x, 23); });
}

KERNEL(copy_with_gaps, kVector) {
    InUb<float>(a, [&](auto z, auto, auto) { DataCopy(z, Gm(a.input)[1025], DataCopyParams(3, 2, 1, 2)); });
}

// p: left and right padding. Two rows of 5 floats.
KERNEL(copy_padded, kVector) {
    InUb<float>(a, [&](auto z, auto, auto) {
        DataCopyPad(z, Gm(a.input)[1024], {2, 20, 8, 1, 0}, DataCopyPadExtParams<float>(true, a.p[0], a.p[1], -1.0f));
    });
}

KERNEL(scalar_read, kVector) {
    InUb<float>(
        a, [&](auto z, auto, auto) { Duplicate(z, static_cast<float>(Gm<int64_t>(a.input)[2].GetValue(1) >> 40), 1); });
}
