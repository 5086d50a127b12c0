// A vector core's way through a matrix: tiles come from GM into planes of UB, and results go back.
#pragma once

#include "common.h"

namespace baseline {

// Some rows and columns of a matrix.
struct Tile {
    uint64_t row;
    uint32_t rows;
    uint32_t column;
    uint32_t columns;

    __aicore__ inline uint32_t Width() const { return RoundUp(columns, 16); }  // of a row in UB, for any dtype
    __aicore__ inline uint32_t Count() const { return rows * Width(); }
};

// Two slots of planes. For each tile: Begin, loads, Compute, vector work, Finish, stores, End.
class Tiles {
public:
    static constexpr uint32_t kElements = 1024;  // of a plane
    static constexpr uint32_t kPlanes = 20;  // of a slot

    // Calls `work` for each tile of a patch, with at most `planes` planes of elements in a tile.
    template <typename Work>
    __aicore__ inline static void Cover(const Patch& patch, uint32_t planes, const Work& work) {
        const uint32_t width = EvenPiece(patch.columns, planes * kElements, 16);
        const uint32_t height = patch.rows == 0 ? 0 : EvenPiece(patch.rows, planes * kElements / width, 1);
        for (uint64_t row = 0; row < patch.rows; row += height) {
            for (uint32_t column = 0; column < patch.columns; column += width) {
                work(Tile{patch.firstRow + row, static_cast<uint32_t>(Least(height, patch.rows - row)),
                          patch.firstColumn + column, static_cast<uint32_t>(Least(width, patch.columns - column))});
            }
        }
    }

    // Padding is computed on, so it must not be what an earlier kernel left behind.
    __aicore__ inline Tiles() {
        Duplicate(Plane(0), 0.0f, 2 * kPlanes * kPlaneBytes / sizeof(float));
        PipeBarrier<PIPE_ALL>();
    }

    __aicore__ inline void Begin() { slot_ = inputs_.BeginFill(); }

    __aicore__ inline void Compute() {
        inputs_.EndFill();
        inputs_.BeginUse();
        results_.BeginFill();
    }

    __aicore__ inline void Finish() {
        results_.EndFill();
        inputs_.EndUse();
        results_.BeginUse();
    }

    __aicore__ inline void End() { results_.EndUse(); }

    __aicore__ inline void Close() {
        inputs_.Close();
        results_.Close();
    }

    // Odd and even planes start in different UB banks. A larger tile runs on into the planes that follow.
    template <typename U = float>
    __aicore__ inline LocalTensor<U> Plane(uint32_t plane) const {
        const uint32_t first = slot_ * kPlanes + plane;
        return LocalTensor<U>(TPosition::VECCALC, first * kPlaneBytes, (2 * kPlanes - first) * kPlaneBytes / sizeof(U));
    }

    template <typename U>
    __aicore__ inline void Load(uint32_t plane, const GlobalTensor<U>& matrix, uint32_t pitch, const Tile& tile) const {
        const uint32_t bytes = tile.columns * sizeof(U);
        DataCopyPad(Plane<U>(plane), matrix[tile.row * pitch + tile.column],
                    DataCopyExtParams(tile.rows, bytes, pitch * sizeof(U) - bytes, Gap<U>(tile), 0),
                    DataCopyPadExtParams<U>());
    }

    template <typename U>
    __aicore__ inline void Store(const GlobalTensor<U>& matrix, uint32_t pitch, uint32_t plane,
                                 const Tile& tile) const {
        const uint32_t bytes = tile.columns * sizeof(U);
        DataCopyPad(matrix[tile.row * pitch + tile.column], Plane<U>(plane),
                    DataCopyExtParams(tile.rows, bytes, Gap<U>(tile), pitch * sizeof(U) - bytes, 0));
    }

    // A plane of U as fp32: itself, or `room`.
    template <typename U>
    __aicore__ inline LocalTensor<float> Widened(uint32_t plane, uint32_t room, uint32_t count) const {
        if constexpr (sizeof(U) < sizeof(float)) {
            Cast(Plane(room), Plane<U>(plane), RoundMode::CAST_NONE, count);
            return Plane(room);
        } else {
            return Plane(plane);
        }
    }

    template <typename U>
    __aicore__ inline void Narrow(uint32_t plane, const LocalTensor<float>& values, uint32_t count) const {
        if constexpr (sizeof(U) < sizeof(float)) {
            Cast(Plane<U>(plane), values, RoundMode::CAST_RINT, count);
        } else {
            Muls(Plane(plane), values, 1.0f, count);
        }
    }

private:
    static constexpr uint32_t kPlaneBytes = kElements * sizeof(float) + 256;

    template <typename U>
    __aicore__ inline static uint32_t Gap(const Tile& tile) {
        return (tile.Width() - tile.columns) * sizeof(U) / kBlockBytes;
    }

    uint32_t slot_ = 0;
    Ring<HardEvent::MTE2_V, HardEvent::V_MTE2, 2> inputs_;
    Ring<HardEvent::V_MTE3, HardEvent::MTE3_V, 2> results_;
};

}  // namespace baseline
