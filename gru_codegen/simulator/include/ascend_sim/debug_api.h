// The two prints that work on a device: printf and DumpTensor.
#pragma once

#include "tensors.h"

#ifndef K_MAX_SHAPE_DIM
#define K_MAX_SHAPE_DIM 8
#endif

namespace ascend_sim {

// printf has no last parameter for its site, so its first one brings it.
struct FormatAt {
    FormatAt(const char* format, Site at = Site::Here()) : text(format), site(at) {}
    const char* text;
    Site site;
};

template <typename T>
inline Printed ToPrint(T value) {
    return {T(-1) < T(0) ? "dix" : "ux", static_cast<uint64_t>(value), 0};
}

template <typename T>
inline Printed ToPrint(T* pointer) {
    return {"p", reinterpret_cast<uintptr_t>(pointer), 0};
}

template <typename Format>
inline Printed ToPrint(Float16<Format> value) {
    return {"f", 0, value};
}

inline Printed ToPrint(float value) {
    return {"f", 0, value};
}

inline Printed ToPrint(double) {
    return {"", 0, 0};  // the cores have no double
}

inline Printed ToPrint(bool value) {
    return {"diu", value, 0};
}

inline Printed ToPrint(const char* text) {
    return {"sp", reinterpret_cast<uintptr_t>(text), 0};
}

template <typename T>
inline char KindOf() {
    return T(0.5f) > 0 ? 'f' : T(-1) < 0 ? 'i' : 'u';
}

}  // namespace ascend_sim

namespace AscendC {

struct ShapeInfo {
    ShapeInfo() = default;
    ShapeInfo(uint8_t inputShapeDim, const uint32_t inputShape[]) : shapeDim(inputShapeDim) {
        for (uint8_t axis = 0; axis < shapeDim && axis != K_MAX_SHAPE_DIM; ++axis) {
            shape[axis] = inputShape[axis];
        }
    }

    uint8_t shapeDim = 0;
    uint32_t shape[K_MAX_SHAPE_DIM + 1] = {};
};

template <typename... Arguments>
inline void printf(ascend_sim::FormatAt format, Arguments... arguments) {
    const ascend_sim::Printed printed[] = {ascend_sim::ToPrint(arguments)..., {}};
    ascend_sim::machine->Print(format.text, printed, sizeof...(arguments), format.site);
}

template <typename... Arguments>
inline void PRINTF(ascend_sim::FormatAt format, Arguments... arguments) {
    AscendC::printf(format, arguments...);
}

template <template <typename> class Tensor, typename T>
inline void DumpTensor(const Tensor<T>& tensor, uint32_t desc, uint32_t dumpSize, const ShapeInfo& shapeInfo = {},
                       ASCEND_SIM_SITE) {
    ascend_sim::machine->PrintTensor({tensor.operand, ascend_sim::KindOf<T>(), desc, dumpSize, K_MAX_SHAPE_DIM},
                                     shapeInfo.shape, shapeInfo.shapeDim, site);
}

}  // namespace AscendC
