// KERNEL(name, kind) { ... } defines a test kernel and the C function `name` that launches it.
#pragma once

#include "ascend_sim.h"
#include "kernel_operator.h"

using namespace AscendC;

struct Arguments {
    GM_ADDR input;
    GM_ADDR output;
    GM_ADDR workspace;
    int32_t p[8];  // each kernel says what they mean
};

// The body is all of the kernel.
#define BARE_KERNEL(name, kind)                                                                                     \
    static void name##_body(const Arguments& a);                                                                    \
    extern "C" __attribute__((visibility("default"))) int name(void* stream, uint32_t blocks, const Arguments* a) { \
        return ascend_sim::Launch(stream, blocks, ascend_sim::KernelKind::kind, [&] { name##_body(*a); });          \
    }                                                                                                               \
    static void name##_body([[maybe_unused]] const Arguments& a)

// The body runs between the calls that open and close every kernel.
#define KERNEL(name, kind)                        \
    static void name##_inner(const Arguments& a); \
    BARE_KERNEL(name, kind) {                     \
        InitSocState();                           \
        name##_inner(a);                          \
        PipeBarrier<PIPE_ALL>();                  \
    }                                             \
    static void name##_inner([[maybe_unused]] const Arguments& a)

// Macros, so that the simulator sees the line that uses them.
#define HANDOFF(event) (SetFlag<HardEvent::event>(EVENT_ID0), WaitFlag<HardEvent::event>(EVENT_ID0))
#define DRAIN() PipeBarrier<PIPE_ALL>()

template <typename T = float>
GlobalTensor<T> Gm(GM_ADDR base) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<T*>(base));
    return tensor;
}

template <typename T>
LocalTensor<T> At(TPosition position, uint32_t address = 0, uint32_t bytes = 32 << 10) {
    return LocalTensor<T>(position, address, bytes / sizeof(T));
}

template <typename T = float>
LocalTensor<T> Ub(uint32_t address = 0) {
    return At<T>(TPosition::VECCALC, address);
}

inline void StopSaturating() {
    set_ctrl(sbitset1(get_ctrl(), 48));
}
