// What the chip allows a vector instruction to be given.
#include <bitset>

#include "vector.h"

namespace ascend_sim {
namespace {

void RequireLegalCast(DataType to, DataType from, AscendC::RoundMode rounding) {
    using AscendC::RoundMode;
    if (!IsFloating(to) || !IsFloating(from)) {
        Fail(fault::kUnsupported, "the simulator does not cast integers");
    }
    if (to != DataType::kFloat && from != DataType::kFloat) {
        Fail(fault::kIllegal, "there is no cast from %s to %s", NameOf(from), NameOf(to));
    }
    const bool legal = from != DataType::kFloat ? rounding == RoundMode::CAST_NONE
                                                : to == DataType::kHalf || (rounding != RoundMode::CAST_NONE &&
                                                                            rounding != RoundMode::CAST_ODD);
    if (!legal) {
        static constexpr const char* kModes[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"};
        Fail(fault::kIllegal, "CAST_%s is not a mode from %s to %s", kModes[static_cast<int>(rounding)], NameOf(from),
             NameOf(to));
    }
}

void RequireLegalTypes(const VectorCall& call) {
    const DataType to = call.dst.tensor.type;
    const DataType from = FactsOf(call.op).sources > 0 ? call.src0.tensor.type : to;
    const bool arithmetic = to == DataType::kHalf || to == DataType::kFloat;
    bool legal = arithmetic;
    switch (call.op) {
        case VectorOp::kCast:
            return RequireLegalCast(to, from, call.rounding);
        case VectorOp::kDuplicate:
        case VectorOp::kCopy:
        case VectorOp::kBrcb:
            legal = to != DataType::kInt64 && to != DataType::kInt8;
            break;
        case VectorOp::kAnd:
        case VectorOp::kOr:
            legal = to == DataType::kInt16;
            break;
        case VectorOp::kAdds:
        case VectorOp::kMaxs:
        case VectorOp::kMins:
            if (to == DataType::kInt32) {
                return;
            }
            [[fallthrough]];
        case VectorOp::kAdd:
        case VectorOp::kSub:
        case VectorOp::kMul:
        case VectorOp::kMuls:
        case VectorOp::kMax:
        case VectorOp::kMin:
        case VectorOp::kRelu:
        case VectorOp::kAddRelu:
        case VectorOp::kSubRelu:
            if (to == DataType::kInt16 || to == DataType::kInt32) {
                Fail(fault::kUnsupported, "the simulator does not have this instruction for integers");
            }
            break;
        case VectorOp::kTranspose:
            legal = to == DataType::kHalf || to == DataType::kInt16;
            break;
        case VectorOp::kAxpy:
        case VectorOp::kMulAddDst:
            if (from != to && !(from == DataType::kHalf && to == DataType::kFloat)) {
                Fail(fault::kIllegal, "cannot add %s to %s", NameOf(from), NameOf(to));
            }
            break;
        default:
            break;
    }
    if (!legal) {
        Fail(fault::kIllegal, "the instruction does not take %s", NameOf(to));
    }
}

// The 32-byte blocks of UB that one repeat of one operand touches.
struct RepeatBlocks {
    uint32_t blocks[kRepeatBlocks];
    uint32_t count = 0;

    RepeatBlocks(const VectorOperand& operand, uint32_t active, uint32_t repeat) {
        const uint32_t first =
            static_cast<uint32_t>(operand.tensor.address / kBlockBytes) + repeat * operand.repeatStride;
        for (uint32_t block = 0; block < kRepeatBlocks; ++block) {
            if (active >> block & 1) {
                blocks[count++] = first + block * operand.blockStride;
            }
        }
    }

    explicit RepeatBlocks(uint64_t address) : blocks{static_cast<uint32_t>(address / kBlockBytes)}, count(1) {}

    const uint32_t* begin() const { return blocks; }
    const uint32_t* end() const { return blocks + count; }
};

// An upper bound on the end of an operand.
uint64_t EndOf(const VectorCall& call, const VectorOperand& operand) {
    const uint64_t start = operand.tensor.address;
    if (call.mask.form == Mask::kCount) {
        return start + call.mask.low * SizeOf(operand.tensor.type);
    }
    if (call.op == VectorOp::kBrcb && &operand == &call.src0) {
        return start + uint64_t{kRepeatBlocks} * call.repeats * SizeOf(operand.tensor.type);
    }
    if (IsReduction(call.op) && &operand == &call.dst) {
        return start + (call.repeats - 1) * ReductionPitch(call) + kBlockBytes;
    }
    return start + (uint64_t{kBlockBytes} * operand.repeatStride) * (call.repeats - 1) +
           kBlockBytes * ((kRepeatBlocks - 1) * uint64_t(operand.blockStride) + 1);
}

[[noreturn]] void FailOverlap(const Chip& chip, uint64_t address, const char* reason) {
    Fail(fault::kOverlap, "%s, at %s", reason, chip.memory.Describe(chip.core->memories[kUb], address).c_str());
}

// These may fold their repeats into one, through the second source.
bool MayAccumulate(const VectorCall& call, const VectorOperand& src) {
    const bool folds = call.op == VectorOp::kAdd || call.op == VectorOp::kSub || call.op == VectorOp::kMul ||
                       call.op == VectorOp::kMax || call.op == VectorOp::kMin || call.op == VectorOp::kAddRelu ||
                       call.op == VectorOp::kSubRelu;
    return folds && &src == &call.src1 && (call.dst.repeatStride == 0 || src.repeatStride == 0);
}

void RequireSafeSource(const Chip& chip, const VectorCall& call, const Lanes& lanes, const VectorOperand& src) {
    const VectorOperand& dst = call.dst;
    if (src.tensor.address >= EndOf(call, dst) || dst.tensor.address >= EndOf(call, src)) {
        return;
    }
    const bool sameStart = src.tensor.address == dst.tensor.address;
    const uint32_t srcSize = SizeOf(src.tensor.type);
    const uint32_t dstSize = SizeOf(dst.tensor.type);
    constexpr char kPartial[] = "source and destination overlap without being the same elements";
    if (call.mask.form == Mask::kCount || call.op == VectorOp::kTranspose) {
        // A source that runs a whole repeat ahead is read before it is overwritten.
        const bool ahead = call.op != VectorOp::kTranspose && src.tensor.address >= dst.tensor.address + kRepeatBytes;
        if (srcSize != dstSize || !(sameStart || ahead)) {
            FailOverlap(chip, std::max(src.tensor.address, dst.tensor.address), kPartial);
        }
        return;
    }
    const bool isBrcb = call.op == VectorOp::kBrcb;
    const bool reduces = IsReduction(call.op);
    if (sameStart && !isBrcb && !reduces && srcSize == dstSize && src.blockStride == 1 && dst.blockStride == 1 &&
        src.repeatStride == dst.repeatStride && dst.repeatStride >= int32_t{kRepeatBlocks}) {
        return;
    }
    const bool neverInPlace = isBrcb || (FactsOf(call.op).readsDst && srcSize != dstSize);
    const uint32_t srcActive = lanes.Blocks(srcSize);
    const uint32_t dstActive = lanes.Blocks(dstSize);
    const auto reads = [&](uint32_t repeat) {
        return isBrcb ? RepeatBlocks(src.tensor.address + repeat * kRepeatBlocks * srcSize)
                      : RepeatBlocks(src, srcActive, repeat);
    };
    const auto writes = [&](uint32_t repeat) {
        return reduces ? RepeatBlocks(dst.tensor.address + repeat * ReductionPitch(call))
                       : RepeatBlocks(dst, dstActive, repeat);
    };

    std::bitset<kMemories[kUb].capacity / kBlockBytes> written;
    for (int32_t repeat = 0; neverInPlace && repeat < call.repeats; ++repeat) {
        for (const uint32_t block : writes(repeat)) {
            written[block] = true;
        }
    }
    for (int32_t repeat = 0; repeat < call.repeats; ++repeat) {
        const RepeatBlocks from = reads(repeat);
        const RepeatBlocks to = writes(repeat);
        const bool identical =
            reduces ? sameStart && repeat == 0 : srcSize == dstSize && std::equal(from.begin(), from.end(), to.begin());
        for (const uint32_t block : from) {
            if (written[block] && !MayAccumulate(call, src)) {
                FailOverlap(
                    chip, block * kBlockBytes,
                    neverInPlace ? "this form cannot work in place" : "a repeat reads what an earlier one wrote");
            }
            if (!identical && std::find(to.begin(), to.end(), block) != to.end()) {
                FailOverlap(chip, block * kBlockBytes, kPartial);
            }
        }
        for (const uint32_t block : to) {
            written[block] = true;
        }
    }
}

}  // namespace

void RequireLegal(const VectorCall& call) {
    RequireLegalTypes(call);
    RequireWithin("repeatTime", call.repeats, 0, UINT8_MAX);
    RequireWithin("the destination's block stride", call.dst.blockStride, 1, UINT16_MAX);
    const int64_t maxRepeatStride = call.op == VectorOp::kCopy ? 4095 : UINT16_MAX;
    RequireWithin("the destination's repeat stride", call.dst.repeatStride, 0, maxRepeatStride);
    RequireWithin("the source's block stride", call.src0.blockStride, 0, UINT16_MAX);
    RequireWithin("the source's repeat stride", call.src0.repeatStride, 0, maxRepeatStride);
}

void RequireNoIllegalOverlap(const Chip& chip, const VectorCall& call, const Lanes& lanes) {
    const VectorOpFacts& facts = FactsOf(call.op);
    for (uint32_t index = 0; index < facts.sources; ++index) {
        RequireSafeSource(chip, call, lanes, SourceOf(call, index));
    }
    if (facts.readsDst) {
        RequireSafeSource(chip, call, lanes, call.dst);
    }
}

}  // namespace ascend_sim
