// The values that vector instructions compute. Every operation rounds once, so a multiply-add rounds twice.
#include <cmath>

#include "convert.h"
#include "vector.h"

namespace ascend_sim {
namespace {

constexpr uint32_t kChunk = 512;

uint8_t* RepeatStart(uint8_t* ub, const VectorOperand& operand, uint64_t repeat) {
    return ub + operand.tensor.address + repeat * operand.repeatStride * kBlockBytes;
}

void Gather(float* values, uint8_t* ub, const VectorOperand& operand, uint32_t repeat, LaneRun run) {
    const uint8_t* const start = RepeatStart(ub, operand, repeat);
    const DataType type = operand.tensor.type;
    ForEachPiece(operand, run, [&](uint64_t inRun, uint64_t offset, uint64_t bytes, Step step) {
        for (uint64_t piece = 0; piece < step.count; ++piece) {
            const uint8_t* const from = start + offset + piece * step.stride;
            if (type != DataType::kFloat) {
                Widen(values + (inRun + piece * bytes) / sizeof(half), from, type, bytes / sizeof(half));
            } else if (float* const to = values + (inRun + piece * bytes) / sizeof(float); bytes == kBlockBytes) {
                std::memcpy(to, from, kBlockBytes);  // a constant size is copied inline
            } else {
                std::memcpy(to, from, bytes);
            }
        }
    });
}

void Scatter(uint8_t* ub, const float* values, const VectorCall& call, uint32_t repeat, LaneRun run, bool saturate) {
    uint8_t* const start = RepeatStart(ub, call.dst, repeat);
    const DataType type = call.dst.tensor.type;
    const uint32_t shift = type == DataType::kFloat ? 2 : 1;
    ForEachPiece(call.dst, run, [&](uint64_t inRun, uint64_t offset, uint64_t bytes, Step step) {
        for (uint64_t piece = 0; piece < step.count; ++piece) {
            Narrow(start + offset + piece * step.stride, values + ((inRun + piece * bytes) >> shift), type,
                   bytes >> shift, saturate, call.rounding);
        }
    });
}

void RoundToHalf(float* values, uint32_t count, bool saturate) {
    uint16_t bits[kChunk];
    Narrow(bits, values, DataType::kHalf, count, saturate);
    Widen(values, bits, DataType::kHalf, count);
}

// Both let a NaN through from either side.
float Larger(float a, float b) {
    return a > b || a != a ? a : b;
}

float Smaller(float a, float b) {
    return a < b || a != a ? a : b;
}

// The vendor says only that these results miss 1e-3 in fp16 and 1e-4 in fp32. Nine bits miss both.
float Approximate(float value) {
    return std::isfinite(value) ? BitCast<float>((BitCast<uint32_t>(value) + 0x4000) & ~0x7fffu) : value;
}

// Leaves the result in `a`. A multiply-add gets only its product.
void Apply(const VectorCall& call, float* __restrict a, const float* __restrict b, uint32_t count) {
    const auto each = [&](const auto& function) {
        for (uint32_t i = 0; i < count; ++i) {
            a[i] = function(a[i], b[i]);
        }
    };
    switch (call.op) {
        case VectorOp::kAdd:
        case VectorOp::kAdds:
            return each([](float x, float y) { return x + y; });
        case VectorOp::kSub:
            return each([](float x, float y) { return x - y; });
        case VectorOp::kDiv:
            return each([](float x, float y) { return x / y; });
        case VectorOp::kMax:
        case VectorOp::kMaxs:
            return each([](float x, float y) { return Larger(x, y); });
        case VectorOp::kMin:
        case VectorOp::kMins:
            return each([](float x, float y) { return Smaller(x, y); });
        case VectorOp::kExp:
            return each([](float x, float) { return std::exp(x); });
        case VectorOp::kAbs:
            return each([](float x, float) { return std::fabs(x); });
        case VectorOp::kRelu:
            return each([](float x, float) { return Larger(x, 0); });
        case VectorOp::kAddRelu:
            return each([](float x, float y) { return Larger(x + y, 0); });
        case VectorOp::kSubRelu:
            return each([](float x, float y) { return Larger(x - y, 0); });
        case VectorOp::kLeakyRelu:
            return each([](float x, float y) { return std::signbit(x) ? x * y : x; });
        case VectorOp::kLn:
            return each([](float x, float) { return std::log(x); });
        case VectorOp::kSqrt:
            return each([](float x, float) { return std::sqrt(x); });
        case VectorOp::kRsqrt:
            return each([](float x, float) { return Approximate(1 / std::sqrt(x)); });
        case VectorOp::kReciprocal:
            return each([](float x, float) { return Approximate(1 / x); });
        case VectorOp::kCast:
            // The vendor's table keeps -0 only on the way to bf16.
            if (call.dst.tensor.type != DataType::kBfloat) {
                each([](float x, float) { return x == 0 ? 0.0f : x; });
            }
            if (call.dst.tensor.type == call.src0.tensor.type) {
                each([&](float x, float) { return RoundToInteger(x, call.rounding); });
            }
            return;
        default:
            return each([](float x, float y) { return x * y; });
    }
}

void ComputeElementwise(uint8_t* ub, const VectorCall& call, const Lanes& lanes, bool saturate) {
    const VectorOpFacts& facts = FactsOf(call.op);
    float a[kChunk], b[kChunk], old[kChunk];
    if (facts.sources == 1) {
        float scalar;
        Widen(&scalar, &call.scalarBits, call.src0.tensor.type, 1);
        std::fill(b, b + kChunk, scalar);
    }
    const bool scalesDst = call.op == VectorOp::kFusedMulAdd;
    const VectorOperand &factor = scalesDst ? call.dst : call.src1, &addend = scalesDst ? call.src1 : call.dst;
    const auto compute = [&](uint32_t repeat, LaneRun run) {
        Gather(a, ub, call.src0, repeat, run);
        if (facts.sources == 2) {
            Gather(b, ub, factor, repeat, run);
        }
        Apply(call, a, b, run.count);
        if (facts.readsDst) {
            if (call.dst.tensor.type == DataType::kHalf) {
                RoundToHalf(a, run.count, saturate);
            }
            Gather(old, ub, addend, repeat, run);
            for (uint32_t i = 0; i < run.count; ++i) {
                a[i] += old[i];
            }
        }
        Scatter(ub, a, call, repeat, run, saturate);
    };

    // Repeats that follow one another without a gap are done as one.
    const auto isDense = [&](const VectorOperand& operand) {
        return operand.blockStride == 1 &&
               operand.repeatStride * kBlockBytes == lanes.begin()->count * SizeOf(operand.tensor.type);
    };
    const bool dense = call.mask.form == Mask::kLanes && isDense(call.dst) && isDense(call.src0) &&
                       (facts.sources < 2 || isDense(call.src1));
    for (int32_t repeat = 0; repeat < (dense ? 1 : call.repeats); ++repeat) {
        for (const LaneRun& run : lanes) {
            const uint32_t count = dense ? run.count * call.repeats : run.count;
            for (uint32_t done = 0; done < count; done += kChunk) {
                compute(repeat, {run.first + done, std::min(kChunk, count - done)});
            }
        }
    }
}

// Calls result(a, b) for each lane of integers, with the scalar for b if there is one source.
template <typename T, typename Result>
void ComputeIntegers(uint8_t* ub, const VectorCall& call, const Lanes& lanes, const Result& result) {
    const bool binary = FactsOf(call.op).sources == 2;
    for (int32_t repeat = 0; repeat < call.repeats; ++repeat) {
        const auto at = [&](const VectorOperand& operand, uint32_t lane) {
            const uint64_t byte = lane * sizeof(T);
            return RepeatStart(ub, operand, repeat) + byte / kBlockBytes * kBlockBytes * operand.blockStride +
                   byte % kBlockBytes;
        };
        for (const LaneRun& run : lanes) {
            for (uint32_t lane = run.first; lane < run.first + run.count; ++lane) {
                T a, b;
                std::memcpy(&a, at(call.src0, lane), sizeof(T));
                std::memcpy(&b, binary ? static_cast<const void*>(at(call.src1, lane)) : &call.scalarBits, sizeof(T));
                const T value = result(a, b);
                std::memcpy(at(call.dst, lane), &value, sizeof(T));
            }
        }
    }
}

int32_t ApplyToIntegers(VectorOp op, int32_t a, int32_t b) {
    int32_t result = op == VectorOp::kMaxs ? std::max(a, b) : std::min(a, b);
    if (op == VectorOp::kAdds && __builtin_add_overflow(a, b, &result)) {
        Fail(fault::kUnsupported, "%d + %d overflows, and no source says what the chip then gives", a, b);
    }
    return result;
}

// Adds neighbours, then neighbouring sums, and so on.
void ComputeReduction(uint8_t* ub, const VectorCall& call, const Lanes& lanes, bool saturate) {
    const DataType type = call.dst.tensor.type;
    const uint32_t size = SizeOf(type);
    const bool perBlock = call.op == VectorOp::kBlockReduceSum;
    const uint32_t results = perBlock ? kRepeatBlocks : 1;
    const uint32_t active = perBlock ? lanes.Blocks(size) : 1;
    for (int32_t repeat = 0; repeat < call.repeats; ++repeat) {
        float values[kRepeatBytes / sizeof(half)] = {};
        for (const LaneRun& run : lanes) {
            Gather(values + run.first, ub, call.src0, repeat, run);
        }
        for (uint32_t count = kRepeatBytes / size / 2; count >= results; count /= 2) {
            for (uint32_t i = 0; i < count; ++i) {
                values[i] = values[2 * i] + values[2 * i + 1];
            }
            if (type == DataType::kHalf) {
                RoundToHalf(values, count, saturate);
            }
        }
        uint8_t* const dst = ub + call.dst.tensor.address + repeat * ReductionPitch(call);
        for (uint32_t result = 0; result < results; ++result) {
            if (active >> result & 1) {
                Narrow(dst + result * size, values + result, type, 1, saturate);
            }
        }
    }
}

}  // namespace

void ComputeVector(uint8_t* ub, const VectorCall& call, const Lanes& lanes, bool saturate) {
    if (call.op == VectorOp::kAnd) {
        ComputeIntegers<uint16_t>(ub, call, lanes, [](uint16_t a, uint16_t b) { return a & b; });
    } else if (call.op == VectorOp::kOr) {
        ComputeIntegers<uint16_t>(ub, call, lanes, [](uint16_t a, uint16_t b) { return a | b; });
    } else if (call.dst.tensor.type == DataType::kInt32) {
        ComputeIntegers<int32_t>(ub, call, lanes, [&](int32_t a, int32_t b) { return ApplyToIntegers(call.op, a, b); });
    } else {
        (IsReduction(call.op) ? ComputeReduction : ComputeElementwise)(ub, call, lanes, saturate);
    }
}

}  // namespace ascend_sim
