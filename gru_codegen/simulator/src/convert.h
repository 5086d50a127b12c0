// Arrays of half, bfloat16 or float, to and from float.
#pragma once

#include "arch.h"

namespace ascend_sim {

void Widen(float* dst, const void* src, DataType type, size_t count);

// Saturation affects only the 16-bit types.
void Narrow(void* dst, const float* src, DataType type, size_t count, bool saturate,
            AscendC::RoundMode rounding = AscendC::RoundMode::CAST_RINT);

// Turns infinities into the largest finite values, and NaN into 0.
void Saturate(void* values, DataType type, size_t count);

float RoundToInteger(float value, AscendC::RoundMode rounding);

}  // namespace ascend_sim
