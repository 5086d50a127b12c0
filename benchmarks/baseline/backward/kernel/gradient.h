// The backward kernel of one layer in one direction. The vector cores lead, and each cube core multiplies on request.
#pragma once

#include "outer_product.h"
#include "sums.h"

namespace baseline {

// Mirrored in native.py. Tensors are time-major. The fp32 ones have rows that are padded to whole fractals.
struct Gradient {
    GM_ADDR x;
    GM_ADDR weightIh;  // transposed, like weightHh
    GM_ADDR weightHh;
    GM_ADDR h0;
    GM_ADDR states;  // h after each step
    GM_ADDR gates;  // r, z, n and n_h, each shaped like `states`
    GM_ADDR dy;
    GM_ADDR dhn;
    GM_ADDR ofInput;  // [tokens][dr, dz, dn]
    GM_ADDR ofState;  // [tokens][dr, dz, dn r]
    GM_ADDR before;  // h before each step
    GM_ADDR direct;  // fp32: dh z
    GM_ADDR carry;  // fp32: a step's product, and then its sum with `direct`
    GM_ADDR dx;  // fp32, like the next two
    GM_ADDR dWeightIh;
    GM_ADDR dWeightHh;
    GM_ADDR dBiasIh;  // null, like dBiasHh, if there is no bias
    GM_ADDR dBiasHh;
    GM_ADDR dh0;
    uint64_t steps;
    uint64_t batch;
    uint64_t input;
    uint64_t hidden;
    uint64_t reverse;
    Share gatesShare;
    Share productShare;
    Share dWeightIhShare;
    Share dWeightHhShare;
    Share dxShare;
};

constexpr uint16_t kRequest = 0;
constexpr uint16_t kReply = 1;

// A step's part of a time-major tensor of so many columns.
template <typename T>
__aicore__ inline GlobalTensor<T> At(const Gradient& job, GM_ADDR tensor, uint64_t step, uint32_t columns) {
    return InGm<T>(tensor)[(job.reverse ? job.steps - 1 - step : step) * job.batch * columns];
}

template <typename T>
__aicore__ inline void ServeMatmuls(const Gradient& job) {
    const uint64_t tokens = job.steps * job.batch;
    const uint32_t input = job.input, hidden = job.hidden, gates = 3 * hidden;
    SetHF32Mode(false);

    Matmul<T> product;
    const Patch patch = PatchOfThisCore(job.batch, hidden, job.productShare);
    for (uint64_t step = job.steps; step-- > 0;) {
        CrossCoreWaitFlag(kRequest);
        product.Run(InGm<float>(job.carry), At<T>(job, job.ofState, step, gates), InGm<T>(job.weightHh), patch, gates,
                    RoundUp(hidden, kSide));
        CrossCoreSetFlag<2, PIPE_FIX>(kReply);
    }
    product.Close();

    OuterProduct<T> dWeight;
    CrossCoreWaitFlag(kRequest);
    dWeight.Run(InGm<float>(job.dWeightIh), InGm<T>(job.ofInput), InGm<T>(job.x), gates, input, tokens,
                job.dWeightIhShare);
    CrossCoreSetFlag<2, PIPE_FIX>(kReply);
    CrossCoreWaitFlag(kRequest);
    dWeight.Run(InGm<float>(job.dWeightHh), InGm<T>(job.ofState), InGm<T>(job.before), gates, hidden, tokens,
                job.dWeightHhShare);
    CrossCoreSetFlag<2, PIPE_FIX>(kReply);
    dWeight.Close();

    Matmul<T> dx;
    CrossCoreWaitFlag(kRequest);
    dx.Run(InGm<float>(job.dx), InGm<T>(job.ofInput), InGm<T>(job.weightIh),
           PatchOfThisCore(tokens, input, job.dxShare), gates, RoundUp(input, kSide));
    CrossCoreSetFlag<2, PIPE_FIX>(kReply);
    dx.Close();
}

// One tile of a step back through the gates.
template <typename T>
__aicore__ inline void StepBack(Tiles& ub, const Gradient& job, uint64_t step, const Tile& tile) {
    // The first seven are loaded, and their widened values take the planes from kWide on.
    enum : uint32_t { kR, kZ, kN, kNh, kH, kDy, kCarry, kWide, kDr = 2 * kWide, kDz, kDn, kDnh, kBefore, kDirect };
    const uint32_t hidden = job.hidden, padded = RoundUp(hidden, kSide), count = tile.Count();
    const bool isLast = step + 1 == job.steps;

    ub.Begin();
    for (uint32_t gate = kR; gate <= kNh; ++gate) {
        ub.Load(gate, At<T>(job, job.gates, step, hidden)[gate * job.steps * job.batch * hidden], hidden, tile);
    }
    ub.Load(kH, step == 0 ? InGm<T>(job.h0) : At<T>(job, job.states, step - 1, hidden), hidden, tile);
    ub.Load(kDy, At<T>(job, job.dy, step, hidden), hidden, tile);
    isLast ? ub.Load(kCarry, InGm<T>(job.dhn), hidden, tile) : ub.Load(kCarry, InGm<float>(job.carry), padded, tile);

    ub.Compute();
    const auto wide = [&](uint32_t plane) { return ub.Widened<T>(plane, kWide + plane, count); };
    const LocalTensor<float> r = wide(kR), z = wide(kZ), n = wide(kN), nh = wide(kNh), h = wide(kH), dh = wide(kDy);
    const LocalTensor<float> spare = isLast ? wide(kCarry) : ub.Plane(kCarry), direct = ub.Plane(kDirect);
    PipeBarrier<PIPE_V>();
    Add(dh, dh, spare, count);
    ub.Narrow<T>(kBefore, h, count);
    PipeBarrier<PIPE_V>();
    Mul(direct, dh, z, count);
    Sub(h, h, n, count);
    Mul(spare, n, n, count);
    PipeBarrier<PIPE_V>();
    Sub(dh, dh, direct, count);  // dh (1 - z)
    Mul(h, h, z, count);
    Mul(n, nh, r, count);
    PipeBarrier<PIPE_V>();
    Mul(h, h, dh, count);  // dz
    Mul(spare, spare, dh, count);
    Sub(nh, nh, n, count);  // n_h (1 - r)
    PipeBarrier<PIPE_V>();
    Sub(dh, dh, spare, count);  // dn
    ub.Narrow<T>(kDz, h, count);
    PipeBarrier<PIPE_V>();
    Mul(r, r, dh, count);  // dn r
    ub.Narrow<T>(kDn, dh, count);
    PipeBarrier<PIPE_V>();
    Mul(nh, nh, r, count);  // dr
    ub.Narrow<T>(kDnh, r, count);
    PipeBarrier<PIPE_V>();
    ub.Narrow<T>(kDr, nh, count);

    ub.Finish();
    for (uint32_t gate = 0; gate < 3; ++gate) {
        ub.Store(At<T>(job, job.ofInput, step, 3 * hidden)[gate * hidden], 3 * hidden, kDr + gate, tile);
        ub.Store(At<T>(job, job.ofState, step, 3 * hidden)[gate * hidden], 3 * hidden, gate < 2 ? kDr + gate : kDnh,
                 tile);
    }
    ub.Store(At<T>(job, job.before, step, hidden), hidden, kBefore, tile);
    ub.Store(InGm<float>(job.direct), padded, kDirect, tile);
    ub.End();
}

__aicore__ inline void RequestMatmul() {
    SyncAll();
    CrossCoreSetFlag<2, PIPE_MTE3>(kRequest);
    CrossCoreWaitFlag(kReply);
}

// Not every barrier here is needed for a right result. They are where the vendor's kernel has them.
template <typename T>
__aicore__ inline void LeadSteps(const Gradient& job) {
    const Patch patch = PatchOfThisCore(job.batch, job.hidden, job.gatesShare);
    Tiles ub;
    for (uint64_t step = job.steps; step-- > 0;) {
        SyncAll();
        Tiles::Cover(patch, 1, [&](const Tile& tile) { StepBack<T>(ub, job, step, tile); });
        RequestMatmul();
        SyncAll();
        AddUp(ub, patch, job.hidden, job.carry, job.direct, InGm<float>(job.carry), RoundUp(job.hidden, kSide));
    }
    SyncAll();
    AddUp(ub, patch, job.hidden, job.carry, nullptr, InGm<T>(job.dh0), job.hidden);
    for (uint32_t matmul = 0; matmul < 3; ++matmul) {
        RequestMatmul();
    }
    SyncAll();
    if (job.dBiasIh != nullptr) {
        SumRows<T>(ub, job.ofInput, job.steps * job.batch, 3 * job.hidden, job.dBiasIh);
        SyncAll();
        SumRows<T>(ub, job.ofState, job.steps * job.batch, 3 * job.hidden, job.dBiasHh);
    }
    ub.Close();
}

template <typename T>
__global__ __mix__(1, 2) void GradientKernel(Gradient job) {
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
