// One AIC or AIV during a launch, and its view of happens-before.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "fault.h"
#include "instruction.h"

namespace ascend_sim {

// Every pipe numbers what it is given. A clock holds, for each pipe of each core, the last number known to be complete.
using Clock = std::vector<uint32_t>;

inline void Join(Clock& into, const Clock& other) {
    uint32_t* __restrict target = into.data();
    const uint32_t* __restrict source = other.data();
    for (size_t i = 0, size = into.size(); i < size; ++i) {
        target[i] = target[i] > source[i] ? target[i] : source[i];
    }
}

// A point in one pipe's sequence. Number 0 is before the launch.
struct Point {
    uint32_t agent = 0;
    uint32_t number = 0;
};

struct Event {
    bool isSet = false;
    SiteId setSite = 0;
    Point lastWait;
    Clock clock;
};

constexpr Mask kFullMask{Mask::kBits, UINT64_MAX, UINT64_MAX};

struct Core {
    Identity identity{};
    uint32_t index = 0;  // among the cores that run together
    uint32_t firstAgent = 0;  // its pipes' numbers among all pipes of the launch
    uint32_t clockBase = 0;  // the agent that entry 0 of a clock stands for

    uint64_t control = 0;
    Mask mask = kFullMask;  // as the last vector instruction that set it left it
    bool addsAtomically = false;
    bool initialised = false;
    bool drained = true;
    SiteId site = 0;  // of its latest call
    uint64_t operators = 0;  // of the kernel's own code, up to that call

    Instruction instruction;  // the one that it is executing
    uint32_t issued[kPipes] = {};
    uint32_t lastSmallMmad = 0;
    Clock clocks[kPipes];  // what is complete before each pipe's next instruction starts; empty if unchecked
    Event events[kPipes][kPipes][kEventIds];
    LocalMemory memories[kLocalMemories];

    void Reset(const Identity& who, size_t clockWidth, bool withData);

    void InitSocState() {
        initialised = true;
        mask = kFullMask;
        addsAtomically = false;
    }

    bool Saturates() const { return (control >> kNoSaturationBit & 1) == 0; }
    bool UsesHf32() const { return (control >> kHf32Bit & 1) != 0; }
    void SetHf32(bool enabled) { control = (control & ~(uint64_t{1} << kHf32Bit)) | uint64_t{enabled} << kHf32Bit; }
    const char* Kind() const { return identity.isCube ? "AIC" : "AIV"; }
    std::string Name() const { return Format("%s %u", Kind(), identity.blockIndex); }

    Point Advance(pipe_t pipe) { return {firstAgent + pipe, ++issued[pipe]}; }

    uint32_t Known(pipe_t pipe, uint32_t agent) const {
        const uint32_t entry = agent - clockBase;
        return entry < clocks[pipe].size() ? clocks[pipe][entry] : 0;
    }

    bool Follows(pipe_t pipe, Point point) const { return Known(pipe, point.agent) >= point.number; }

    // Adds to `clock` all that is complete once `pipe` has drained.
    void Release(pipe_t pipe, Clock& clock) const {
        Join(clock, clocks[pipe]);
        uint32_t& own = clock[firstAgent - clockBase + pipe];
        own = std::max(own, issued[pipe]);
    }

    // The scalar pipe issues for the others, so they all wait when it does.
    void Acquire(pipe_t pipe, const Clock& clock) {
        if (pipe != PIPE_S) {
            Join(clocks[pipe], clock);
            return;
        }
        for (Clock& each : clocks) {
            if (!each.empty()) {
                Join(each, clock);
                each[firstAgent - clockBase + PIPE_S] = issued[PIPE_S];
            }
        }
    }

    // A barrier on one pipe or on all.
    void Drain(pipe_t pipe) {
        if (pipe != PIPE_ALL) {
            clocks[pipe][firstAgent - clockBase + pipe] = issued[pipe];
            return;
        }
        Clock& all = clocks[PIPE_S];
        for (uint32_t each = PIPE_S + 1; each < kPipes; ++each) {
            if (!clocks[each].empty()) {
                Join(all, clocks[each]);
            }
        }
        std::copy(issued, issued + kPipes, &all[firstAgent - clockBase]);
        for (uint32_t each = PIPE_S + 1; each < kPipes; ++each) {
            Join(clocks[each], all);
        }
    }
};

inline void Core::Reset(const Identity& who, size_t clockWidth, bool withData) {
    identity = who;
    // An earlier kernel may have left any mode behind, so start in the ones that do most harm.
    control = uint64_t{1} << kHf32Bit;
    initialised = false;
    drained = true;
    lastSmallMmad = 0;
    operators = 0;
    for (uint32_t pipe = 0; pipe < kPipes; ++pipe) {
        issued[pipe] = 0;
        clocks[pipe].assign(HasPipe(who.isCube, static_cast<pipe_t>(pipe)) ? clockWidth : 0, 0);
        for (auto& pair : events[pipe]) {
            for (Event& event : pair) {
                event.isSet = false;
                event.lastWait = {};
            }
        }
    }
    for (uint32_t memory = 0; memory < kLocalMemories; ++memory) {
        const bool present = (memory != kUb) == who.isCube;
        memories[memory].Reset(static_cast<Memory>(memory), present && withData, present && clockWidth != 0);
    }
}

}  // namespace ascend_sim
