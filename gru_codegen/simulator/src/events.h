// Synchronisation inside one core: events between two pipes, and barriers.
#pragma once

#include "chip.h"

namespace ascend_sim {

void SetEvent(Chip& chip, AscendC::HardEvent event, int32_t id, Site site);
void WaitEvent(Chip& chip, AscendC::HardEvent event, int32_t id, Site site);
void Barrier(Chip& chip, pipe_t pipe, Site site);

// What must hold when the running core leaves the kernel.
void RequireCleanExit(Chip& chip);

}  // namespace ascend_sim
