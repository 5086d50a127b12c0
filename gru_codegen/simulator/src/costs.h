// What one instruction costs on its own core. The numbers come from chip/timing.py.
#pragma once

#include <map>
#include <string>

#include "lines.h"

namespace ascend_sim {

using Constants = std::map<std::string, double>;

// In ns. The pipe can start its next instruction after `occupancy`, and the result is there `latency` later.
struct Cost {
    double occupancy;
    double latency;
};

// Faults if the constant is missing.
double Lookup(const Constants& constants, const std::string& name);

class Costs {
public:
    Costs(const Constants& constants, double cycleNs);

    // What the scalar unit spends on a call's arguments. A cube core pays for their arithmetic apart, as it is counted.
    double ArgumentsNs(const Instruction& instruction, bool isCube) const;

    Cost OnChip(const Instruction& instruction);

    // A copy to or from GM, which goes no faster than `rateLimit`.
    Cost ThroughGm(const Instruction& instruction, const Range& gm, const Lines& lines, double rateLimit) const;

private:
    struct Path {
        double latency;
        double rate;
    };

    struct VectorCost {
        double fixed;
        double perRepeat[2];  // 16-bit, 32-bit
    };

    // Bank conflicts repeat after this many repeats.
    static constexpr uint32_t kPeriod = 16;

    struct BankPattern {
        uint64_t key[2] = {};
        uint8_t cycles[kPeriod];
    };

    Cost OfVector(const VectorCall& call, uint64_t repeats);
    const BankPattern& PatternOf(const VectorCall& call);

    const double cycle_;
    Path toUb_, fromUb_, toL1_, ndToNz_, fixpipe_, toL0A_, toL0B_, fill_;
    double copyInterval_, lineRead_, lineFromUb_, lineFromFixpipe_, sharedRowBytes_;
    double operand_, copySetup_, cubeFields_, maskWrite_;
    double mmadFixed_, mmadGap_, mmad16_, mmadHf32_, mmad32_;
    double vectorMin_, countForm_;
    VectorCost move_;
    std::vector<VectorCost> vector_;
    std::vector<BankPattern> patterns_ = std::vector<BankPattern>(1024);  // a cache
};

}  // namespace ascend_sim
