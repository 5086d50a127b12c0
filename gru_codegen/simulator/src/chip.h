// The state that instructions share, and the steps that each goes through: Begin, Read and Write, Issue, then its data.
#pragma once

#include <atomic>
#include <optional>
#include <utility>

#include "hazards.h"
#include "scheduler.h"
#include "timing.h"

namespace ascend_sim {

// A place in one memory.
struct Place {
    Space* space;
    uint64_t offset;

    Place operator+(uint64_t bytes) const { return {space, offset + bytes}; }
    uint8_t* Data() const { return space->data + offset; }
};

// Faults on a tensor that was never given an address.
Memory MemoryOf(const Operand& operand);

class Chip {
public:
    Chip(const AscendSimOptions& sessionOptions, uint64_t& counted)
        : options(sessionOptions),
          hazards(memory, sites),
          scheduler(options.seed, options.timing),
          operators(counted) {}

    const AscendSimOptions options;
    MemoryMap memory;
    SiteTable sites;
    HazardChecker hazards;
    Scheduler scheduler;
    uint64_t& operators;  // Machine's
    Constants constants;
    std::unique_ptr<TimingModel> timing;  // from the first launch on, if the options ask for it

    Core* core = nullptr;  // the one that is running
    // Another thread may read the first and set the second.
    std::atomic<uint64_t> calls{0};  // of the latest launch
    std::atomic<bool> stopRequested{false};
    std::optional<Fault> deferred;

    // `name` must be a literal: its address identifies it.
    Instruction& Begin(const char* name, pipe_t pipe, Site site);
    Place Read(const Operand& operand, const Shape& shape, uint32_t alignment, uint64_t skip = 0) {
        return Touch(operand, shape, alignment, skip, false);
    }
    Place Write(const Operand& operand, const Shape& shape, uint32_t alignment, uint64_t skip = 0) {
        return Touch(operand, shape, alignment, skip, true);
    }

    // Returns whether there is anything more to do: values to compute or written-ness to pass on.
    bool Issue();

    // Starts a synchronisation call. Returns false if its site is skipped.
    template <typename Describe>
    bool BeginSync(Site site, uint32_t variant, const Describe& describe) {
        Enter(sites.Find(site, uint64_t{variant} << 1 | core->identity.isCube,
                         [&] { return Format("%s %s", core->Kind(), describe().c_str()); }));
        SiteInfo& info = sites[core->site];
        info.isSync |= !info.skipped;
        return !info.skipped;
    }

    // Copies bytes along with their written-ness.
    void Move(Place dst, Place src, uint64_t bytes) {
        if (options.arithmetic) {
            std::memcpy(dst.Data(), src.Data(), bytes);
        }
        MoveWritten(dst, src, bytes);
    }

    void MoveWritten(Place dst, Place src, uint64_t bytes) const {
        if (src.space->written == nullptr) {
            dst.space->Mark(dst.offset, bytes, true);
        } else {
            std::memcpy(dst.space->written + dst.offset / kUnitBytes, src.space->written + src.offset / kUnitBytes,
                        bytes / kUnitBytes);
        }
    }

    // Writes an element of `elementBytes` over and over.
    void Spread(Place dst, uint64_t bytes, uint64_t bits, uint32_t elementBytes) const;

    void RequireWritten(Place place, uint64_t bytes, const char* use) {
        const int64_t offset = place.space->FindUnwritten(place.offset, bytes);
        if (offset >= 0) {
            DeferUnwritten(*place.space, offset, use);
        }
    }

    // Anything may go to a workspace, but an output takes only what was written.
    void RequireStorable(Place dst, Place src, uint64_t bytes) {
        if (dst.space->memory == kGm && static_cast<const Buffer*>(dst.space)->role == ASCEND_SIM_OUTPUT) {
            RequireWritten(src, bytes, "stores to an output");
        }
    }

    // For an instruction that computes: all that it reads must be written, and then so is all that it writes.
    void ComputeOnRanges();

    // Puts the running core and its latest call in front of a fault's reason.
    Fault Locate(const Fault& fault) const;

private:
    void Enter(SiteId site) {
        core->site = site;
        core->operators += std::exchange(operators, 0);
        const uint64_t made = calls.load(std::memory_order_relaxed);
        if (made == options.instruction_limit) {
            Fail(fault::kRunaway, "the launch has made more than %" PRIu64 " calls", options.instruction_limit);
        }
        if (stopRequested.load(std::memory_order_relaxed)) {
            Fail(fault::kStopped, "the host asked the launch to stop");
        }
        calls.store(made + 1, std::memory_order_relaxed);
    }

    Place Touch(const Operand& operand, const Shape& shape, uint32_t alignment, uint64_t skip, bool isWrite);
    Place ResolveGlobal(uint64_t address, uint64_t extent, bool isWrite);
    Place ResolveLocal(Memory kind, uint64_t address, uint64_t extent);
    void DeferUnwritten(const Space& space, uint64_t offset, const char* use);
};

}  // namespace ascend_sim
