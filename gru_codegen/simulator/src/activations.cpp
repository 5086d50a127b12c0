#include "activations.h"

#include "events.h"
#include "vector.h"

namespace ascend_sim {
namespace {

constexpr float kTanhBound = 8.8f;  // the library's

Operand Advanced(Operand operand, uint64_t elements) {
    operand.address += elements * SizeOf(operand.type);
    return operand;
}

// Instructions on one piece of the tensors, each with a barrier after it.
struct Chain {
    Chip& chip;
    uint32_t count;
    Site site;

    void operator()(VectorOp op, const Operand& dst, const Operand& src, float scalar = 0,
                    const Operand& second = {}) const {
        const uint32_t bits = dst.type == DataType::kHalf ? half(scalar).bits : BitCast<uint32_t>(scalar);
        Vector(chip, {op, {Mask::kCount, count, 0}, 1, {dst}, {src}, {second}, bits}, site);
        Barrier(chip, PIPE_V, site);
    }
};

// (e - 1) / (e + 1) with e = exp(2x), which loses the digits of a small x.
void TanhOfFloats(const Chain& issue, const Operand& dst, const Operand& src, const Operand& e) {
    issue(VectorOp::kMins, e, src, kTanhBound);
    issue(VectorOp::kMaxs, e, e, -kTanhBound);
    issue(VectorOp::kMuls, e, e, 2);
    issue(VectorOp::kExp, e, e);
    issue(VectorOp::kAdds, dst, e, -1);
    issue(VectorOp::kAdds, e, e, 1);
    issue(VectorOp::kDiv, dst, dst, 0, e);
}

void Logistic(const Chain& issue, const Operand& dst, const Operand& src, const Operand& ones) {
    Barrier(issue.chip, PIPE_V, issue.site);
    issue(VectorOp::kMuls, dst, src, -1);
    issue(VectorOp::kExp, dst, dst);
    issue(VectorOp::kAdds, dst, dst, 1);
    issue(VectorOp::kDuplicate, ones, {}, 1);
    issue(VectorOp::kDiv, dst, ones, 0, dst);
}

void RequireApart(const Operand& dst, const Operand& src, const Operand& scratch, uint32_t count) {
    const auto overlap = [&](const Operand& a, uint64_t start, uint64_t end) {
        return a.address < end && start < Advanced(a, count).address;
    };
    if (overlap(dst, src.address, Advanced(src, count).address)) {
        Fail(fault::kOverlap, "this call cannot work in place");
    }
    if (overlap(dst, scratch.address, scratch.end) || overlap(src, scratch.address, scratch.end)) {
        Fail(fault::kOverlap, "sharedTmpBuffer overlaps the source or the destination");
    }
}

}  // namespace

void Activate(Chip& chip, Activation function, const Operand& dst, const Operand& src, const Operand& scratch,
              uint32_t count, Site site) {
    if (chip.core->identity.isCube) {
        return;
    }
    const bool isTanh = function == Activation::kTanh, isHalf = dst.type == DataType::kHalf;
    chip.Begin(isTanh ? "Tanh" : "Sigmoid", PIPE_V, site);
    if (scratch.position == AscendC::TPosition::MAX) {
        Fail(fault::kIllegal,
             "without a sharedTmpBuffer this call takes its scratch memory from a TPipe, and a kernel with static "
             "tensors has none. Give it a LocalTensor<uint8_t> in UB as its third argument");
    }
    if (!isHalf && dst.type != DataType::kFloat) {
        Fail(fault::kIllegal, "the call does not take %s", NameOf(dst.type));
    }
    RequireApart(dst, src, scratch, count);

    // Tanh works in fp32, on whole multiples of 32 values, and has a second area to widen halves into.
    const Operand area{scratch.address, scratch.end, scratch.position, isTanh ? DataType::kFloat : dst.type};
    const uint64_t room = (scratch.end - scratch.address) / SizeOf(area.type);
    const uint64_t piece = isTanh ? room / (1 + isHalf) / 32 * 32 : room;
    if (piece == 0) {
        Fail(fault::kParameter, "sharedTmpBuffer has only %" PRIu64 " bytes", scratch.end - scratch.address);
    }
    for (uint64_t done = 0; done < count; done += piece) {
        const Chain issue{chip, static_cast<uint32_t>(std::min(piece, count - done)), site};
        const Operand to = Advanced(dst, done), from = Advanced(src, done);
        if (!isTanh) {
            Logistic(issue, to, from, area);
        } else if (isHalf) {
            issue(VectorOp::kCast, area, from);
            TanhOfFloats(issue, area, area, Advanced(area, piece));
            issue(VectorOp::kCast, to, area);
        } else {
            TanhOfFloats(issue, to, from, area);
        }
    }
}

}  // namespace ascend_sim
