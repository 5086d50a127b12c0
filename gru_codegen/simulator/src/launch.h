// One launch: sets the cores up, runs the kernel on each, and judges how they ended.
#pragma once

#include "flags.h"

namespace ascend_sim {

struct Kernel {
    uint32_t blocks;
    KernelKind kind;
    void (*body)(void*);
    void* closure;
    Site site;
};

// Throws the launch's fault.
void RunKernel(Chip& chip, CrossCoreFlags& flags, const Kernel& kernel);

}  // namespace ascend_sim
