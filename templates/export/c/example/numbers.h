// Floating-point formats as bytes, since C++17 has no 16-bit floats. Assumes a little-endian host.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

using Values = std::vector<double>;
using Bytes = std::vector<uint8_t>;

struct Format {
    int bytes;
    int fractionBits;
    int bias;  // of the exponent
    double tolerance;  // of a GRU's result near 1
};

constexpr Format kFp32{4, 23, 127, 0x1p-13};
constexpr Format kFp16{2, 10, 15, 0x1p-10};
constexpr Format kBf16{2, 7, 127, 0x1p-7};

// Rounds towards zero, and turns subnormals into zero. The values must be in the format's range.
inline Bytes Encode(const Values& values, Format format) {
    Bytes bytes(values.size() * format.bytes);
    for (size_t i = 0; i < values.size(); ++i) {
        int exponent = 0;
        const double fraction = 2 * std::frexp(std::fabs(values[i]), &exponent) - 1;
        exponent += format.bias - 1;
        if (values[i] != 0 && exponent > 0) {
            const uint32_t bits = uint32_t{values[i] < 0} << (8 * format.bytes - 1) | exponent << format.fractionBits |
                                  static_cast<uint32_t>(std::ldexp(fraction, format.fractionBits));
            std::memcpy(&bytes[i * format.bytes], &bits, format.bytes);
        }
    }
    return bytes;
}

// An infinity becomes NaN too.
inline Values Decode(const Bytes& bytes, Format format) {
    const int allOnes = 2 * format.bias + 1;
    Values values(bytes.size() / format.bytes);
    for (size_t i = 0; i < values.size(); ++i) {
        uint32_t bits = 0;
        std::memcpy(&bits, &bytes[i * format.bytes], format.bytes);
        const int exponent = (bits >> format.fractionBits) & allOnes;
        const double fraction = std::ldexp(bits & ((1u << format.fractionBits) - 1), -format.fractionBits);
        const double size =
            exponent == 0 ? std::ldexp(fraction, 1 - format.bias) : std::ldexp(1 + fraction, exponent - format.bias);
        values[i] = exponent == allOnes ? NAN : bits >> (8 * format.bytes - 1) ? -size : size;
    }
    return values;
}
