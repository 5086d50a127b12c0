// The arguments of CANN's operators, as ATen's CPU operators take them.
#pragma once

#include <ATen/ATen.h>

#include "acl/acl.h"
#include "standin.h"

struct aclTensor {
    c10::SmallVector<int64_t, 5> sizes;
    c10::SmallVector<int64_t, 5> strides;
    aclDataType dtype;
    int64_t offset;
    void* storage;

    at::Tensor View() const;
};

namespace standin {

// An argument as torch_npu passes it: one pointer, which `*` turns into ATen's value.
struct TensorArgument {
    const aclTensor* described;

    at::Tensor operator*() const { return described->View(); }
    void operator<<=(const at::Tensor& value) const { described->View().copy_(value); }
    // For a result that torch_npu may have given other axes of size 1.
    void Store(const at::Tensor& value) const { *this <<= value.reshape(described->sizes); }
};

struct ListArgument {
    const std::vector<const aclTensor*>* described;

    std::vector<at::Tensor> operator*() const;
};

at::ScalarType TypeOf(aclDataType dtype);

// An operator's first phase. The executor keeps alive every argument that this thread made since the last one.
int Prepare(std::function<void()> work, uint64_t* workspaceBytes, void** executor);
int Execute(const char* name, void* executor, void* stream);

}  // namespace standin

#define UNBRACKETED(...) __VA_ARGS__

// Both phases of aclnn<name>. `parameters` are those of the first, in brackets.
#define OPERATOR(name, parameters, ...)                                                                      \
    extern "C" int aclnn##name##GetWorkspaceSize(UNBRACKETED parameters, uint64_t* bytes, void** executor) { \
        return standin::Prepare([=] { __VA_ARGS__; }, bytes, executor);                                      \
    }                                                                                                        \
    extern "C" int aclnn##name(void*, uint64_t, void* executor, void* stream) {                              \
        return standin::Execute("aclnn" #name, executor, stream);                                            \
    }
