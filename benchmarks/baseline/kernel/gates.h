// One vector core's part of a step: both products and the old state come from GM, and the new state goes back.
#pragma once

#include "common.h"

namespace baseline {

// The tensors of one step, each with a row for every batch row.
template <typename T>
struct Step {
    GlobalTensor<float> projection;
    GlobalTensor<float> product;
    GlobalTensor<T> before;
    GlobalTensor<T> after;
    GlobalTensor<T> y;
    bool fromZero;  // there is neither `product` nor `before`
};

template <typename T>
class Gates {
public:
    // `pitch` is that of the two products.
    __aicore__ inline Gates(const Patch& patch, uint32_t hidden, uint32_t pitch)
        : patch_(patch),
          hidden_(hidden),
          pitch_(pitch),
          width_(RoundUp(patch.columns, kBlockBytes / sizeof(T))),
          tileRows_(patch.rows == 0 ? 0 : EvenPiece(patch.rows, kTile / width_, 1)) {}

    // Leaves a whole tile of each bias in UB. Must be followed by a barrier on all pipes.
    __aicore__ inline void KeepBiases(const GlobalTensor<T>& ofInput, const GlobalTensor<T>& ofState) {
        if (patch_.rows == 0) {
            return;
        }
        biased_ = true;
        for (uint32_t gate = 0; gate < 3; ++gate) {
            const uint32_t offset = gate * hidden_ + patch_.firstColumn;
            Load(Plane<T>(0, 2 * gate), ofInput[offset], 1, hidden_);
            Load(Plane<T>(0, 2 * gate + 1), ofState[offset], 1, hidden_);
        }
        PipeBarrier<PIPE_ALL>();
        LocalTensor<float> wide[6];
        for (uint32_t plane = 0; plane < 6; ++plane) {
            wide[plane] = Widened(Plane<T>(0, plane), Plane(1, plane), width_);
        }
        PipeBarrier<PIPE_V>();
        Add(Bias(0), wide[kInputR], wide[kStateR], width_);
        Add(Bias(1), wide[kInputZ], wide[kStateZ], width_);
        DataCopy(Bias(2), wide[kInputN], width_);
        DataCopy(Bias(3), wide[kStateN], width_);
        for (uint32_t rows = 1; rows < tileRows_; rows *= 2) {
            PipeBarrier<PIPE_V>();
            for (uint32_t bias = 0; bias < 4; ++bias) {
                DataCopy(Bias(bias)[rows * width_], Bias(bias), Least(rows, tileRows_ - rows) * width_);
            }
        }
    }

    __aicore__ inline void Run(const Step<T>& step) {
        for (uint64_t done = 0; done < patch_.rows; done += tileRows_) {
            const uint32_t rows = Least(tileRows_, patch_.rows - done);
            const uint64_t inProducts = (patch_.firstRow + done) * pitch_ + patch_.firstColumn;
            const uint64_t inState = (patch_.firstRow + done) * hidden_ + patch_.firstColumn;

            const uint32_t slot = inputs_.BeginFill();
            for (uint32_t gate = 0; gate < 3; ++gate) {
                Load(Plane(slot, 2 * gate), step.projection[inProducts + gate * hidden_], rows, pitch_);
                if (!step.fromZero) {
                    Load(Plane(slot, 2 * gate + 1), step.product[inProducts + gate * hidden_], rows, pitch_);
                }
            }
            if (!step.fromZero) {
                Load(Plane<T>(slot, kBefore), step.before[inState], rows, hidden_);
            }
            inputs_.EndFill();

            inputs_.BeginUse();
            results_.BeginFill();
            Update(slot, rows * width_, step.fromZero);
            results_.EndFill();
            inputs_.EndUse();

            results_.BeginUse();
            const DataCopyExtParams out(rows, patch_.columns * sizeof(T), 0, (hidden_ - patch_.columns) * sizeof(T), 0);
            DataCopyPad(step.after[inState], Plane<T>(slot, kAfter), out);
            DataCopyPad(step.y[inState], Plane<T>(slot, kAfter), out);
            results_.EndUse();
        }
    }

    __aicore__ inline void Close() {
        inputs_.Close();
        results_.Close();
    }

private:
    // Odd and even planes start in different UB banks, and each binary instruction reads one of each.
    enum : uint32_t { kInputR, kStateR, kInputZ, kStateZ, kInputN, kStateN, kBefore, kAfter, kPlanes };
    static constexpr uint32_t kTile = 2048;  // elements, so that a row of the widest layer fits
    static constexpr uint32_t kTileBytes = kTile * sizeof(float);
    static constexpr uint32_t kBankShift = 256;
    static constexpr bool kIsNarrow = sizeof(T) < sizeof(float);

    template <typename U = float>
    __aicore__ inline LocalTensor<U> Plane(uint32_t slot, uint32_t plane) const {
        return LocalTensor<U>(TPosition::VECCALC, (slot * kPlanes + plane) * (kTileBytes + kBankShift), kTile);
    }

    // In turn those of r, of z and of the input's part of n, which meet even planes, and of the state's part of n.
    __aicore__ inline LocalTensor<float> Bias(uint32_t index) const {
        const uint32_t start = 2 * kPlanes * (kTileBytes + kBankShift) + (index < 3 ? 1 : 2) * kBankShift;
        return LocalTensor<float>(TPosition::VECCALC, start + index * kTileBytes, kTile);
    }

    // Pads each row with zeros to `width_`.
    template <typename U>
    __aicore__ inline void Load(const LocalTensor<U>& dst, const GlobalTensor<U>& src, uint32_t rows, uint32_t pitch) {
        DataCopyPadExtParams<U> pad;
        pad.isPad = true;
        pad.rightPadding = Least(width_ - patch_.columns, kBlockBytes / sizeof(U));
        const DataCopyExtParams in(rows, patch_.columns * sizeof(U), (pitch - patch_.columns) * sizeof(U), 0, 0);
        DataCopyPad(dst, src, in, pad);
    }

    __aicore__ inline LocalTensor<float> Widened(const LocalTensor<T>& values, const LocalTensor<float>& room,
                                                 uint32_t count) {
        if constexpr (kIsNarrow) {
            Cast(room, values, RoundMode::CAST_NONE, count);
            return room;
        } else {
            return values;
        }
    }

    // r and z end up as 1 + exp(-x), to divide by, which saves taking their reciprocals.
    __aicore__ inline void Update(uint32_t slot, uint32_t count, bool fromZero) {
        const LocalTensor<float> r = Plane(slot, kInputR), stateR = Plane(slot, kStateR);
        const LocalTensor<float> z = Plane(slot, kInputZ), stateZ = Plane(slot, kStateZ);
        const LocalTensor<float> inputN = Plane(slot, kInputN), n = Plane(slot, kStateN);
        if (fromZero) {
            Duplicate(stateR, 0.0f, count);
            Duplicate(stateZ, 0.0f, count);
            Duplicate(n, 0.0f, count);
            Duplicate(Plane(slot, kBefore), 0.0f, count);
            PipeBarrier<PIPE_V>();
        }
        if (biased_) {
            Add(r, r, Bias(0), count);
            Add(z, z, Bias(1), count);
            Add(inputN, inputN, Bias(2), count);
            Add(n, n, Bias(3), count);
            PipeBarrier<PIPE_V>();
        }
        Add(r, r, stateR, count);
        Add(z, z, stateZ, count);
        PipeBarrier<PIPE_V>();
        Muls(r, r, -1.0f, count);
        Muls(z, z, -1.0f, count);
        PipeBarrier<PIPE_V>();
        Exp(r, r, count);
        Exp(z, z, count);
        PipeBarrier<PIPE_V>();
        Adds(r, r, 1.0f, count);
        Adds(z, z, 1.0f, count);
        PipeBarrier<PIPE_V>();
        Div(n, n, r, count);
        PipeBarrier<PIPE_V>();
        Add(r, inputN, n, count);
        PipeBarrier<PIPE_V>();
        Tanh(n, r, inputN, count);

        const LocalTensor<float> before = Widened(Plane<T>(slot, kBefore), r, count);
        PipeBarrier<PIPE_V>();
        Sub(stateR, before, n, count);
        PipeBarrier<PIPE_V>();
        Div(r, stateR, z, count);
        PipeBarrier<PIPE_V>();
        Add(kIsNarrow ? r : Plane(slot, kAfter), r, n, count);
        if constexpr (kIsNarrow) {
            PipeBarrier<PIPE_V>();
            Cast(Plane<T>(slot, kAfter), r, RoundMode::CAST_RINT, count);
        }
    }

    // Overwrites `x`, which is free again on return. `dst` is ready after a barrier.
    __aicore__ inline void Tanh(const LocalTensor<float>& dst, const LocalTensor<float>& x,
                                const LocalTensor<float>& spare, uint32_t count) {
        Muls(x, x, 2.0f, count);
        PipeBarrier<PIPE_V>();
        Mins(x, x, 40.0f, count);  // or the quotient would be inf / inf
        PipeBarrier<PIPE_V>();
        Exp(x, x, count);
        PipeBarrier<PIPE_V>();
        Adds(dst, x, -1.0f, count);
        Adds(spare, x, 1.0f, count);
        PipeBarrier<PIPE_V>();
        Div(dst, dst, spare, count);
    }

    const Patch patch_;
    const uint32_t hidden_;
    const uint32_t pitch_;
    const uint32_t width_;  // of a row in UB
    const uint32_t tileRows_;
    bool biased_ = false;
    Ring<HardEvent::MTE2_V, HardEvent::V_MTE2, 2> inputs_;
    Ring<HardEvent::V_MTE3, HardEvent::MTE3_V, 2> results_;
};

}  // namespace baseline
