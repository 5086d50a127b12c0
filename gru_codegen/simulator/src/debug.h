// A kernel's prints. They go to the standard output, but only in a run that computes values.
#pragma once

#include "chip.h"

namespace ascend_sim {

void Print(Chip& chip, const char* format, const Printed* arguments, uint32_t count, Site site);

void PrintTensor(Chip& chip, const Dump& dump, const uint32_t* shape, uint32_t dimensions, Site site);

}  // namespace ascend_sim
