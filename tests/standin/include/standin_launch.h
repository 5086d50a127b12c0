// What the fake bisheng puts in place of kernel<<<blocks, nullptr, stream>>>(...).
#pragma once

#include <type_traits>

#include "ascend_sim.h"
#include "standin.h"

#ifdef STANDIN_WITHOUT_KEYWORD
#include "kernel_operator.h"
#undef __schedmode__
#define __is_identifier(name) 1
#endif

extern "C" int32_t AscendKernelLaunchWithFlagV2(uint32_t blocks, void* kernel, void* stream);

namespace standin {

// In place of the launcher's own Address, which forgets what is const.
inline Tensor Address(const void* input) {
    return {static_cast<uint8_t*>(const_cast<void*>(input)), true};
}

inline Tensor Address(void* output) {
    return {static_cast<uint8_t*>(output), false};
}

template <typename Entry, typename... Arguments>
void Launch(void* stream, uint32_t blocks, Entry kernel, Arguments... arguments) {
    std::vector<Tensor> tensors;
    const auto collect = [&](const auto& argument) {
        if constexpr (std::is_same_v<decltype(argument), const Tensor&>) {
            tensors.push_back(argument);
        }
    };
    (collect(arguments), ...);
    Kernel queued{std::move(tensors), [=](void* session) {
                      ascend_sim::Launch(session, blocks, ascend_sim::KernelKind::kMix, [&] { kernel(arguments...); });
                  }};
#ifdef STANDIN_CANN_8
    AscendKernelLaunchWithFlagV2(blocks, &queued, stream);
#else
    queued.inBatchMode = STANDIN_SCHEDMODE;
    SubmitKernel(stream, blocks, std::move(queued));
#endif
}

}  // namespace standin
