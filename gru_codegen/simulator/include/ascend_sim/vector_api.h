// Vector instructions. Most have a count form, and a repeat form whose mask is a number of lanes or two words of bits.
#pragma once

#include "tensors.h"

namespace ascend_sim {

// Stands for the vendor's pair of overloads, `uint64_t mask` and `uint64_t mask[]`.
struct RepeatMask : Mask {
    RepeatMask(uint64_t lanes) : Mask{kLanes, lanes, 0} {}
    RepeatMask(const uint64_t (&bits)[2]) : Mask{kBits, bits[0], bits[1]} {}
};

// With isSetMask false, an instruction ignores its mask argument.
template <bool isSetMask>
inline Mask SetOrKept(const Mask& mask) {
    return isSetMask ? mask : Mask{Mask::kKept, 0, 0};
}

inline Mask CountMask(int64_t count) {
    return {Mask::kCount, static_cast<uint64_t>(count), 0};
}

inline void Binary(VectorOp op, const Operand& dst, const Operand& src0, const Operand& src1, const Mask& mask,
                   int32_t repeats, const AscendC::BinaryRepeatParams& params, Site site) {
    machine->Vector({op,
                     mask,
                     repeats,
                     {dst, params.dstBlkStride, params.dstRepStride},
                     {src0, params.src0BlkStride, params.src0RepStride},
                     {src1, params.src1BlkStride, params.src1RepStride}},
                    site);
}

inline void Unary(VectorOp op, const Operand& dst, const Operand& src, uint64_t scalarBits, const Mask& mask,
                  int32_t repeats, const AscendC::UnaryRepeatParams& params, Site site,
                  AscendC::RoundMode rounding = AscendC::RoundMode::CAST_NONE) {
    machine->Vector({op,
                     mask,
                     repeats,
                     {dst, params.dstBlkStride, params.dstRepStride},
                     {src, params.srcBlkStride, params.srcRepStride},
                     {},
                     static_cast<uint32_t>(scalarBits),
                     rounding},
                    site);
}

}  // namespace ascend_sim

// `Head` is the template head, and `U` the element type of the sources.
#define ASCEND_SIM_BINARY(Head, Name, U)                                                                     \
    Head inline void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1, \
                          ascend_sim::RepeatMask mask, uint8_t repeatTime, const BinaryRepeatParams& params, \
                          ASCEND_SIM_SITE) {                                                                 \
        ascend_sim::Binary(ascend_sim::VectorOp::k##Name, dst.operand, src0.operand, src1.operand,           \
                           ascend_sim::SetOrKept<isSetMask>(mask), repeatTime, params, site);                \
    }                                                                                                        \
    Head inline void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1, \
                          int32_t count, ASCEND_SIM_SITE) {                                                  \
        ascend_sim::Binary(ascend_sim::VectorOp::k##Name, dst.operand, src0.operand, src1.operand,           \
                           ascend_sim::CountMask(count), 1, {}, site);                                       \
    }

#define ASCEND_SIM_WITH_SCALAR(Head, Name, U)                                                                   \
    Head inline void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalar,                \
                          ascend_sim::RepeatMask mask, uint8_t repeatTime, const UnaryRepeatParams& params,     \
                          ASCEND_SIM_SITE) {                                                                    \
        ascend_sim::Unary(ascend_sim::VectorOp::k##Name, dst.operand, src.operand, ascend_sim::BitsOf(scalar),  \
                          ascend_sim::SetOrKept<isSetMask>(mask), repeatTime, params, site);                    \
    }                                                                                                           \
    Head inline void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalar, int32_t count, \
                          ASCEND_SIM_SITE) {                                                                    \
        ascend_sim::Unary(ascend_sim::VectorOp::k##Name, dst.operand, src.operand, ascend_sim::BitsOf(scalar),  \
                          ascend_sim::CountMask(count), 1, {}, site);                                           \
    }

#define ASCEND_SIM_UNARY(Name)                                                                                         \
    template <typename T, bool isSetMask = true>                                                                       \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_sim::RepeatMask mask,                \
                     uint8_t repeatTime, const UnaryRepeatParams& params, ASCEND_SIM_SITE) {                           \
        ascend_sim::Unary(ascend_sim::VectorOp::k##Name, dst.operand, src.operand, 0,                                  \
                          ascend_sim::SetOrKept<isSetMask>(mask), repeatTime, params, site);                           \
    }                                                                                                                  \
    template <typename T>                                                                                              \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, ASCEND_SIM_SITE) {           \
        ascend_sim::Unary(ascend_sim::VectorOp::k##Name, dst.operand, src.operand, 0, ascend_sim::CountMask(count), 1, \
                          {}, site);                                                                                   \
    }

#define ASCEND_SIM_ONE_TYPE template <typename T, bool isSetMask = true>
#define ASCEND_SIM_TWO_TYPES template <typename T, typename U, bool isSetMask = true>

namespace AscendC {

constexpr uint64_t MASK_PLACEHOLDER = 0;

inline void ResetMask(ASCEND_SIM_SITE) {
    ascend_sim::machine->ResetMask(site);
}

ASCEND_SIM_BINARY(ASCEND_SIM_ONE_TYPE, Add, T)
ASCEND_SIM_BINARY(ASCEND_SIM_ONE_TYPE, Sub, T)
ASCEND_SIM_BINARY(ASCEND_SIM_ONE_TYPE, Mul, T)
ASCEND_SIM_BINARY(ASCEND_SIM_ONE_TYPE, Div, T)
ASCEND_SIM_BINARY(ASCEND_SIM_ONE_TYPE, Max, T)
ASCEND_SIM_BINARY(ASCEND_SIM_ONE_TYPE, Min, T)
ASCEND_SIM_BINARY(ASCEND_SIM_ONE_TYPE, And, T)
ASCEND_SIM_BINARY(ASCEND_SIM_ONE_TYPE, Or, T)
ASCEND_SIM_BINARY(ASCEND_SIM_ONE_TYPE, AddRelu, T)
ASCEND_SIM_BINARY(ASCEND_SIM_ONE_TYPE, SubRelu, T)
ASCEND_SIM_BINARY(ASCEND_SIM_ONE_TYPE, FusedMulAdd, T)
ASCEND_SIM_BINARY(ASCEND_SIM_TWO_TYPES, MulAddDst, U)
ASCEND_SIM_WITH_SCALAR(ASCEND_SIM_ONE_TYPE, Adds, T)
ASCEND_SIM_WITH_SCALAR(ASCEND_SIM_ONE_TYPE, Muls, T)
ASCEND_SIM_WITH_SCALAR(ASCEND_SIM_ONE_TYPE, Maxs, T)
ASCEND_SIM_WITH_SCALAR(ASCEND_SIM_ONE_TYPE, Mins, T)
ASCEND_SIM_WITH_SCALAR(ASCEND_SIM_ONE_TYPE, LeakyRelu, T)
ASCEND_SIM_WITH_SCALAR(ASCEND_SIM_TWO_TYPES, Axpy, U)
ASCEND_SIM_UNARY(Exp)
ASCEND_SIM_UNARY(Abs)
ASCEND_SIM_UNARY(Relu)
ASCEND_SIM_UNARY(Ln)
ASCEND_SIM_UNARY(Sqrt)
ASCEND_SIM_UNARY(Rsqrt)
ASCEND_SIM_UNARY(Reciprocal)

template <typename T, typename U, bool isSetMask = true>
inline void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, ascend_sim::RepeatMask mask,
                 uint8_t repeatTime, const UnaryRepeatParams& params, ASCEND_SIM_SITE) {
    ascend_sim::Unary(ascend_sim::VectorOp::kCast, dst.operand, src.operand, 0, ascend_sim::SetOrKept<isSetMask>(mask),
                      repeatTime, params, site, mode);
}

template <typename T, typename U>
inline void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count,
                 ASCEND_SIM_SITE) {
    ascend_sim::Unary(ascend_sim::VectorOp::kCast, dst.operand, src.operand, 0, ascend_sim::CountMask(count), 1, {},
                      site, mode);
}

template <typename T, bool isSetMask = true>
inline void Duplicate(const LocalTensor<T>& dst, const T& scalar, ascend_sim::RepeatMask mask, uint8_t repeatTime,
                      uint16_t dstBlockStride, uint8_t dstRepeatStride, ASCEND_SIM_SITE) {
    ascend_sim::Unary(ascend_sim::VectorOp::kDuplicate, dst.operand, {}, ascend_sim::BitsOf(scalar),
                      ascend_sim::SetOrKept<isSetMask>(mask), repeatTime, {dstBlockStride, 0, dstRepeatStride, 0},
                      site);
}

template <typename T>
inline void Duplicate(const LocalTensor<T>& dst, const T& scalar, int32_t count, ASCEND_SIM_SITE) {
    ascend_sim::Unary(ascend_sim::VectorOp::kDuplicate, dst.operand, {}, ascend_sim::BitsOf(scalar),
                      ascend_sim::CountMask(count), 1, {}, site);
}

template <typename T>
inline void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_sim::RepeatMask mask, uint8_t repeatTime,
                 const CopyRepeatParams& params, ASCEND_SIM_SITE) {
    ascend_sim::machine->Vector({ascend_sim::VectorOp::kCopy,
                                 mask,
                                 repeatTime,
                                 {dst.operand, params.dstStride, params.dstRepeatSize},
                                 {src.operand, params.srcStride, params.srcRepeatSize}},
                                site);
}

template <typename T>
inline void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeatTime,
                 const BrcbRepeatParams& params, ASCEND_SIM_SITE) {
    ascend_sim::machine->Vector({ascend_sim::VectorOp::kBrcb,
                                 ascend_sim::RepeatMask(256 / sizeof(T)),
                                 repeatTime,
                                 {dst.operand, params.dstBlkStride, params.dstRepStride},
                                 {src.operand}},
                                site);
}

// The two reductions take their mask and repeat count in opposite orders.
template <typename T, bool isSetMask = true>
inline void BlockReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTime,
                           ascend_sim::RepeatMask mask, int32_t dstRepStride, int32_t srcBlkStride,
                           int32_t srcRepStride, ASCEND_SIM_SITE) {
    ascend_sim::machine->Vector({ascend_sim::VectorOp::kBlockReduceSum,
                                 ascend_sim::SetOrKept<isSetMask>(mask),
                                 repeatTime,
                                 {dst.operand, 1, dstRepStride},
                                 {src.operand, srcBlkStride, srcRepStride}},
                                site);
}

template <typename T>
inline void WholeReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_sim::RepeatMask mask,
                           int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,
                           ASCEND_SIM_SITE) {
    ascend_sim::machine->Vector({ascend_sim::VectorOp::kWholeReduceSum,
                                 mask,
                                 repeatTime,
                                 {dst.operand, 1, dstRepStride},
                                 {src.operand, srcBlkStride, srcRepStride}},
                                site);
}

template <typename T>
inline void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, ASCEND_SIM_SITE) {
    ascend_sim::machine->Vector(
        {ascend_sim::VectorOp::kTranspose, ascend_sim::RepeatMask(256 / sizeof(T)), 2, {dst.operand}, {src.operand}},
        site);
}

}  // namespace AscendC

#undef ASCEND_SIM_BINARY
#undef ASCEND_SIM_UNARY
#undef ASCEND_SIM_WITH_SCALAR
#undef ASCEND_SIM_ONE_TYPE
#undef ASCEND_SIM_TWO_TYPES
