#include "convert.h"

#include <cmath>
#include <cstring>

namespace ascend_sim {
namespace {

using AscendC::RoundMode;

// Memory is untyped and GM need not be aligned.
typedef uint16_t Bits16 __attribute__((may_alias, aligned(1)));
typedef uint32_t Bits32 __attribute__((may_alias, aligned(1)));

template <typename Format>
void WidenAll(float* __restrict dst, const Bits16* __restrict src, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        dst[i] = Format::Widen(src[i]);
    }
}

// Picks between the two neighbours of `value`. Magnitudes are ordered as their bits are.
template <typename Format>
uint16_t NarrowDirected(float value, RoundMode rounding) {
    const uint16_t nearest = Format::Narrow(value);
    if (!std::isfinite(value) || Format::Widen(nearest) == value) {
        return nearest;
    }
    const uint16_t inward = nearest - (std::fabs(Format::Widen(nearest)) > std::fabs(value));
    const uint16_t outward = inward + 1;
    switch (rounding) {
        case RoundMode::CAST_FLOOR:
            return value < 0 ? outward : inward;
        case RoundMode::CAST_CEIL:
            return value < 0 ? inward : outward;
        case RoundMode::CAST_ROUND:
            return value - Format::Widen(inward) == Format::Widen(outward) - value ? outward : nearest;
        case RoundMode::CAST_ODD:
            return inward | 1;
        default:
            return inward;
    }
}

template <typename Format>
void NarrowAll(Bits16* __restrict dst, const float* __restrict src, size_t count, RoundMode rounding) {
    if (rounding == RoundMode::CAST_RINT || rounding == RoundMode::CAST_NONE) {
        for (size_t i = 0; i < count; ++i) {
            dst[i] = Format::Narrow(src[i]);
        }
        return;
    }
    for (size_t i = 0; i < count; ++i) {
        dst[i] = NarrowDirected<Format>(src[i], rounding);
    }
}

uint32_t SaturateBits(uint32_t bits, uint32_t sign, uint32_t infinity) {
    const uint32_t magnitude = bits & (sign - 1);
    return magnitude > infinity ? 0 : bits - (magnitude == infinity);
}

}  // namespace

void Widen(float* dst, const void* src, DataType type, size_t count) {
    if (type == DataType::kHalf) {
        WidenAll<HalfFormat>(dst, static_cast<const Bits16*>(src), count);
    } else if (type == DataType::kBfloat) {
        WidenAll<BfloatFormat>(dst, static_cast<const Bits16*>(src), count);
    } else {
        std::memcpy(dst, src, count * sizeof(float));
    }
}

void Narrow(void* dst, const float* src, DataType type, size_t count, bool saturate, RoundMode rounding) {
    if (type == DataType::kFloat) {
        std::memcpy(dst, src, count * sizeof(float));
        return;
    }
    if (type == DataType::kHalf) {
        NarrowAll<HalfFormat>(static_cast<Bits16*>(dst), src, count, rounding);
    } else {
        NarrowAll<BfloatFormat>(static_cast<Bits16*>(dst), src, count, rounding);
    }
    if (saturate) {
        Saturate(dst, type, count);
    }
}

void Saturate(void* values, DataType type, size_t count) {
    if (type == DataType::kFloat) {
        Bits32* const bits = static_cast<Bits32*>(values);
        for (size_t i = 0; i < count; ++i) {
            bits[i] = SaturateBits(bits[i], 0x80000000u, 0x7f800000u);
        }
        return;
    }
    Bits16* const bits = static_cast<Bits16*>(values);
    const uint32_t infinity = type == DataType::kHalf ? HalfFormat::kInfinity : BfloatFormat::kInfinity;
    for (size_t i = 0; i < count; ++i) {
        bits[i] = static_cast<uint16_t>(SaturateBits(bits[i], 0x8000, infinity));
    }
}

float RoundToInteger(float value, RoundMode rounding) {
    switch (rounding) {
        case RoundMode::CAST_FLOOR:
            return std::floor(value);
        case RoundMode::CAST_CEIL:
            return std::ceil(value);
        case RoundMode::CAST_ROUND:
            return std::round(value);
        case RoundMode::CAST_TRUNC:
            return std::trunc(value);
        default:
            return std::nearbyint(value);
    }
}

}  // namespace ascend_sim
