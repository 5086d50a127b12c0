// The 16-bit floating-point types. The conversions are written so that loops over them vectorise.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace ascend_sim {

template <typename To, typename From>
inline To BitCast(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(&to, &from, sizeof(To));
    return to;
}

// A conditional that the compiler does not turn back into a branch.
inline uint32_t Choose(bool condition, uint32_t ifTrue, uint32_t ifFalse) {
    const uint32_t mask = -static_cast<uint32_t>(condition);
    return (ifTrue & mask) | (ifFalse & ~mask);
}

struct HalfFormat {
    static constexpr uint16_t kInfinity = 0x7c00;

    static float Widen(uint16_t bits) {
        const uint32_t magnitude = bits & 0x7fffu;
        const uint32_t normal = (magnitude << 13) + Choose(magnitude >= kInfinity, 0x70000000u, 0x38000000u);
        const uint32_t subnormal = BitCast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24f);
        return BitCast<float>(Choose(magnitude < 0x400, subnormal, normal) | (bits & 0x8000u) << 16);
    }

    // Rounds to nearest, ties to even.
    static uint16_t Narrow(float value) {
        const uint32_t bits = BitCast<uint32_t>(value);
        const uint32_t magnitude = bits & 0x7fffffffu;
        const uint32_t normal = (magnitude - 0x38000000u + 0xfff + (magnitude >> 13 & 1)) >> 13;
        // Adding 0.5 leaves the float's last place at 2^-24, so the addition does the rounding.
        const uint32_t subnormal = BitCast<uint32_t>(BitCast<float>(magnitude) + 0.5f) - 0x3f000000u;
        const uint32_t special = Choose(magnitude > 0x7f800000u, 0x7e00, kInfinity);
        const uint32_t finite = Choose(magnitude < 0x38800000u, subnormal, normal);
        return static_cast<uint16_t>(Choose(magnitude >= 0x47800000u, special, finite) | (bits >> 16 & 0x8000));
    }
};

struct BfloatFormat {
    static constexpr uint16_t kInfinity = 0x7f80;

    static float Widen(uint16_t bits) { return BitCast<float>(static_cast<uint32_t>(bits) << 16); }

    static uint16_t Narrow(float value) {
        const uint32_t bits = BitCast<uint32_t>(value);
        const uint32_t rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
        return static_cast<uint16_t>(Choose((bits & 0x7fffffffu) > 0x7f800000u, 0x7fc0, rounded));
    }
};

template <typename Format>
struct Float16 {
    uint16_t bits;

    Float16() = default;
    Float16(float value) : bits(Format::Narrow(value)) {}
    operator float() const { return Format::Widen(bits); }
};

}  // namespace ascend_sim

using half = ascend_sim::Float16<ascend_sim::HalfFormat>;
using bfloat16_t = ascend_sim::Float16<ascend_sim::BfloatFormat>;
