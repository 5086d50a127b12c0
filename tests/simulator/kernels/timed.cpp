// Kernels whose modelled time can be worked out by hand. They are timed without arithmetic or hazard checks.
#include "harness.h"

// p: passes, Exps in each, their repeats, whether each waits for the one before.
KERNEL(exp_loop, kVector) {
    for (int32_t i = 0; i < a.p[0] * a.p[1]; ++i) {
        Exp(Ub(), Ub(), 64, a.p[2], {});
        if (a.p[3]) {
            PipeBarrier<PIPE_V>();
        }
    }
}

// p: the second source's address, the first one's block stride.
KERNEL(add_in_banks, kVector) {
    Add(Ub(128 << 10), Ub(), Ub(a.p[0]), 64, 64, BinaryRepeatParams(1, a.p[1], 1, 8, 8, 8));
}

// p: whether the Exp waits for the load.
KERNEL(load_beside_exp, kVector) {
    DataCopy(Ub(), Gm(a.input), 4096);
    if (a.p[0]) {
        HANDOFF(MTE2_V);
    }
    Exp(Ub(32 << 10), Ub(32 << 10), 64, 128, {});
}

// p: loads of 32 KiB, floats between them, floats between cores.
KERNEL(loads, kVector) {
    for (int64_t i = 0; i < a.p[0]; ++i) {
        DataCopy(Ub(), Gm(a.input)[i * a.p[1] + GetBlockIdx() * a.p[2]], 8192);
    }
}

// p: rounds.
KERNEL(ping_pong, kMix) {
    for (int32_t round = 0; round < a.p[0]; ++round) {
        if ASCEND_IS_AIC {
            CrossCoreSetFlag<2, PIPE_FIX>(0);
            CrossCoreWaitFlag(1);
        } else {
            CrossCoreWaitFlag(0);
            CrossCoreSetFlag<2, PIPE_MTE3>(1);
        }
    }
}

// p: whether a Fixpipe comes before the flag.
KERNEL(flag_after_fixpipe, kMix) {
    if ASCEND_IS_AIC {
        if (a.p[0]) {
            Fixpipe(Gm(a.workspace), At<float>(TPosition::CO1), FixpipeParamsV220(16, 16, 16, 16, false));
        }
        CrossCoreSetFlag<2, PIPE_FIX>(0);
    } else {
        CrossCoreWaitFlag(0);
    }
}

// p: whether HF32 is on.
KERNEL(float_mmad, kCube) {
    SetHF32Mode(a.p[0]);
    Mmad(At<float>(TPosition::CO1), At<float>(TPosition::A2), At<float>(TPosition::B2),
         MmadParams(64, 64, 128, 0, false, true));
}

// p: Mmads, and the depth of each.
KERNEL(half_mmads, kCube) {
    for (int32_t i = 0; i < a.p[0]; ++i) {
        Mmad(At<float>(TPosition::CO1), At<half>(TPosition::A2), At<half>(TPosition::B2),
             MmadParams(64, 64, a.p[1], 0, false, true));
    }
}

// p: copies of 128 rows that touch, and the elements of a row.
KERNEL(dense_nd2nz, kCube) {
    for (int32_t i = 0; i < a.p[0]; ++i) {
        DataCopy(At<half>(TPosition::A1, 0, 128 << 10), Gm<half>(a.input),
                 Nd2NzParams(1, 128, a.p[1], 0, a.p[1], 128, 1, 0));
    }
}

// p: copies of 128 rows, the bytes of a row, the gap between rows.
KERNEL(row_loads, kVector) {
    for (int32_t i = 0; i < a.p[0]; ++i) {
        DataCopyPad(At<half>(TPosition::VECCALC, 0, 128 << 10), Gm<half>(a.input),
                    DataCopyExtParams(128, a.p[1], a.p[2], 0, 0), {});
    }
}

// Each core stores 32 bytes. p: floats between cores.
KERNEL(short_stores, kVector) {
    DataCopy(Gm(a.workspace)[GetBlockIdx() * a.p[0]], Ub(), 8);
}

// p: instructions, and whether each sets the mask.
KERNEL(mask_setting, kVector) {
    for (int32_t i = 0; i < a.p[0]; ++i) {
        a.p[1] ? Exp(Ub(), Ub(), 64, 1, {}) : Exp<float, false>(Ub(), Ub(), MASK_PLACEHOLDER, 1, {});
    }
}

__aicore__ inline void WorkOutAddresses(int32_t passes, bool isFat) {
    for (int32_t i = 0; i < passes; ++i) {
        int32_t address = 0;
        if (isFat) {
            address = i / passes * 512 + i / passes;
        }
        LoadData(At<half>(TPosition::A2, address), At<half>(TPosition::A1), LoadData2DParams(0, 1, 1, 0, 0, false, 0));
    }
}

// p: passes, and whether each works its address out with four operators.
KERNEL(address_arithmetic, kCube) {
    WorkOutAddresses(a.p[0], a.p[1]);
}
