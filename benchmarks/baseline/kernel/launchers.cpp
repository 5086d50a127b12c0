// The C functions that launch the kernels on the simulator. A fault is reported when the session finishes.
#include "ascend_sim.h"
#include "move.h"
#include "recurrence.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

template <typename T>
void LaunchRecurrence(void* stream, uint32_t blocks, const baseline::Recurrence& job) {
    ascend_sim::Launch(stream, blocks, ascend_sim::KernelKind::kMix, [&] { baseline::RecurrenceKernel<T>(job); });
}

}  // namespace

EXPORT void recurrence_fp32(void* stream, uint32_t blocks, const baseline::Recurrence* job) {
    LaunchRecurrence<float>(stream, blocks, *job);
}

EXPORT void recurrence_fp16(void* stream, uint32_t blocks, const baseline::Recurrence* job) {
    LaunchRecurrence<half>(stream, blocks, *job);
}

EXPORT void recurrence_bf16(void* stream, uint32_t blocks, const baseline::Recurrence* job) {
    LaunchRecurrence<bfloat16_t>(stream, blocks, *job);
}

EXPORT void move(void* stream, uint32_t blocks, const baseline::Move* job) {
    ascend_sim::Launch(stream, blocks, ascend_sim::KernelKind::kVector, [&] { baseline::MoveKernel(*job); });
}
