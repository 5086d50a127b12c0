// Forms that no vendor example covers, and rules that only the vendor's pages or implementation state.
#include "harness.h"

namespace conformance {

constexpr uint16_t kSide = 16;

// Leaves a 16 x 16 input times its transpose in L0C.
template <typename T>
void MultiplyByTranspose(const Arguments& a) {
    const LocalTensor<T> l1 = At<T>(TPosition::A1);
    const LoadData2DParams whole(0, sizeof(T) / 2, 1, 0, 0, false, 0);
    DataCopy(l1, Gm<T>(a.input), Nd2NzParams(1, kSide, kSide, 0, kSide, kSide, 1, 0));
    HANDOFF(MTE2_MTE1);
    LoadData(At<T>(TPosition::A2), l1, whole);
    LoadData(At<T>(TPosition::B2), l1, whole);
    HANDOFF(MTE1_M);
    Mmad(At<float>(TPosition::CO1), At<T>(TPosition::A2), At<T>(TPosition::B2),
         MmadParams(kSide, kSide, kSide, 0, false, true));
    HANDOFF(M_FIX);
}

FixpipeParamsV220 OneFractal(bool relu = false) {
    return FixpipeParamsV220(kSide, kSide, kSide, kSide, relu);
}

// Multiplies the 16 x 32 halves at the start of L1 by an identity, which is the input's first 32 x 32 halves.
void ShowL1(const Arguments& a) {
    const LocalTensor<half> identity = At<half>(TPosition::B1, 32 << 10);
    DataCopy(identity, Gm<half>(a.input), Nd2NzParams(1, 32, 32, 0, 32, 32, 1, 0));
    HANDOFF(MTE2_MTE1);
    LoadData(At<half>(TPosition::A2), At<half>(TPosition::A1), LoadData2DParams(0, 2, 1, 0, 0, false, 0));
    LoadData(At<half>(TPosition::B2), identity, LoadData2DParams(0, 4, 1, 0, 0, false, 0));
    HANDOFF(MTE1_M);
    Mmad(At<float>(TPosition::CO1), At<half>(TPosition::A2), At<half>(TPosition::B2),
         MmadParams(kSide, 32, 32, 0, false, true));
    HANDOFF(M_FIX);
    Fixpipe(Gm(a.output), At<float>(TPosition::CO1), FixpipeParamsV220(32, kSide, kSide, 32, false));
}

GlobalTensor<half> PastTheIdentity(const Arguments& a) {
    return Gm<half>(a.input)[32 * 32];
}

void SetL1ToMinusOne() {
    Fill(At<half>(TPosition::A1), InitConstValueParams<half>(1, 2 * kSide, 0, -1.0f));
    PipeBarrier<PIPE_MTE2>();
}

}  // namespace conformance

// p: the first row, the rows, the pattern.
KERNEL(fill_rows_of_l1, kCube) {
    conformance::SetL1ToMinusOne();
    Fill(At<uint32_t>(TPosition::A1)[a.p[0] * 8], InitConstValueParams<uint32_t>(2, a.p[1], 16 - a.p[1], a.p[2]));
    conformance::ShowL1(a);
}

// p: dstNzC0Stride. Eight rows of 23, 40 apart, go to the odd rows.
KERNEL(interleave_rows_in_l1, kCube) {
    conformance::SetL1ToMinusOne();
    DataCopy(At<half>(TPosition::A1)[16], conformance::PastTheIdentity(a), Nd2NzParams(1, 8, 23, 0, 40, a.p[0], 2, 0));
    conformance::ShowL1(a);
}

KERNEL(copy_to_l1_with_gaps, kCube) {
    conformance::SetL1ToMinusOne();
    DataCopy(At<half>(TPosition::A1), conformance::PastTheIdentity(a), DataCopyParams(2, 3, 1, 13));
    conformance::ShowL1(a);
}

// p: whether the store waits for the load.
KERNEL(copy_through_l1, kCube) {
    DataCopy(At<half>(TPosition::A1), Gm<half>(a.input), 320);
    if (a.p[0]) {
        HANDOFF(MTE2_MTE3);
    }
    DataCopy(Gm<half>(a.output), At<half>(TPosition::A1), 320);
}

KERNEL(fixpipe_over_fixpipe, kCube) {
    conformance::MultiplyByTranspose<half>(a);
    Fixpipe(Gm(a.output), At<float>(TPosition::CO1), conformance::OneFractal());
    Fixpipe(Gm(a.output), At<float>(TPosition::CO1), conformance::OneFractal(true));
}

// p: whether to write NZ, floats past a 32-byte boundary.
KERNEL(fixpipe_off_a_block, kCube) {
    conformance::MultiplyByTranspose<half>(a);
    const GlobalTensor<float> dst = Gm(a.workspace)[a.p[1]];
    a.p[0] ? Fixpipe<float, float, CFG_NZ>(dst, At<float>(TPosition::CO1), conformance::OneFractal())
           : Fixpipe(dst, At<float>(TPosition::CO1), conformance::OneFractal());
}

// p: srcNdStride, dstNdStride.
KERNEL(fixpipe_of_two_matrices, kCube) {
    conformance::MultiplyByTranspose<half>(a);
    FixpipeParamsV220 params = conformance::OneFractal();
    params.ndNum = 2;
    params.srcNdStride = a.p[0];
    params.dstNdStride = a.p[1];
    Fixpipe(Gm(a.workspace), At<float>(TPosition::CO1), params);
}

// p: whether to put back the register as it was before HF32 was turned off.
KERNEL(hf32_through_the_control_register, kCube) {
    const uint64_t before = get_ctrl();
    SetHF32Mode(false);
    if (a.p[0]) {
        set_ctrl(before);
    }
    conformance::MultiplyByTranspose<float>(a);
    Fixpipe(Gm(a.output), At<float>(TPosition::CO1), conformance::OneFractal());
}

// p: whether core 1 uses another pipe.
KERNEL(one_flag_from_two_cores, kMixVector) {
    a.p[0] && GetBlockIdx() == 1 ? CrossCoreSetFlag<0, PIPE_V>(0) : CrossCoreSetFlag<0, PIPE_MTE3>(0);
    CrossCoreWaitFlag(0);
}
