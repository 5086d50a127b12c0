// Tanh and Sigmoid, as the instructions that the vendor's library issues for them.
#pragma once

#include "chip.h"

namespace ascend_sim {

void Activate(Chip& chip, Activation function, const Operand& dst, const Operand& src, const Operand& scratch,
              uint32_t count, Site site);

}  // namespace ascend_sim
