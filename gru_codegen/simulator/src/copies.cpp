#include "copies.h"

#include <numeric>

namespace ascend_sim {
namespace {

constexpr uint32_t kMaxBlockCount = 4095;

pipe_t PipeOfCopy(const Operand& dst, const Operand& src) {
    return src.position == AscendC::TPosition::GM   ? PIPE_MTE2
           : dst.position == AscendC::TPosition::GM ? PIPE_MTE3
                                                    : PIPE_V;
}

uint32_t CopyAlignment(const Operand& operand) {
    return MemoryOf(operand) == kGm ? SizeOf(operand.type) : kBlockBytes;
}

// Whether some steps of one kind go exactly as far as some of the other. Neither stride is 0.
bool Collide(Step a, Step b) {
    const uint64_t meeting = std::lcm(a.stride, b.stride);
    return meeting < a.count * a.stride && meeting < b.count * b.stride;
}

// Data in L1 goes only to the cube, so flushing it on the way in flushes the cube's operands.
bool FlushesSubnormals(const Chip& chip, Place dst, Place src, DataType type) {
    return chip.options.flush_subnormals && chip.options.arithmetic && type == DataType::kHalf &&
           dst.space->memory == kL1 && static_cast<const Buffer*>(src.space)->role != ASCEND_SIM_INPUT;
}

void FlushSubnormals(Place place, uint64_t bytes) {
    for (uint8_t* at = place.Data(); at < place.Data() + bytes; at += sizeof(uint16_t)) {
        uint16_t bits;
        std::memcpy(&bits, at, sizeof(bits));
        bits &= (bits & HalfFormat::kInfinity) == 0 ? 0x8000 : 0xffff;
        std::memcpy(at, &bits, sizeof(bits));
    }
}

// Fills what lies left and right of one block's data, which is already in place.
void Pad(Chip& chip, Place block, uint64_t dataBytes, uint64_t paddedBytes, const Padding& padding, uint32_t size) {
    const uint64_t left = padding.left * size;
    const Place right = block + (left + dataBytes);
    const uint64_t rightBytes = paddedBytes - left - dataBytes;
    if (padding.left == 0 && padding.right == 0) {
        for (uint64_t done = 0; done < rightBytes; done += size) {
            chip.Move(right + done, block, size);
        }
    } else if (padding.isSet) {
        chip.Spread(block, left, padding.bits, size);
        chip.Spread(right, rightBytes, padding.bits, size);
    } else {
        block.space->Mark(block.offset, left, false);
        block.space->Mark(right.offset, rightBytes, false);
    }
}

}  // namespace

void FailPath(const Operand& dst, const Operand& src, const char* kind) {
    Fail(kind, "%s from %s to %s",
         kind == fault::kIllegal ? "this instruction has no path"
                                 : "the simulator does not have this instruction's path",
         kMemories[MemoryOf(src)].name, kMemories[MemoryOf(dst)].name);
}

void ReadScalar(Chip& chip, void* value, const Operand& src, Site site) {
    chip.Begin("GetValue", PIPE_S, site).work = Work::kScalarRead;
    const Place place = chip.Read(src, SizeOf(src.type), SizeOf(src.type));
    if (static_cast<const Buffer*>(place.space)->role != ASCEND_SIM_INPUT) {
        Fail(fault::kHazard, "reads %s, which is not an input, through a cache that copies do not update",
             chip.memory.Describe(*place.space, place.offset).c_str());
    }
    chip.Issue();
    std::memcpy(value, place.Data(), SizeOf(src.type));
}

void Copy(Chip& chip, const Operand& dst, const Operand& src, uint32_t blockCount, uint32_t blockLen, uint32_t srcGap,
          uint32_t dstGap, Site site) {
    chip.Begin("DataCopy", PipeOfCopy(dst, src), site);
    const Memory from = MemoryOf(src);
    const Memory to = MemoryOf(dst);
    const Memory onChip = from == kGm ? to : from;
    const bool throughGm = (from == kGm || to == kGm) && (onChip == kUb || onChip == kL1);
    if (!throughGm && !(from == kUb && to == kUb)) {
        FailPath(dst, src);
    }
    RequireWithin("blockCount", blockCount, 0, kMaxBlockCount);
    RequireWithin("blockLen", blockLen, 0, UINT16_MAX);
    if (blockCount == 0 || blockLen == 0) {
        return;
    }
    const uint64_t bytes = uint64_t{blockLen} * kBlockBytes;
    const Shape srcShape(bytes, {blockCount, bytes + uint64_t{srcGap} * kBlockBytes});
    const Shape dstShape(bytes, {blockCount, bytes + uint64_t{dstGap} * kBlockBytes});
    const Place source = chip.Read(src, srcShape, CopyAlignment(src));
    const Place target = chip.Write(dst, dstShape, CopyAlignment(dst));
    if (from == to && source.offset < target.offset + dstShape.Extent() &&
        target.offset < source.offset + srcShape.Extent()) {
        Range{source.space, source.offset, srcShape, false}.ForEachRun([&](uint64_t read, uint64_t) {
            Range{target.space, target.offset, dstShape, true}.ForEachRun([&](uint64_t written, uint64_t) {
                if (read < written + bytes && written < read + bytes) {
                    Fail(fault::kOverlap, "both reads and writes %s",
                         chip.memory.Describe(*source.space, std::max(read, written)).c_str());
                }
            });
        });
    }
    if (!chip.Issue()) {
        return;
    }
    for (uint64_t block = 0; block < blockCount; ++block) {
        const Place blockSource = source + block * srcShape.steps[0].stride;
        const Place blockTarget = target + block * dstShape.steps[0].stride;
        chip.RequireStorable(blockTarget, blockSource, bytes);
        chip.Move(blockTarget, blockSource, bytes);
        if (FlushesSubnormals(chip, target, source, src.type)) {
            FlushSubnormals(blockTarget, bytes);
        }
    }
}

void CopyPadded(Chip& chip, const Operand& dst, const Operand& src, const AscendC::DataCopyExtParams& params,
                const Padding& padding, Site site) {
    chip.Begin("DataCopyPad", PipeOfCopy(dst, src), site);
    const bool inward = MemoryOf(src) == kGm;
    if (MemoryOf(inward ? dst : src) != kUb || MemoryOf(inward ? src : dst) != kGm) {
        FailPath(dst, src);
    }
    const uint32_t size = SizeOf(src.type);
    const uint64_t bytes = params.blockLen;
    RequireWithin("blockCount", params.blockCount, 0, kMaxBlockCount);
    RequireWithin("blockLen", params.blockLen, 0, (1 << 21) - 1);
    RequireWithin("leftPadding", padding.left, 0, kBlockBytes / size);
    RequireWithin("rightPadding", padding.right, 0, kBlockBytes / size);
    if (bytes % size != 0) {
        Fail(fault::kParameter, "blockLen is %u, which is not a whole number of elements", params.blockLen);
    }
    if (params.blockCount == 0 || bytes == 0) {
        return;
    }
    const uint64_t paddedBytes = RoundUp(bytes + (padding.left + padding.right) * size, kBlockBytes);
    const uint64_t gmPitch = bytes + (inward ? params.srcStride : params.dstStride);
    const uint64_t ubPitch = paddedBytes + uint64_t{inward ? params.dstStride : params.srcStride} * kBlockBytes;
    if (size > 1 && params.blockCount > 1 && gmPitch % kUnitBytes != 0) {
        Fail(fault::kUnsupported, "the simulator does not have odd gaps in GM");
    }
    const Step srcStep{params.blockCount, inward ? gmPitch : ubPitch};
    const Step dstStep{params.blockCount, inward ? ubPitch : gmPitch};
    const Place source = chip.Read(src, {bytes, srcStep}, CopyAlignment(src));
    const Place target = chip.Write(dst, {inward ? paddedBytes : bytes, dstStep}, CopyAlignment(dst));
    if (!chip.Issue()) {
        return;
    }
    for (uint64_t block = 0; block < params.blockCount; ++block) {
        const Place blockSource = source + block * srcStep.stride;
        const Place blockTarget = target + block * dstStep.stride;
        chip.RequireStorable(blockTarget, blockSource, bytes);
        chip.Move(blockTarget + padding.left * size, blockSource, bytes);
        if (inward && paddedBytes != bytes) {
            Pad(chip, blockTarget, bytes, paddedBytes, padding, size);
        }
        if (size == 1) {  // written-ness has no finer grain than two bytes
            blockTarget.space->Mark(blockTarget.offset, paddedBytes,
                                    padding.isSet || padding.left + padding.right == 0);
        }
    }
}

void CopyNdToNz(Chip& chip, const Operand& dst, const Operand& src, const AscendC::Nd2NzParams& params, Site site) {
    chip.Begin("DataCopy Nd2Nz", PIPE_MTE2, site).work = Work::kNdToNz;
    if (MemoryOf(dst) != kL1) {
        FailPath(dst, src, MemoryOf(dst) == kUb ? fault::kUnsupported : fault::kIllegal);
    }
    const uint32_t size = SizeOf(src.type);
    if (size > sizeof(float)) {
        Fail(fault::kIllegal, "cannot move %s", NameOf(src.type));
    }
    constexpr int64_t kMaxRows = 16384;
    RequireWithin("ndNum", params.ndNum, 0, kMaxBlockCount);
    RequireWithin("nValue", params.nValue, 0, kMaxRows);
    if (params.ndNum == 0 || params.nValue == 0 || params.dValue == 0) {
        return;
    }
    RequireWithin("srcDValue", params.srcDValue, 1, UINT16_MAX);
    RequireWithin("dstNzC0Stride", params.dstNzC0Stride, 1, kMaxRows);
    RequireWithin("dstNzNStride", params.dstNzNStride, 1, kMaxRows);
    RequireWithin("dstNzMatrixStride", params.dstNzMatrixStride, 0, kMaxRows);

    const uint64_t rowBytes = uint64_t{params.dValue} * size;
    const Step srcRows{params.nValue, uint64_t{params.srcDValue} * size};
    const Step srcMatrices{params.ndNum, uint64_t{params.srcNdMatrixStride} * size};
    const Step dstRows{params.nValue, uint64_t{params.dstNzNStride} * kBlockBytes};
    const Step dstStrips{DivideUp(rowBytes, kBlockBytes), uint64_t{params.dstNzC0Stride} * kBlockBytes};
    const Step dstMatrices{params.ndNum, uint64_t{params.dstNzMatrixStride} * size};
    if (params.ndNum > 1 && dstMatrices.stride % kBlockBytes != 0) {
        Fail(fault::kMisaligned, "dstNzMatrixStride is not a whole number of 32-byte blocks");
    }
    if (Collide(dstRows, dstStrips)) {
        Fail(fault::kOverlap, "dstNzNStride and dstNzC0Stride put two blocks in one place");
    }
    const Place source = chip.Read(src, {rowBytes, srcRows, srcMatrices}, size);
    const Place target = chip.Write(dst, {kBlockBytes, dstRows, dstStrips, dstMatrices}, kBlockBytes);
    if (!chip.Issue()) {
        return;
    }
    const bool flush = FlushesSubnormals(chip, target, source, src.type);
    const uint64_t wholeStrips = rowBytes / kBlockBytes;
    const uint64_t tail = rowBytes % kBlockBytes;
    for (uint64_t matrix = 0; matrix < params.ndNum; ++matrix) {
        for (uint64_t row = 0; row < params.nValue; ++row) {
            const Place from = source + (matrix * srcMatrices.stride + row * srcRows.stride);
            const Place to = target + (matrix * dstMatrices.stride + row * dstRows.stride);
            for (uint64_t strip = 0; strip < wholeStrips; ++strip) {
                chip.Move(to + strip * dstStrips.stride, from + strip * kBlockBytes, kBlockBytes);
            }
            if (tail != 0) {
                chip.Spread(to + wholeStrips * dstStrips.stride, kBlockBytes, 0, size);
                chip.Move(to + wholeStrips * dstStrips.stride, from + wholeStrips * kBlockBytes, tail);
            }
            for (uint64_t strip = 0; flush && strip < dstStrips.count; ++strip) {
                FlushSubnormals(to + strip * dstStrips.stride, kBlockBytes);
            }
        }
    }
}

void Fill(Chip& chip, const Operand& dst, const AscendC::InitConstValueParams<uint64_t>& params, Site site) {
    chip.Begin("Fill", PIPE_MTE2, site);
    const Memory memory = MemoryOf(dst);
    if (memory == kL0A || memory == kL0B) {
        Fail(fault::kUnsupported, "the simulator fills only L1");
    }
    if (memory != kL1 || SizeOf(dst.type) > sizeof(float)) {
        Fail(fault::kIllegal, "cannot fill %s with %s", kMemories[memory].name, NameOf(dst.type));
    }
    RequireWithin("repeatTimes", params.repeatTimes, 0, INT16_MAX);
    RequireWithin("blockNum", params.blockNum, 0, INT16_MAX);
    RequireWithin("dstGap", params.dstGap, 0, INT16_MAX);
    if (params.repeatTimes == 0 || params.blockNum == 0) {
        return;
    }
    const uint64_t bytes = uint64_t{params.blockNum} * kBlockBytes;
    const Step repeats{params.repeatTimes, bytes + uint64_t{params.dstGap} * kBlockBytes};
    const Place target = chip.Write(dst, {bytes, repeats}, kBlockBytes);
    if (!chip.Issue()) {
        return;
    }
    for (uint64_t repeat = 0; repeat < repeats.count; ++repeat) {
        chip.Spread(target + repeat * repeats.stride, bytes, params.initValue, SizeOf(dst.type));
    }
}

}  // namespace ascend_sim
