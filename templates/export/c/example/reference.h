// A plain GRU in double precision, with PyTorch's layouts.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "numbers.h"
#include "recurrence.h"
#include "sizes.h"

struct Sublayer {
    Values weightIh, weightHh, biasIh, biasHh;  // rows in the order r, z, n
};

using Sublayers = std::array<Sublayer, kSublayers>;

constexpr int64_t InputWidth(int64_t sublayer) {
    return sublayer < kDirections ? kInput : kDirections * kHidden;
}

struct Inputs {
    std::vector<int64_t> batchSizes;  // rows at each step; they fall only in packed input
    Values x, h0;
    Sublayers sublayers;
    std::vector<int64_t> lengths;  // by row
    Bytes reset;  // by token, like x
    Values attention;  // by token, like x

    // The values with which the last three change nothing.
    void MakePlain() {
        lengths.assign(batchSizes[0], batchSizes.size());
        reset.assign(x.size() / kInput, 0);
        attention.assign(x.size() / kInput, kAttentionScalesOld ? 0 : 1);
    }
};

struct Outputs {
    Values y, hn;
    std::array<Values, 4> gates;  // r, z, n and n_h, each [sublayers][tokens][hidden] and time-major
};

inline Values Affine(const Values& weight, const Values& bias, const double* vector) {
    const size_t width = weight.size() / bias.size();
    Values sums = bias;
    for (size_t row = 0; row < sums.size(); ++row) {
        for (size_t column = 0; column < width; ++column) {
            sums[row] += weight[row * width + column] * vector[column];
        }
    }
    return sums;
}

// Advances one row's state, and leaves its gates at `gateOffset`.
inline void Step(const Sublayer& sublayer, const double* x, double attention, double* h, Outputs& outputs,
                 int64_t gateOffset) {
    const Values fromX = Affine(sublayer.weightIh, sublayer.biasIh, x);
    const Values fromH = Affine(sublayer.weightHh, sublayer.biasHh, h);
    Values resetState(kHidden);
    for (int64_t unit = 0; unit < kHidden; ++unit) {
        resetState[unit] = Gate(fromX[unit] + fromH[unit]) * h[unit];
    }
    const Values forN = kResetAfter ? fromH : Affine(sublayer.weightHh, sublayer.biasHh, resetState.data());
    for (int64_t unit = 0; unit < kHidden; ++unit) {
        const double r = Gate(fromX[unit] + fromH[unit]);
        const double z = Gate(fromX[kHidden + unit] + fromH[kHidden + unit]);
        const double nh = forN[2 * kHidden + unit];
        const double n = Candidate(fromX[2 * kHidden + unit] + (kResetAfter ? r * nh : nh));
        h[unit] += (kAttentionScalesOld ? 1 - (1 - attention) * z : attention * (1 - z)) * (n - h[unit]);
        const double gates[] = {r, z, n, nh};
        for (size_t gate = 0; gate < outputs.gates.size(); ++gate) {
            outputs.gates[gate][gateOffset + unit] = gates[gate];
        }
    }
}

inline Outputs Reference(const Inputs& inputs) {
    const int64_t steps = inputs.batchSizes.size(), batch = inputs.batchSizes[0], tokens = inputs.x.size() / kInput;
    Outputs outputs{inputs.x, inputs.h0, {}};
    outputs.gates.fill(Values(kSublayers * tokens * kHidden));
    std::vector<int64_t> firstToken{0};
    for (const int64_t rows : inputs.batchSizes) {
        firstToken.push_back(firstToken.back() + rows);
    }

    for (int64_t layer = 0; layer < kLayers; ++layer) {
        const Values below = std::exchange(outputs.y, Values(tokens * kDirections * kHidden));
        const int64_t width = below.size() / tokens;
        for (int64_t direction = 0; direction < kDirections; ++direction) {
            const int64_t sublayer = layer * kDirections + direction;
            for (int64_t done = 0; done < steps; ++done) {
                const int64_t step = direction == 1 || kFirstCellReversed ? steps - 1 - done : done;
                for (int64_t row = 0; row < inputs.batchSizes[step]; ++row) {
                    if (step >= inputs.lengths[row]) {
                        continue;  // y stays zero
                    }
                    const int64_t timeMajor = firstToken[step] + row;
                    const int64_t token = kBatchFirst ? row * steps + step : timeMajor;
                    double* h = &outputs.hn[(sublayer * batch + row) * kHidden];
                    if (inputs.reset[token]) {
                        std::fill_n(h, kHidden, 0.0);
                    }
                    Step(inputs.sublayers[sublayer], &below[token * width], inputs.attention[token], h, outputs,
                         (sublayer * tokens + timeMajor) * kHidden);
                    std::memcpy(&outputs.y[(token * kDirections + direction) * kHidden], h, kHidden * sizeof(double));
                }
            }
        }
    }
    return outputs;
}
