// What someone who edits a kernel reaches for.
#include "harness.h"

// p: the case.
KERNEL(prints, kVector) {
    const uint32_t shape[] = {2, 3};
    switch (a.p[0]) {
        case 0:
            return AscendC::printf("%d %u %x %f %f %s %ld 100%%\n", -3, 7u, 255, 1.5f, half(0.25f), "ok",
                                   GetBlockIdx());
        case 1:
            DataCopy(Ub(), Gm(a.input), 8);
            DumpTensor(Ub(), 5, 10);
            return Duplicate(Ub(), 0.0f, 8);
        case 2:
            return DumpTensor(Gm<int32_t>(a.input), 6, 4, ShapeInfo(2, shape));
        case 3:
            return AscendC::printf("%.2f\n", 1.0f);
        case 4:
            return AscendC::printf("%f\n", 1);
        case 5:
            return AscendC::printf("%d %d\n", 1);
        default:
            return DumpTensor(Ub(), 0, 8000);
    }
}

// p: the case.
KERNEL(activations, kVector) {
    const auto scratch = At<uint8_t>(TPosition::VECCALC, a.p[0] == 2 ? 1024 : 2048, a.p[0] == 3 ? 64 : 256);
    Duplicate(Ub(), 1.0f, 64);
    PipeBarrier<PIPE_V>();
    a.p[0] == 0 ? Sigmoid(Ub(1024), Ub(), 64) : Tanh(Ub(a.p[0] == 1 ? 0 : 1024), Ub(), scratch, 64);
}
