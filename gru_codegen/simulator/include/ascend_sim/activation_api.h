// Tanh and Sigmoid of the high-level API. Each is several vector instructions, and needs scratch memory.
#pragma once

#include "tensors.h"

#define ASCEND_SIM_ACTIVATION(Name)                                                                              \
    template <typename T, bool isReuseSource = false>                                                            \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                       \
                     const LocalTensor<uint8_t>& sharedTmpBuffer, uint32_t calCount, ASCEND_SIM_SITE) {          \
        ascend_sim::machine->Activate(ascend_sim::Activation::k##Name, dst.operand, src.operand,                 \
                                      sharedTmpBuffer.operand, calCount, site);                                  \
    }                                                                                                            \
    template <typename T, bool isReuseSource = false>                                                            \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                       \
                     const LocalTensor<uint8_t>& sharedTmpBuffer, ASCEND_SIM_SITE) {                             \
        Name(dst, src, sharedTmpBuffer, src.GetSize(), site);                                                    \
    }                                                                                                            \
    template <typename T, bool isReuseSource = false>                                                            \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t calCount, ASCEND_SIM_SITE) { \
        Name(dst, src, LocalTensor<uint8_t>(), calCount, site);                                                  \
    }                                                                                                            \
    template <typename T, bool isReuseSource = false>                                                            \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, ASCEND_SIM_SITE) {                    \
        Name(dst, src, src.GetSize(), site);                                                                     \
    }

namespace AscendC {

ASCEND_SIM_ACTIVATION(Tanh)
ASCEND_SIM_ACTIVATION(Sigmoid)

}  // namespace AscendC

#undef ASCEND_SIM_ACTIVATION
