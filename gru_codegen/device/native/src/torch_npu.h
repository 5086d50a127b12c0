// The functions of libtorch_npu.so that a launch needs. They are looked up by name when an NPU is first used, so one
// build serves every torch_npu of a torch, and machines with none. A C++ name spells out the types of its parameters.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Stream.h>
#include <dlfcn.h>

#include <functional>
#include <stdexcept>
#include <string>

namespace gru_codegen {

// No type of torch_npu's own is passed by value: how that is done is not part of a function's name.
struct TorchNpu {
    void (*runOpApi)(const std::string& name, std::function<int()> launch, bool waits);
    void* (*streamHandle)(const c10::Stream* self, bool drainsQueue);  // an NPUStream holds only a c10::Stream
    uint32_t (*deviceLimit)(int32_t device, int32_t coreType);
    int64_t (*formatOf)(const at::Tensor&);
    at::Tensor (*castFormat)(const at::Tensor&, int64_t format);
    // CANN's own, which torch_npu has loaded.
    int (*streamLimit)(void* stream, int coreType, uint32_t* cores);
    int (*captureInfo)(void* stream, int* status, void** graph);
};

template <typename Function>
void LookUp(void* library, Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (function == nullptr) {
        throw std::runtime_error(std::string("this torch_npu, with its CANN, lacks the function ") + symbol);
    }
}

inline TorchNpu LoadTorchNpu() {
    void* library = dlopen("libtorch_npu.so", RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) {
        throw std::runtime_error("the tensors are on an NPU, but libtorch_npu.so is not loaded");
    }
    TorchNpu npu{};
    LookUp(library, npu.runOpApi,
           "_ZN6at_npu6native9OpCommand8RunOpApiERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
           "St8functionIFivEEb");
    LookUp(library, npu.streamHandle, "_ZNK7c10_npu9NPUStream6streamEb");
    LookUp(library, npu.deviceLimit, "_ZN7c10_npu17GetDeviceResLimitEii");
    LookUp(library, npu.formatOf, "_ZN6at_npu6native14get_npu_formatERKN2at6TensorE");
    LookUp(library, npu.castFormat, "_ZN6at_npu6native15npu_format_castERKN2at6TensorEl");
    LookUp(library, npu.streamLimit, "aclrtGetStreamResLimit");
    LookUp(library, npu.captureInfo, "aclmdlRICaptureGetInfo");
    return npu;
}

inline const TorchNpu& Npu() {
    static const TorchNpu npu = LoadTorchNpu();
    return npu;
}

}  // namespace gru_codegen
