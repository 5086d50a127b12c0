#include "hazards.h"

namespace ascend_sim {
namespace {

// Calls visit(unit, id) once for each stretch of units that hold one id, and stores what it returns over the stretch.
template <typename Visit>
void ForEachStretch(uint32_t* ids, uint64_t offset, uint64_t bytes, const Visit& visit) {
    const uint64_t end = (offset + bytes) / kUnitBytes;
    for (uint64_t unit = offset / kUnitBytes; unit < end;) {
        const uint32_t id = ids[unit];
        uint64_t stop = end;
        // Comparing an array with itself one place on is a quick test that all its items are equal.
        if (std::memcmp(ids + unit, ids + unit + 1, (end - unit - 1) * sizeof(uint32_t)) != 0) {
            for (stop = unit + 1; ids[stop] == id;) {
                ++stop;
            }
        }
        const uint32_t replacement = visit(unit, id);
        if (replacement != id) {
            std::fill(ids + unit, ids + stop, replacement);
        }
        unit = stop;
    }
}

void Stamp(const Range& range, pipe_t pipe, uint64_t stamp) {
    const uint32_t shift = kMemories[range.space->memory].granuleShift;
    std::vector<uint64_t>& stamps = static_cast<LocalMemory*>(range.space)->stamps[range.isWrite][pipe];
    const uint64_t granules = ((range.offset + range.shape.Extent() - 1) >> shift) + 1;
    if (stamps.size() < granules) {
        stamps.resize(granules);
    }
    range.ForEachRun([&](uint64_t offset, uint64_t bytes) {
        std::fill(&stamps[offset >> shift], &stamps[(offset + bytes - 1) >> shift] + 1, stamp);
    });
}

}  // namespace

void HazardChecker::BeginLaunch() {
    firstId_ += static_cast<uint32_t>(accesses_.size());
    accesses_.clear();
}

void HazardChecker::Check(Core& core, const Instruction& instruction) {
    const Point point = core.Advance(instruction.pipe);
    const Access access{point, instruction.site, core.identity.blockIndex, 0, 0};
    for (const Range& range : instruction.ranges) {
        if (range.space->memory != kGm) {
            CheckLocal(core, instruction, range);
        } else if (range.isWrite) {
            CheckGlobalWrite(core, instruction, range, access);
        } else if (static_cast<const Buffer*>(range.space)->role != ASCEND_SIM_INPUT) {
            CheckGlobalRead(core, instruction, range, access);
        }
    }
    // Only now, so that an instruction that works in place does not conflict with itself.
    for (const Range& range : instruction.ranges) {
        if (range.space->memory != kGm) {
            Stamp(range, instruction.pipe, uint64_t{point.number} << 32 | instruction.site);
        }
    }
    if (instruction.pipe == PIPE_M && !instruction.selfOrdering) {
        core.lastSmallMmad = point.number;
    }
}

void HazardChecker::CheckLocal(const Core& core, const Instruction& instruction, const Range& range) const {
    const auto& memory = *static_cast<const LocalMemory*>(range.space);
    const uint32_t shift = kMemories[memory.memory].granuleShift;
    for (uint32_t pipe = 0; pipe < kPipes; ++pipe) {
        const uint32_t known = core.Known(instruction.pipe, core.firstAgent + pipe);
        if (known >= core.issued[pipe] - (pipe == instruction.pipe)) {
            continue;
        }
        const bool onlySmallMmads = instruction.selfOrdering && pipe == PIPE_M;
        if (onlySmallMmads && known >= core.lastSmallMmad) {
            continue;
        }
        const uint64_t newestSafe = uint64_t{known} << 32 | UINT32_MAX;
        for (int wrote = range.isWrite ? 0 : 1; wrote < 2; ++wrote) {
            const std::vector<uint64_t>& stamps = memory.stamps[wrote][pipe];
            if (stamps.size() <= range.offset >> shift) {
                continue;
            }
            range.ForEachRun([&](uint64_t offset, uint64_t bytes) {
                const uint64_t first = offset >> shift;
                const uint64_t end = std::min<uint64_t>(((offset + bytes - 1) >> shift) + 1, stamps.size());
                uint64_t newest = 0;
                for (uint64_t granule = first; granule < end; ++granule) {
                    newest = std::max(newest, stamps[granule]);
                }
                for (uint64_t granule = first; newest > newestSafe && granule < end; ++granule) {
                    const uint64_t stamp = stamps[granule];
                    if (stamp > newestSafe && !(onlySmallMmads && stamp >> 32 > core.lastSmallMmad)) {
                        Report(range, std::max(offset, granule << shift), static_cast<SiteId>(stamp),
                               core.identity.blockIndex, wrote);
                    }
                }
            });
        }
    }
}

void HazardChecker::CheckGlobalRead(const Core& core, const Instruction& instruction, const Range& range,
                                    const Access& read) {
    auto& buffer = *static_cast<Buffer*>(range.space);
    uint32_t* const writes = buffer.lastWrite.Get(buffer.size / kUnitBytes);
    uint32_t* const reads = buffer.lastRead.Get(buffer.size / kUnitBytes);
    uint32_t oldHead = 0;
    uint32_t newHead = 0;
    range.ForEachRun([&](uint64_t offset, uint64_t bytes) {
        ForEachStretch(writes, offset, bytes, [&](uint64_t unit, uint32_t id) {
            if (const Access* write = Find(id)) {
                RequireAfter(core, instruction, range, unit, *write, true);
            }
            return id;
        });
        ForEachStretch(reads, offset, bytes, [&](uint64_t, uint32_t id) {
            if (newHead == 0 || id != oldHead) {
                // A pipe's newer read stands for its older one.
                const Access* head = Find(id);
                Access linked = read;
                linked.previousRead =
                    head != nullptr && head->point.agent == read.point.agent ? head->previousRead : id;
                oldHead = id;
                newHead = Add(linked);
            }
            return newHead;
        });
    });
}

void HazardChecker::CheckGlobalWrite(const Core& core, const Instruction& instruction, const Range& range,
                                     const Access& write) {
    auto& buffer = *static_cast<Buffer*>(range.space);
    uint32_t* const writes = buffer.lastWrite.Get(buffer.size / kUnitBytes);
    uint32_t* const reads = buffer.lastRead.Get(buffer.size / kUnitBytes);
    const uint32_t writeId = Add(write);
    range.ForEachRun([&](uint64_t offset, uint64_t bytes) {
        ForEachStretch(reads, offset, bytes, [&](uint64_t unit, uint32_t id) {
            for (Access* read = Find(id); read != nullptr && read->clearedFor != writeId;
                 read = Find(read->previousRead)) {
                RequireAfter(core, instruction, range, unit, *read, false);
                read->clearedFor = writeId;
            }
            return 0u;
        });
        ForEachStretch(writes, offset, bytes, [&](uint64_t unit, uint32_t id) {
            if (const Access* earlier = Find(id)) {
                RequireAfter(core, instruction, range, unit, *earlier, true);
            }
            return writeId;
        });
    });
}

void HazardChecker::RequireAfter(const Core& core, const Instruction& instruction, const Range& range, uint64_t unit,
                                 const Access& earlier, bool earlierWrote) const {
    if (!core.Follows(instruction.pipe, earlier.point)) {
        Report(range, unit * kUnitBytes, earlier.site, earlier.blockIndex, earlierWrote);
    }
}

void HazardChecker::Report(const Range& range, uint64_t offset, SiteId site, uint32_t blockIndex, bool wrote) const {
    Fail(fault::kHazard, "%s %s, and nothing orders that against the %s by %s on %.3s %u",
         range.isWrite ? "writes" : "reads", memory_.Describe(*range.space, offset).c_str(), wrote ? "write" : "read",
         sites_.Describe(site).c_str(), sites_[site].what.c_str(), blockIndex);
}

uint32_t HazardChecker::Add(const Access& access) {
    if (firstId_ + accesses_.size() >= UINT32_MAX) {
        Fail(fault::kRunaway, "the session has made more accesses to GM than the hazard checker can number");
    }
    accesses_.push_back(access);
    return firstId_ + static_cast<uint32_t>(accesses_.size()) - 1;
}

}  // namespace ascend_sim
