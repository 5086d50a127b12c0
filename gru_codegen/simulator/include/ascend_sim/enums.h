// The enumerations of the Ascend C API. Only their names are the vendor's, not their values.
#pragma once

#include <stdint.h>

enum pipe_t : uint8_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL };
enum event_t : int32_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
enum QuantMode_t : uint8_t { NoQuant, F322F16, F322BF16 };

namespace AscendC {

enum class TPosition : uint8_t { GM, A1, A2, B1, B2, C1, CO1, VECIN, VECOUT, VECCALC, MAX };
enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };
enum class CO2Layout : uint8_t { NZ, ROW_MAJOR };

// The setting pipe, then the waiting one. Not every pair exists on arch 2201.
enum class HardEvent : uint8_t {
    S_V = PIPE_S << 4 | PIPE_V,
    S_MTE2 = PIPE_S << 4 | PIPE_MTE2,
    S_MTE3 = PIPE_S << 4 | PIPE_MTE3,
    V_S = PIPE_V << 4 | PIPE_S,
    V_V = PIPE_V << 4 | PIPE_V,
    V_M = PIPE_V << 4 | PIPE_M,
    V_MTE1 = PIPE_V << 4 | PIPE_MTE1,
    V_MTE2 = PIPE_V << 4 | PIPE_MTE2,
    V_MTE3 = PIPE_V << 4 | PIPE_MTE3,
    M_S = PIPE_M << 4 | PIPE_S,
    M_V = PIPE_M << 4 | PIPE_V,
    M_MTE1 = PIPE_M << 4 | PIPE_MTE1,
    M_MTE2 = PIPE_M << 4 | PIPE_MTE2,
    M_FIX = PIPE_M << 4 | PIPE_FIX,
    MTE1_V = PIPE_MTE1 << 4 | PIPE_V,
    MTE1_M = PIPE_MTE1 << 4 | PIPE_M,
    MTE1_MTE2 = PIPE_MTE1 << 4 | PIPE_MTE2,
    MTE1_MTE3 = PIPE_MTE1 << 4 | PIPE_MTE3,
    MTE1_FIX = PIPE_MTE1 << 4 | PIPE_FIX,
    MTE2_S = PIPE_MTE2 << 4 | PIPE_S,
    MTE2_V = PIPE_MTE2 << 4 | PIPE_V,
    MTE2_M = PIPE_MTE2 << 4 | PIPE_M,
    MTE2_MTE1 = PIPE_MTE2 << 4 | PIPE_MTE1,
    MTE2_MTE3 = PIPE_MTE2 << 4 | PIPE_MTE3,
    MTE2_FIX = PIPE_MTE2 << 4 | PIPE_FIX,
    MTE3_S = PIPE_MTE3 << 4 | PIPE_S,
    MTE3_V = PIPE_MTE3 << 4 | PIPE_V,
    MTE3_MTE1 = PIPE_MTE3 << 4 | PIPE_MTE1,
    MTE3_MTE2 = PIPE_MTE3 << 4 | PIPE_MTE2,
    FIX_S = PIPE_FIX << 4 | PIPE_S,
    FIX_M = PIPE_FIX << 4 | PIPE_M,
    FIX_MTE1 = PIPE_FIX << 4 | PIPE_MTE1,
    FIX_MTE2 = PIPE_FIX << 4 | PIPE_MTE2,
    FIX_MTE3 = PIPE_FIX << 4 | PIPE_MTE3,
    FIX_FIX = PIPE_FIX << 4 | PIPE_FIX,
};

}  // namespace AscendC
