// The kept mask, integers, single bytes and atomic adds.
#include "harness.h"

namespace {

template <typename Body>
void OnARepeat(const Arguments& a, const Body& body) {
    DataCopy(Ub(), Gm(a.input), 128);
    DRAIN();
    body();
    DRAIN();
    DataCopy(Gm(a.output), Ub(), 64);
}

}  // namespace

// p: what follows an instruction with 3 lanes: nothing, ResetMask or a count form.
KERNEL(kept_mask, kVector) {
    OnARepeat(a, [&] {
        Duplicate(Ub(1024), 0.0f, 3, 1, 1, 8);
        if (a.p[0] == 1) {
            ResetMask();
        } else if (a.p[0] == 2) {
            Duplicate(Ub(2048), 0.0f, 5);
        }
        Abs<float, false>(Ub(), Ub(), MASK_PLACEHOLDER, 1, {});
    });
}

KERNEL(and_bits, kVector) {
    OnARepeat(a, [&] { And(Ub<uint16_t>(), Ub<uint16_t>(), Ub<uint16_t>(256), 128, 1, {}); });
}

KERNEL(or_bits, kVector) {
    OnARepeat(a, [&] { Or(Ub<uint16_t>(), Ub<uint16_t>(), Ub<uint16_t>(256), 128, 1, {}); });
}

// p: the repeats.
KERNEL(sum_blocks, kVector) {
    OnARepeat(a, [&] { BlockReduceSum(Ub(), Ub(256), a.p[0], 64, 1, 1, 8); });
}

// p: what is added, and the two bounds.
KERNEL(add_and_clamp_integers, kVector) {
    OnARepeat(a, [&] {
        Adds(Ub<int32_t>(), Ub<int32_t>(), a.p[0], 64);
        DRAIN();
        Maxs(Ub<int32_t>(), Ub<int32_t>(), a.p[1], 64);
        DRAIN();
        Mins(Ub<int32_t>(), Ub<int32_t>(), a.p[2], 64);
    });
}

// Every third byte, from the second on.
KERNEL(bytes_to_blocks, kVector) {
    DataCopyPad(Ub<uint8_t>(), Gm<uint8_t>(a.input)[1], DataCopyExtParams(8, 1, 2, 0, 0), {});
    DRAIN();
    DataCopy(Gm(a.output), Ub(), 64);
}

// Stores one product of ones, then adds it twice. p: whether the first is an add too, and whether adds stay on.
KERNEL(atomic_fixpipes, kCube) {
    SetHF32Mode(false);
    DataCopy(At<float>(TPosition::A1), Gm(a.input), 128);
    DRAIN();
    LoadData(At<float>(TPosition::A2), At<float>(TPosition::A1), LoadData2DParams(0, 1, 1, 0, 0, false, 0));
    LoadData(At<float>(TPosition::B2), At<float>(TPosition::A1), LoadData2DParams(0, 1, 1, 0, 0, false, 0));
    DRAIN();
    Mmad(At<float>(TPosition::CO1), At<float>(TPosition::A2), At<float>(TPosition::B2),
         MmadParams(16, 16, 8, 0, false, true));
    DRAIN();
    for (int32_t store = 0; store < 3; ++store) {
        if (store > 0 || a.p[0]) {
            SetAtomicAdd<float>();
        }
        Fixpipe(Gm(a.output), At<float>(TPosition::CO1), FixpipeParamsV220(16, 16, 16, 16, false));
    }
    if (!a.p[1]) {
        SetAtomicNone();
    }
}
