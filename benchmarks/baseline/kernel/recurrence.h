// The kernel of one layer in one direction. The vector cores lead, and each cube core multiplies on request.
#pragma once

#include "gates.h"
#include "matmul.h"

namespace baseline {

// Mirrored in native.py. Tensors are time-major.
struct Recurrence {
    GM_ADDR x;
    GM_ADDR weightIh;
    GM_ADDR weightHh;
    GM_ADDR biasIh;  // null, like biasHh, if there is no bias
    GM_ADDR biasHh;
    GM_ADDR h0;  // may be null
    GM_ADDR projection;  // fp32 [steps * batch][pitch]
    GM_ADDR product;  // fp32 [batch][pitch]
    GM_ADDR states;  // a second y, which the next step reads
    GM_ADDR y;
    uint64_t steps;
    uint64_t batch;
    uint64_t input;
    uint64_t hidden;
    uint64_t pitch;
    uint64_t reverse;
    Share projectionShare;
    Share productShare;
    Share gatesShare;
};

constexpr uint16_t kRequest = 0;
constexpr uint16_t kReply = 1;

// The row at which a step's part of a time-major tensor starts.
__aicore__ inline uint64_t RowOf(const Recurrence& job, uint64_t step) {
    return (job.reverse ? job.steps - 1 - step : step) * job.batch;
}

template <typename T>
__aicore__ inline GlobalTensor<T> StateBefore(const Recurrence& job, uint64_t step) {
    return step == 0 ? InGm<T>(job.h0) : InGm<T>(job.states)[RowOf(job, step - 1) * job.hidden];
}

template <typename T>
__aicore__ inline void ServeMatmuls(const Recurrence& job) {
    SetHF32Mode(false);
    Matmul<T> matmul;
    CrossCoreWaitFlag(kRequest);
    matmul.Run(InGm<float>(job.projection), InGm<T>(job.x), InGm<T>(job.weightIh),
               PatchOfThisCore(job.steps * job.batch, 3 * job.hidden, job.projectionShare), job.input, job.pitch);
    CrossCoreSetFlag<2, PIPE_FIX>(kReply);

    const Patch patch = PatchOfThisCore(job.batch, 3 * job.hidden, job.productShare);
    for (uint64_t step = job.h0 == nullptr ? 1 : 0; step < job.steps; ++step) {
        CrossCoreWaitFlag(kRequest);
        matmul.Run(InGm<float>(job.product), StateBefore<T>(job, step), InGm<T>(job.weightHh), patch, job.hidden,
                   job.pitch);
        CrossCoreSetFlag<2, PIPE_FIX>(kReply);
    }
    matmul.Close();
}

template <typename T>
__aicore__ inline Step<T> TensorsOf(const Recurrence& job, uint64_t step) {
    const uint64_t row = RowOf(job, step);
    return {
        InGm<float>(job.projection)[row * job.pitch], InGm<float>(job.product),         StateBefore<T>(job, step),
        InGm<T>(job.states)[row * job.hidden],        InGm<T>(job.y)[row * job.hidden], step == 0 && job.h0 == nullptr};
}

template <typename T>
__aicore__ inline void LeadSteps(const Recurrence& job) {
    Gates<T> gates(PatchOfThisCore(job.batch, job.hidden, job.gatesShare), job.hidden, job.pitch);
    CrossCoreSetFlag<2, PIPE_MTE3>(kRequest);
    if (job.biasIh != nullptr) {
        gates.KeepBiases(InGm<T>(job.biasIh), InGm<T>(job.biasHh));
    }
    CrossCoreWaitFlag(kReply);
    SyncAll();

    // Not every barrier below is needed for a right result. They are where the vendor's kernel has them.
    uint64_t step = 0;
    if (job.h0 == nullptr) {
        SyncAll();
        gates.Run(TensorsOf<T>(job, step++));
    }
    for (; step < job.steps; ++step) {
        SyncAll();
        CrossCoreSetFlag<2, PIPE_MTE3>(kRequest);
        CrossCoreWaitFlag(kReply);
        SyncAll();
        gates.Run(TensorsOf<T>(job, step));
        SyncAll();
    }
    gates.Close();
}

template <typename T>
__global__ __mix__(1, 2) void RecurrenceKernel(Recurrence job) {
    InitSocState();
    set_ctrl(sbitset1(get_ctrl(), 48));  // keep infinities and NaNs
    if ASCEND_IS_AIC {
        ServeMatmuls<T>(job);
    } else {
        LeadSteps<T>(job);
    }
    PipeBarrier<PIPE_ALL>();
}

}  // namespace baseline
