// Random inputs and weights.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "reference.h"

// Values in (-limit, limit) that the format holds exactly.
inline Values Random(int64_t count, double limit, Format format = kElement) {
    static std::mt19937 engine;
    std::uniform_real_distribution<double> uniform(-limit, limit);
    Values values(count);
    std::generate(values.begin(), values.end(), [&] { return uniform(engine); });
    return Decode(Encode(values, format), format);
}

// All but the sublayers.
inline Inputs RandomInputs(int64_t steps, int64_t batch) {
    Inputs inputs;
    for (int64_t step = 0; step < steps; ++step) {
        inputs.batchSizes.push_back(kPacked ? batch - step * batch / steps : batch);
    }
    inputs.x = Random(std::accumulate(inputs.batchSizes.begin(), inputs.batchSizes.end(), int64_t{0}) * kInput, 1);
    inputs.h0 = Random(kSublayers * batch * kHidden, 1, kState);
    inputs.MakePlain();
    for (int64_t row = 0; kLengths && row < batch; ++row) {
        inputs.lengths[row] = (row + 1) * (steps / 2 + 1) % (steps + 1);  // in no order, and some may be 0
    }
    for (size_t token = 0; token < inputs.reset.size(); ++token) {
        inputs.reset[token] = kReset && Random(1, 1)[0] > 0.5;
        inputs.attention[token] = kAttention ? std::fabs(Random(1, 1)[0]) : inputs.attention[token];
    }
    return inputs;
}

inline Sublayers RandomSublayers() {
    Sublayers sublayers;
    const double limit = 1 / std::sqrt(kHidden), biasLimit = kBias ? limit : 0;
    for (int64_t sublayer = 0; sublayer < kSublayers; ++sublayer) {
        const int64_t width = InputWidth(sublayer);
        sublayers[sublayer] = {Random(3 * kHidden * width, 1 / std::sqrt(width)), Random(3 * kHidden * kHidden, limit),
                               Random(3 * kHidden, biasLimit), Random(3 * kHidden, biasLimit)};
    }
    return sublayers;
}
