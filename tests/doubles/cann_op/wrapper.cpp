#include "wrapper.h"

#include <cstring>

#include "ascend_sim.h"
#include "system_workspace.h"

#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_BF16 27

namespace {
const fake_cann::KernelCall* current;
}

// As with static shapes, the entry's tiling argument is null and the macro has the data.
#define REGISTER_TILING_DEFAULT(Type) using RegisteredTiling = Type
#define GET_TILING_DATA(name, argument) \
    RegisteredTiling name;              \
    std::memcpy(&name, current->tiling.data(), sizeof(name))
#define TILING_KEY_IS(number) (current->key == (number))
#define KERNEL_TASK_TYPE_DEFAULT(type) static_assert(std::strcmp(#type, "KERNEL_TYPE_MIX_AIC_1_2") == 0)
#define JOIN(a, b, c) a##b##_##c
#define ENTRY(x, hn) JOIN(fused_gru_, x, hn)
#define fused_gru ENTRY(ORIG_DTYPE_X, ORIG_DTYPE_HN)

#include "op_kernel/fused_gru.cpp"

namespace {

void Wrap(const fake_cann::KernelCall& call, void* stream) {
    current = &call;
    const std::vector<uint8_t*>& t = call.tensors;
    ascend_sim::Launch(stream, call.blocks, ascend_sim::KernelKind::kMix, [&] {
        if ASCEND_IS_AIC {
            matmul::clearWorkspace();
        }
        fused_gru(t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7], t[8], call.workspace + fake_cann::kSystemWorkspace,
                  nullptr);
    });
}

const bool registered = fake_cann::Wrappers().insert({{ORIG_DTYPE_X, ORIG_DTYPE_HN}, Wrap}).second;

}  // namespace
