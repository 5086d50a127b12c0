#include "launch.h"

#include <mutex>

#include "events.h"

namespace ascend_sim {
namespace {

constexpr uint32_t kMaxBlocks = 65535;

struct Processor {
    Core core;
    Fiber fiber;
};

// Processors are kept between launches and sessions: fresh pages would cost more than a small kernel does.
class ProcessorPool {
public:
    std::unique_ptr<Processor> Take(bool isCube) {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (idle_[isCube].empty()) {
            return std::make_unique<Processor>();
        }
        std::unique_ptr<Processor> processor = std::move(idle_[isCube].back());
        idle_[isCube].pop_back();
        return processor;
    }

    void Return(std::unique_ptr<Processor> processor) {
        const std::lock_guard<std::mutex> lock(mutex_);
        idle_[processor->core.identity.isCube].push_back(std::move(processor));
    }

private:
    std::mutex mutex_;
    std::vector<std::unique_ptr<Processor>> idle_[2];
};

// Never destroyed, since another thread may still be in a launch when the process exits.
ProcessorPool& Pool() {
    static ProcessorPool& pool = *new ProcessorPool;
    return pool;
}

// The blocks that are on the chip at one time.
class Wave final : Scheduler::Task {
public:
    Wave(Chip& chip, CrossCoreFlags& flags, const Kernel& kernel) : chip_(chip), flags_(flags), kernel_(kernel) {}

    ~Wave() {
        chip_.core = nullptr;
        while (!processors_.empty()) {
            Pool().Return(std::move(processors_.back()));
            processors_.pop_back();
        }
    }

    void Run(uint32_t firstBlock, uint32_t blocks) {
        const uint32_t cubesPerBlock = kernel_.kind == KernelKind::kMix || kernel_.kind == KernelKind::kCube;
        const uint32_t vectorsPerBlock = kernel_.kind == KernelKind::kMix ? 2 : 1 - cubesPerBlock;
        firstAgent_ = firstBlock * (cubesPerBlock + vectorsPerBlock) * kPipes;
        clockWidth_ = chip_.options.hazards ? blocks * (cubesPerBlock + vectorsPerBlock) * kPipes : 0;
        for (uint32_t i = 0; i < blocks * cubesPerBlock; ++i) {
            AddCore({true, firstBlock + i, 0, kernel_.blocks});
        }
        for (uint32_t i = 0; i < blocks * vectorsPerBlock; ++i) {
            AddCore({false, firstBlock * vectorsPerBlock + i, i % vectorsPerBlock, kernel_.blocks});
        }
        flags_.Reset(cores_, kernel_.kind, blocks == kernel_.blocks);
        if (chip_.timing) {
            chip_.timing->BeginWave(cores_);
        }
        chip_.scheduler.Run(fibers_, *this);
        if (fault_) {
            throw *fault_;
        }
        RequireNoneBlocked();
        flags_.RequireAllConsumed();
        if (chip_.timing) {
            chip_.timing->EndWave();
        }
    }

private:
    void AddCore(const Identity& identity) {
        Processor& processor = *processors_.emplace_back(Pool().Take(identity.isCube));
        Core& core = processor.core;
        core.Reset(identity, clockWidth_, chip_.options.arithmetic);
        core.index = static_cast<uint32_t>(cores_.size());
        core.clockBase = firstAgent_;
        core.firstAgent = firstAgent_ + core.index * kPipes;
        core.site = chip_.sites.Find(kernel_.site, UINT64_MAX, [] { return std::string("launch"); });
        cores_.push_back(&core);
        fibers_.push_back(&processor.fiber);
    }

    bool RunFiber(uint32_t) noexcept override {
        try {
            kernel_.body(kernel_.closure);
            RequireCleanExit(chip_);
        } catch (const Fault& fault) {
            fault_ = chip_.Locate(fault);
        } catch (const std::bad_alloc&) {
            fault_ = HostMemoryFault();
        } catch (const std::exception& error) {
            fault_ = chip_.Locate({fault::kLaunch, Format("the host failed: %s", error.what())});
        }
        return !fault_;
    }

    void Resumed(uint32_t index) override {
        chip_.core = cores_[index];
        chip_.operators = 0;  // what a core did after its last call is not the next one's
    }

    // Names the first core that is stuck at each site.
    void RequireNoneBlocked() {
        std::vector<SiteId> seen;
        std::string others;
        for (Core* core : cores_) {
            if (!chip_.scheduler.IsBlocked(core->index) || std::count(seen.begin(), seen.end(), core->site) != 0) {
                continue;
            }
            if (seen.empty()) {
                chip_.core = core;
            } else {
                others += Format("; %s is stuck in %s", core->Name().c_str(), chip_.sites.Describe(core->site).c_str());
            }
            seen.push_back(core->site);
        }
        if (!seen.empty()) {
            throw chip_.Locate({fault::kDeadlock, "no running core is left to set this flag" + others});
        }
    }

    Chip& chip_;
    CrossCoreFlags& flags_;
    const Kernel& kernel_;
    uint32_t firstAgent_ = 0;
    size_t clockWidth_ = 0;
    std::vector<std::unique_ptr<Processor>> processors_;
    std::vector<Core*> cores_;
    std::vector<Fiber*> fibers_;
    std::optional<Fault> fault_;
};

}  // namespace

void RunKernel(Chip& chip, CrossCoreFlags& flags, const Kernel& kernel) {
    if (kernel.blocks == 0 || kernel.blocks > kMaxBlocks) {
        Fail(fault::kLaunch, "%s:%u: the block count is %u, outside 1..%u", kernel.site.file, kernel.site.line,
             kernel.blocks, kMaxBlocks);
    }
    const bool vectorOnly = kernel.kind == KernelKind::kVector || kernel.kind == KernelKind::kMixVector;
    const uint32_t room = chip.options.cube_cores * (vectorOnly ? 2 : 1);
    if (kernel.kind == KernelKind::kMix && kernel.blocks > room) {
        Fail(fault::kLaunch, "%s:%u: a cube and vector kernel of %u blocks would hang a chip with %u cube cores",
             kernel.site.file, kernel.site.line, kernel.blocks, room);
    }
    chip.calls = 0;
    chip.hazards.BeginLaunch();
    if (chip.options.timing) {
        if (!chip.timing) {
            chip.timing = std::make_unique<TimingModel>(chip.options, chip.constants, chip.scheduler);
        }
        chip.timing->BeginLaunch(kernel.kind, kernel.blocks);
    }
    try {
        for (uint32_t first = 0; first < kernel.blocks; first += room) {
            Wave(chip, flags, kernel).Run(first, std::min(room, kernel.blocks - first));
        }
    } catch (const Fault& fault) {
        if (!chip.deferred || fault.kind == fault::kHazard) {
            throw;
        }
    }
    if (chip.deferred) {
        throw *chip.deferred;
    }
}

}  // namespace ascend_sim
