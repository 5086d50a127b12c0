// A vector instruction's record, and the instructions that only move bits.
#include "vector.h"

#include "square.h"

namespace ascend_sim {
namespace {

void RequireInUb(const VectorOperand& operand) {
    if (MemoryOf(operand.tensor) != kUb) {
        Fail(fault::kIllegal, "an operand is in %s, not in UB", kMemories[MemoryOf(operand.tensor)].name);
    }
}

void DeclareOperand(Chip& chip, const VectorCall& call, const Lanes& lanes, const VectorOperand& operand,
                    bool isWrite) {
    RequireInUb(operand);
    const Step repeats{operand.repeatStride == 0 ? 1 : static_cast<uint64_t>(call.repeats),
                       uint64_t{kBlockBytes} * operand.repeatStride};
    for (const LaneRun& run : lanes) {
        ForEachPiece(operand, run, [&](uint64_t, uint64_t offset, uint64_t bytes, Step pieces) {
            const Shape shape(bytes, pieces.stride == 0 ? Step{} : pieces, repeats);
            isWrite ? chip.Write(operand.tensor, shape, kBlockBytes, offset)
                    : chip.Read(operand.tensor, shape, kBlockBytes, offset);
        });
    }
}

void DeclareSums(Chip& chip, const VectorCall& call, const Lanes& lanes) {
    RequireInUb(call.dst);
    const uint32_t size = SizeOf(call.dst.tensor.type);
    const Step repeats{static_cast<uint64_t>(call.repeats), ReductionPitch(call)};
    if (call.op == VectorOp::kWholeReduceSum) {
        chip.Write(call.dst.tensor, {size, repeats}, size);
        return;
    }
    // One range for each stretch of blocks that have a sum.
    for (uint32_t blocks = lanes.Blocks(size); blocks != 0;) {
        const uint32_t first = __builtin_ctz(blocks);
        const uint32_t count = __builtin_ctz(~(blocks >> first));
        chip.Write(call.dst.tensor, {count * size, repeats}, kRepeatBlocks * size, first * size);
        blocks &= ~0u << (first + count);
    }
}

void Declare(Chip& chip, const VectorCall& call, const Lanes& lanes) {
    const VectorOpFacts& facts = FactsOf(call.op);
    if (call.op == VectorOp::kBrcb) {
        RequireInUb(call.src0);
        chip.Read(call.src0.tensor, kRepeatBlocks * call.repeats * SizeOf(call.src0.tensor.type), kBlockBytes);
    } else {
        for (uint32_t index = 0; index < facts.sources; ++index) {
            DeclareOperand(chip, call, lanes, SourceOf(call, index), false);
        }
    }
    if (facts.readsDst) {
        DeclareOperand(chip, call, lanes, call.dst, false);
    }
    IsReduction(call.op) ? DeclareSums(chip, call, lanes) : DeclareOperand(chip, call, lanes, call.dst, true);
}

// `byte` counts from the start of the repeat as if its blocks were adjacent.
Place PlaceOf(Chip& chip, const VectorOperand& operand, uint64_t repeat, uint64_t byte) {
    const uint64_t blocks = repeat * operand.repeatStride + byte / kBlockBytes * operand.blockStride;
    return {&chip.core->memories[kUb], operand.tensor.address + blocks * kBlockBytes + byte % kBlockBytes};
}

void CopyLanes(Chip& chip, const VectorCall& call, const Lanes& lanes) {
    const uint32_t size = SizeOf(call.dst.tensor.type);
    for (int32_t repeat = 0; repeat < call.repeats; ++repeat) {
        for (const LaneRun& run : lanes) {
            const uint32_t end = (run.first + run.count) * size;
            for (uint32_t byte = run.first * size; byte < end;) {
                const uint32_t bytes = std::min(kBlockBytes - byte % kBlockBytes, end - byte);
                const Place to = PlaceOf(chip, call.dst, repeat, byte);
                const Place from = PlaceOf(chip, call.src0, repeat, byte);
                if (to.offset != from.offset) {
                    chip.Move(to, from, bytes);
                }
                byte += bytes;
            }
        }
    }
}

void Broadcast(Chip& chip, const VectorCall& call) {
    const uint32_t size = SizeOf(call.dst.tensor.type);
    for (uint32_t index = 0; index < call.repeats * kRepeatBlocks; ++index) {
        const Place from = PlaceOf(chip, call.src0, 0, index * size);
        const Place to = PlaceOf(chip, call.dst, index / kRepeatBlocks, index % kRepeatBlocks * kBlockBytes);
        uint64_t bits = 0;
        if (chip.options.arithmetic) {
            std::memcpy(&bits, from.Data(), size);
        }
        chip.Spread(to, kBlockBytes, bits, size);
        if (from.space->FindUnwritten(from.offset, size) >= 0) {
            to.space->Mark(to.offset, kBlockBytes, false);
        }
    }
}

// The core's mask, as an instruction with so many lanes reads it.
Mask KeptMask(const Mask& kept, uint32_t lanes) {
    if (kept.form == Mask::kLanes) {
        return {Mask::kLanes, std::min<uint64_t>(kept.low, lanes), 0};
    }
    const uint64_t high = lanes == 64 ? 0 : kept.high;
    const bool full = kept.low == UINT64_MAX && (lanes == 64 || high == UINT64_MAX);
    return full ? Mask{Mask::kLanes, lanes, 0} : Mask{Mask::kBits, kept.low, high};
}

// Returns how many times the call writes the mask or its mode. A count form sets both, and then resets both.
uint32_t ApplyMask(Core& core, VectorCall& call) {
    if (call.mask.form == Mask::kKept) {
        call.mask = KeptMask(core.mask, LanesOf(call));
        return 0;
    }
    if (call.op != VectorOp::kBrcb && call.op != VectorOp::kTranspose) {
        core.mask = call.mask.form == Mask::kCount ? kFullMask : call.mask;
    }
    return call.mask.form == Mask::kCount ? 4 : 1;
}

}  // namespace

void ResetMask(Chip& chip, Site site) {
    Instruction& instruction = chip.Begin("ResetMask", PIPE_V, site);
    instruction.work = Work::kMask;
    instruction.maskWrites = 1;
    chip.core->mask = kFullMask;
    chip.Issue();
}

void Vector(Chip& chip, const VectorCall& given, Site site) {
    VectorCall call = given;
    Instruction& instruction = chip.Begin(FactsOf(call.op).name, PIPE_V, site);
    instruction.maskWrites = ApplyMask(*chip.core, call);
    RequireLegal(call);
    const Lanes lanes(call);
    if (lanes.Empty() || call.repeats == 0) {
        chip.sites[instruction.site].ranEmpty = true;
        return;
    }
    Declare(chip, call, lanes);
    instruction.work = Work::kVector;
    instruction.vector = &call;
    instruction.amount = call.mask.form == Mask::kCount ? DivideUp(call.mask.low, LanesOf(call)) : call.repeats;
    if (!chip.Issue()) {
        return;
    }
    RequireNoIllegalOverlap(chip, call, lanes);
    switch (call.op) {
        case VectorOp::kDuplicate:
            for (const Range& range : instruction.ranges) {
                range.ForEachRun([&](uint64_t offset, uint64_t bytes) {
                    chip.Spread({range.space, offset}, bytes, call.scalarBits, SizeOf(call.dst.tensor.type));
                });
            }
            return;
        case VectorOp::kCopy:
            return CopyLanes(chip, call, lanes);
        case VectorOp::kBrcb:
            return Broadcast(chip, call);
        case VectorOp::kTranspose:
            return TransposeSquare(chip, PlaceOf(chip, call.dst, 0, 0), PlaceOf(chip, call.src0, 0, 0), sizeof(half));
        default:
            chip.ComputeOnRanges();
            if (chip.options.arithmetic) {
                ComputeVector(chip.core->memories[kUb].data, call, lanes, chip.core->Saturates());
            }
    }
}

}  // namespace ascend_sim
