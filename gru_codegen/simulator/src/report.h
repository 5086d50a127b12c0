// What a session tells its owner, as JSON.
#pragma once

#include "chip.h"

namespace ascend_sim {

std::string WriteReport(Chip& chip, uint32_t launches);

}  // namespace ascend_sim
