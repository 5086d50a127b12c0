// CANN 8.5's libascendc_runtime.a, which bisheng links into every library: it launches with no config.
#include <cstdint>

extern "C" int32_t rtKernelLaunchWithFlagV2(const void*, uint32_t, void*, void*, void*, uint32_t, const void*);

extern "C" int32_t AscendKernelLaunchWithFlagV2(uint32_t blocks, void* kernel, void* stream) {
    return rtKernelLaunchWithFlagV2(nullptr, blocks, kernel, nullptr, stream, 0, nullptr);
}
