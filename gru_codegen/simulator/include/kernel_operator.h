// The part of the Ascend C API that the simulator implements, under the vendor's names.
#pragma once

#define __NPU_ARCH__ 2201  // as bisheng does when it compiles for the device

// The qualifiers mean nothing on a CPU. A compiler that checks them defines them first.
#ifndef __aicore__
#define __aicore__
#define __global__
#define __gm__
#endif
#define __vector__
#define __cube__
#define __mix__(cube, vector)
#define __schedmode__(mode)
#define GM_ADDR __gm__ uint8_t*

#include "ascend_sim/activation_api.h"
#include "ascend_sim/copy_api.h"
#include "ascend_sim/cube_api.h"
#include "ascend_sim/debug_api.h"
#include "ascend_sim/system_api.h"
#include "ascend_sim/vector_api.h"

// clang-format off
#define ASCEND_IS_AIC (ascend_sim::machine->Identify().isCube)
#define ASCEND_IS_AIV (!ascend_sim::machine->Identify().isCube)
// clang-format on
