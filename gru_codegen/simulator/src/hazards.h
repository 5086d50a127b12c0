// Finds conflicting accesses that no flag or barrier orders.
#pragma once

#include "core.h"
#include "instruction.h"

namespace ascend_sim {

class HazardChecker {
public:
    HazardChecker(const MemoryMap& memory, const SiteTable& sites) : memory_(memory), sites_(sites) {}

    // All that came before a launch is complete.
    void BeginLaunch();
    void Check(Core& core, const Instruction& instruction);

private:
    // An access to GM. Reads form lists that share their tails.
    struct Access {
        Point point;
        SiteId site;
        uint32_t blockIndex;
        uint32_t previousRead;
        uint32_t clearedFor;  // the latest write that was found to follow this read
    };

    void CheckLocal(const Core& core, const Instruction& instruction, const Range& range) const;
    void CheckGlobalRead(const Core& core, const Instruction& instruction, const Range& range, const Access& read);
    void CheckGlobalWrite(const Core& core, const Instruction& instruction, const Range& range, const Access& write);
    void RequireAfter(const Core& core, const Instruction& instruction, const Range& range, uint64_t unit,
                      const Access& earlier, bool earlierWrote) const;
    [[noreturn]] void Report(const Range& range, uint64_t offset, SiteId site, uint32_t blockIndex, bool wrote) const;

    uint32_t Add(const Access& access);
    Access* Find(uint32_t id) { return id >= firstId_ ? &accesses_[id - firstId_] : nullptr; }

    const MemoryMap& memory_;
    const SiteTable& sites_;
    std::vector<Access> accesses_;
    uint32_t firstId_ = 1;  // of this launch
};

}  // namespace ascend_sim
