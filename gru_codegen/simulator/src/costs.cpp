#include "costs.h"

#include "vector_layout.h"

namespace ascend_sim {
namespace {

// UB has three areas of 64 KiB. Each is striped over 16 banks, and the same bank of all three is one group.
constexpr uint32_t kBankGroups = 16;
constexpr uint32_t kBanks = 3 * kBankGroups;
constexpr uint32_t kAreaShift = 16;

// The banks that one operand uses.
struct BankWalk {
    uint32_t area = 0;
    uint32_t group = 0;
    uint32_t blockStep = 0;
    uint32_t repeatStep = 0;
    uint32_t blocks = 0;  // bit mask

    BankWalk() = default;
    BankWalk(const VectorOperand& operand, uint32_t activeBlocks, uint32_t repeatStride)
        : area(static_cast<uint32_t>(operand.tensor.address >> kAreaShift)),
          group(operand.tensor.address / kBlockBytes % kBankGroups),
          blockStep(operand.blockStride % kBankGroups),
          repeatStep(repeatStride % kBankGroups),
          blocks(operand.blockStride == 0 ? 1 : activeBlocks) {}

    uint64_t Key() const { return area | group << 2 | blockStep << 6 | repeatStep << 10 | blocks << 14; }

    void Count(uint8_t* uses, uint32_t repeat) const {
        for (uint32_t block = 0; block < kRepeatBlocks; ++block) {
            uses[area * kBankGroups + (group + repeat * repeatStep + block * blockStep) % kBankGroups] +=
                blocks >> block & 1;
        }
    }
};

// Instructions to which the vendor's table gives one rate share their constants.
const char* CostNameOf(VectorOp op) {
    switch (op) {
        case VectorOp::kAdd:
        case VectorOp::kSub:
        case VectorOp::kMax:
        case VectorOp::kMin:
        case VectorOp::kAnd:
        case VectorOp::kOr:
        case VectorOp::kAddRelu:
        case VectorOp::kSubRelu:
            return "add";
        case VectorOp::kMul:
            return "mul";
        case VectorOp::kDiv:
            return "div";
        case VectorOp::kAdds:
        case VectorOp::kMuls:
        case VectorOp::kMaxs:
        case VectorOp::kMins:
        case VectorOp::kAbs:
        case VectorOp::kRelu:
        case VectorOp::kLeakyRelu:
        case VectorOp::kRsqrt:
        case VectorOp::kReciprocal:
            return "muls";
        case VectorOp::kExp:
        case VectorOp::kLn:
        case VectorOp::kSqrt:
            return "exp";
        case VectorOp::kAxpy:
        case VectorOp::kFusedMulAdd:
            return "axpy";
        case VectorOp::kMulAddDst:
            return "mul_add_dst";
        case VectorOp::kCast:
            return "cast";
        case VectorOp::kBrcb:
            return "brcb";
        case VectorOp::kBlockReduceSum:
            return "block_reduce";
        case VectorOp::kWholeReduceSum:
            return "whole_reduce";
        default:
            return "move";
    }
}

}  // namespace

double Lookup(const Constants& constants, const std::string& name) {
    const auto found = constants.find(name);
    if (found == constants.end()) {
        Fail(fault::kLaunch, "timing needs the constant %s", name.c_str());
    }
    return found->second;
}

Costs::Costs(const Constants& constants, double cycleNs) : cycle_(cycleNs) {
    const auto get = [&](const std::string& name) { return Lookup(constants, name); };
    const auto path = [&](const std::string& name) {
        return Path{get(name + "_latency_ns"), get(name + "_bytes_per_ns")};
    };
    toUb_ = path("gm_to_ub");
    fromUb_ = path("ub_to_gm");
    toL1_ = path("gm_to_l1");
    ndToNz_ = path("nd2nz");
    fixpipe_ = {get("fixpipe_min_ns"), get("fixpipe_bytes_per_ns")};
    const double l1Latency = get("l1_latency_cycles") * cycle_;
    toL0A_ = {l1Latency, get("l1_to_l0a_bytes_per_cycle") / cycle_};
    toL0B_ = {l1Latency, get("l1_to_l0b_bytes_per_cycle") / cycle_};
    fill_ = {l1Latency, toL1_.rate};
    copyInterval_ = get("copy_interval_ns");
    lineRead_ = kLineBytes / get("line_read_bytes_per_cycle") * cycle_;
    lineFromUb_ = kLineBytes / get("line_from_ub_bytes_per_cycle") * cycle_;
    lineFromFixpipe_ = kLineBytes / get("line_from_fixpipe_bytes_per_cycle") * cycle_;
    sharedRowBytes_ = get("same_address_row_bytes");
    operand_ = get("operand_cycles") * cycle_;
    copySetup_ = get("copy_setup_cycles") * cycle_;
    cubeFields_ = get("cube_fields_cycles") * cycle_;
    maskWrite_ = get("mask_cycles") * cycle_;

    mmadFixed_ = get("mmad_fixed_cycles") * cycle_;
    mmadGap_ = get("mmad_gap_cycles") * cycle_;
    mmad16_ = get("mmad_16bit_cycles") * cycle_;
    // An fp32 fractal is half a block deep.
    mmadHf32_ = get("mmad_hf32_cycles") * cycle_ / 2;
    mmad32_ = get("mmad_fp32_cycles") * cycle_ / 2;

    vectorMin_ = get("vector_min_cycles");
    countForm_ = get("count_form_cycles");
    for (int op = 0; op <= static_cast<int>(VectorOp::kTranspose); ++op) {
        const std::string name = CostNameOf(static_cast<VectorOp>(op));
        vector_.push_back({get(name + "_fixed_cycles"), {get(name + "_fp16_cycles"), get(name + "_fp32_cycles")}});
    }
    move_ = vector_[static_cast<int>(VectorOp::kCopy)];
    vector_[static_cast<int>(VectorOp::kTranspose)].perRepeat[0] = get("transpose_cycles") / 2;
}

double Costs::ArgumentsNs(const Instruction& instruction, bool isCube) const {
    if (isCube) {
        return cubeFields_;
    }
    const double mask = instruction.maskWrites * maskWrite_;
    switch (instruction.work) {
        case Work::kMask:
            return mask;
        case Work::kVector:
            return mask + (1 + FactsOf(instruction.vector->op).sources) * operand_;
        default:
            return 2 * operand_ + copySetup_;
    }
}

Cost Costs::OnChip(const Instruction& instruction) {
    switch (instruction.work) {
        case Work::kMask:
            return {maskWrite_, 0};
        case Work::kVector: {
            const Cost cost = OfVector(*instruction.vector, instruction.amount);
            return {cost.occupancy + instruction.maskWrites * maskWrite_, cost.latency};
        }
        case Work::kMmad16:
            return {mmadGap_ + instruction.amount * mmad16_, mmadFixed_};
        case Work::kMmadHf32:
            return {mmadGap_ + instruction.amount * mmadHf32_, mmadFixed_};
        case Work::kMmad32:
            return {mmadGap_ + instruction.amount * mmad32_, mmadFixed_};
        default:
            break;
    }
    const Range& written = instruction.ranges.back();
    const Memory to = written.space->memory;
    const uint64_t bytes = written.shape.TotalBytes();
    if (to == kUb) {
        return {std::max(vectorMin_, DivideUp(bytes, kRepeatBytes) * move_.perRepeat[1]) * cycle_,
                move_.fixed * cycle_};
    }
    const Path& path = to == kL0A ? toL0A_ : to == kL0B ? toL0B_ : fill_;
    return {bytes / path.rate, path.latency};
}

Cost Costs::ThroughGm(const Instruction& instruction, const Range& gm, const Lines& lines, double rateLimit) const {
    const bool isFixpipe = instruction.pipe == PIPE_FIX;
    const Path& path = isFixpipe                                        ? fixpipe_
                       : gm.isWrite                                     ? fromUb_
                       : instruction.ranges.back().space->memory == kUb ? toUb_
                       : instruction.work == Work::kNdToNz              ? ndToNz_
                                                                        : toL1_;
    const double partial = isFixpipe ? lineFromFixpipe_ : gm.isWrite ? lineFromUb_ : lineRead_;
    const double moving = lines.whole * kLineBytes / path.rate + lines.partial * partial;
    const double waiting = std::max<double>(gm.shape.TotalBytes(), lines.rows * sharedRowBytes_) / rateLimit;
    const double occupancy = std::max({copyInterval_, instruction.addsToGm ? 2 * moving : moving, waiting});
    return {occupancy, isFixpipe ? std::max(0.0, path.latency - occupancy) : path.latency};
}

Cost Costs::OfVector(const VectorCall& call, uint64_t repeats) {
    const VectorCost& cost = vector_[static_cast<int>(call.op)];
    const double perRepeat = cost.perRepeat[LanesOf(call) == 64];
    const BankPattern& pattern = PatternOf(call);
    double cycles = 0;
    for (uint32_t repeat = 0; repeat < std::min<uint64_t>(repeats, kPeriod); ++repeat) {
        cycles += DivideUp(repeats - repeat, kPeriod) * std::max<double>(perRepeat, pattern.cycles[repeat]);
    }
    const bool counted = call.mask.form == Mask::kCount && FactsOf(call.op).sources == 2;
    return {std::max(vectorMin_, cycles) * cycle_, (cost.fixed + (counted ? countForm_ : 0)) * cycle_};
}

// In one cycle a group serves one read and one write, from different banks. A repeat's reads meet the writes of the
// repeat before, which is what the vendor's measurements of Add with shifted operands show.
const Costs::BankPattern& Costs::PatternOf(const VectorCall& call) {
    const Lanes lanes(call);
    const auto walk = [&](const VectorOperand& operand) {
        const uint32_t size = SizeOf(operand.tensor.type);
        const uint32_t dense = LanesOf(call) * size / kBlockBytes;
        return BankWalk(operand, lanes.Blocks(size) & ((1u << dense) - 1),
                        call.mask.form == Mask::kCount ? dense : operand.repeatStride);
    };
    const uint32_t sources = call.op == VectorOp::kBrcb ? 0 : FactsOf(call.op).sources;
    const BankWalk dst = IsReduction(call.op) ? BankWalk() : walk(call.dst);
    const BankWalk src0 = sources > 0 ? walk(call.src0) : BankWalk();
    const BankWalk src1 = sources > 1 ? walk(call.src1) : BankWalk();
    const bool readsDst = FactsOf(call.op).readsDst;
    const uint64_t key[2] = {dst.Key() << 2 | readsDst << 1 | 1, src0.Key() << 32 | src1.Key()};

    BankPattern& pattern =
        patterns_[((key[0] * 0x9e3779b97f4a7c15u ^ key[1]) * 0xbf58476d1ce4e5b9u >> 40) % patterns_.size()];
    if (pattern.key[0] == key[0] && pattern.key[1] == key[1]) {
        return pattern;
    }
    std::copy(key, key + 2, pattern.key);
    for (uint32_t repeat = 0; repeat < kPeriod; ++repeat) {
        uint8_t reads[kBanks] = {};
        uint8_t writes[kBanks] = {};
        src0.Count(reads, repeat);
        src1.Count(reads, repeat);
        if (readsDst) {
            dst.Count(reads, repeat);
        }
        dst.Count(writes, repeat + kPeriod - 1);
        int cycles = 1;
        for (uint32_t group = 0; group < kBankGroups; ++group) {
            int groupReads = 0;
            for (uint32_t bank = group; bank < kBanks; bank += kBankGroups) {
                groupReads += reads[bank];
                cycles = std::max({cycles, groupReads, reads[bank] + writes[bank]});
            }
        }
        pattern.cycles[repeat] = static_cast<uint8_t>(cycles);
    }
    return pattern;
}

}  // namespace ascend_sim
