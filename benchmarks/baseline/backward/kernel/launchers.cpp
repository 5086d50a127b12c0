// The C functions that launch the backward kernels on the simulator. A fault is reported when the session finishes.
#include "ascend_sim.h"
#include "gradient.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

#define LAUNCHERS(dtype, T)                                                                                           \
    EXPORT void gradient_##dtype(void* stream, uint32_t blocks, const baseline::Gradient* job) {                      \
        ascend_sim::Launch(stream, blocks, ascend_sim::KernelKind::kMix, [&] { baseline::GradientKernel<T>(*job); }); \
    }                                                                                                                 \
    EXPORT void round_##dtype(void* stream, uint32_t blocks, const baseline::Rounding* job) {                         \
        ascend_sim::Launch(stream, blocks, ascend_sim::KernelKind::kVector,                                           \
                           [&] { baseline::RoundingKernel<T>(*job); });                                               \
    }

LAUNCHERS(fp32, float)
LAUNCHERS(fp16, half)
LAUNCHERS(bf16, bfloat16_t)
