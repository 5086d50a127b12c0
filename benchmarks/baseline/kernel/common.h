// Integer helpers, the split of work between cores, and the events that guard a ring of buffers.
#pragma once

#include "kernel_operator.h"

namespace baseline {

using namespace AscendC;

constexpr uint32_t kKiB = 1024;
constexpr uint32_t kBlockBytes = 32;

__aicore__ inline uint64_t Least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

__aicore__ inline uint64_t DivideUp(uint64_t a, uint64_t b) {
    return (a + b - 1) / b;
}

__aicore__ inline uint64_t RoundUp(uint64_t a, uint64_t b) {
    return DivideUp(a, b) * b;
}

// The size, in whole units, that cuts `total` into the fewest pieces of at most `limit` and keeps them even.
__aicore__ inline uint32_t EvenPiece(uint64_t total, uint32_t limit, uint32_t unit) {
    return RoundUp(DivideUp(total, DivideUp(total, limit / unit * unit)), unit);
}

template <typename T>
__aicore__ inline GlobalTensor<T> InGm(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

// The most rows and columns of a matrix that one core takes.
struct Share {
    uint64_t rows;
    uint64_t columns;
};

// One core's part of a matrix. It has no rows if the cores before it cover the matrix.
struct Patch {
    uint64_t firstRow;
    uint64_t rows;
    uint32_t firstColumn;
    uint32_t columns;
};

__aicore__ inline Patch PatchOfThisCore(uint64_t rows, uint32_t columns, const Share& share) {
    const uint32_t across = DivideUp(columns, share.columns);
    Patch patch;
    patch.firstRow = Least(GetBlockIdx() / across * share.rows, rows);
    patch.rows = Least(share.rows, rows - patch.firstRow);
    patch.firstColumn = GetBlockIdx() % across * share.columns;
    patch.columns = Least(share.columns, columns - patch.firstColumn);
    return patch;
}

// One pipe fills a slot between BeginFill and EndFill, and another then uses it between BeginUse and EndUse.
template <HardEvent kFilled, HardEvent kFreed, uint32_t kSlots>
class Ring {
public:
    __aicore__ inline uint32_t BeginFill() {
        if (turn_ >= kSlots) {
            WaitFlag<kFreed>(Slot());
        }
        return Slot();
    }

    __aicore__ inline void EndFill() { SetFlag<kFilled>(Slot()); }
    __aicore__ inline void BeginUse() { WaitFlag<kFilled>(Slot()); }

    __aicore__ inline void EndUse() {
        SetFlag<kFreed>(Slot());
        ++turn_;
    }

    // An event that is left set would leak into the next kernel.
    __aicore__ inline void Close() {
        for (uint32_t slot = 0; slot < Least(turn_, kSlots); ++slot) {
            WaitFlag<kFreed>(slot);
        }
    }

private:
    __aicore__ inline uint32_t Slot() const { return turn_ % kSlots; }

    uint64_t turn_ = 0;
};

}  // namespace baseline
