// The timing model: follows the instructions that the cores execute, and works out when each would run.
#pragma once

#include "core.h"
#include "critical_path.h"
#include "scheduler.h"
#include "traffic.h"

namespace ascend_sim {

// Why time passed. Instructions follow these, as kFirstSiteCause + site.
enum Cause : uint32_t {
    kLaunchCause,
    kIssueCause,
    kSyncCause,
    kHopCause,
    kBarrierCause,
    kBandwidthCause,
    kSharedLineCause,
    kFirstSiteCause
};

inline constexpr const char* kCauseNames[] = {
    "launch",           "scalar issue",        "flags and barriers",    "cross-core hop",
    "all-core barrier", "shared GM bandwidth", "cores writing one line"};

// Cube cores, then vector cores, by their place on the chip.
constexpr uint32_t kSeats = 3 * kMaxCubeCores;

struct Slice {
    double start;
    double end;
    uint32_t cause;
    uint8_t seat;
    pipe_t pipe;
};

class TimingModel {
public:
    TimingModel(const AscendSimOptions& options, const Constants& constants, Scheduler& scheduler);

    void BeginLaunch(KernelKind kind, uint32_t blocks);
    void BeginWave(const std::vector<Core*>& cores);
    void EndWave();

    // May let other cores run before it returns.
    void Execute(const Core& core, const Instruction& instruction);

    void SetEvent(const Core& core, pipe_t from, pipe_t to, uint32_t id);
    void WaitEvent(const Core& core, pipe_t from, pipe_t to, uint32_t id);
    void Barrier(const Core& core, pipe_t pipe);

    // A `round` is the caller's number for the sets that make one token. Returns the time of the latest so far.
    double SetFlag(const Core& core, pipe_t pipe, uint32_t round, bool isFirst);
    void WaitFlag(const Core& core, uint32_t round, bool allCores);

    double ElapsedNs() const { return now_.ns; }
    std::vector<double> CriticalPath() const { return chains_.Totals(now_); }
    double BusyNs(uint32_t seat, pipe_t pipe) const { return busy_[seat][pipe]; }
    const std::vector<Slice>& Slices() const { return slices_; }
    uint64_t DroppedSlices() const { return droppedSlices_; }

private:
    static constexpr size_t kMaxSlices = 500'000;  // about 75 MB as a trace file
    static constexpr uint32_t kCacheLines = 512;
    static constexpr uint32_t kCacheLineShift = 6;

    struct Pipe {
        Moment free;  // to start its next instruction
        Moment done;  // with all that it has started
        std::vector<Moment> queue;  // a ring of the times at which its latest calls left the queue
        uint32_t next = 0;
    };

    struct Timeline {
        const Core* core = nullptr;
        uint32_t seat = 0;
        uint64_t operatorsPaid = 0;
        Moment scalar;
        Pipe pipes[kPipes];
        Moment events[kPipes][kPipes][kEventIds];
        uint64_t cachedLines[kCacheLines] = {};  // of the scalar unit's data cache
    };

    void IssueCall(Timeline& timeline, double argumentsNs = 0);
    Moment Enqueue(Timeline& timeline, pipe_t pipe, double argumentsNs = 0);
    Moment Transfer(const Core& core, const Instruction& instruction, const Range& gm, Pipe& pipe);
    double ShareBandwidth(double bytes, double fetchedBytes, bool isCube, double start, double occupancy);
    void ReadScalar(Timeline& timeline, const Instruction& instruction);
    void Record(const Timeline& timeline, pipe_t pipe, uint32_t cause, double start, double end);
    void Trace(const Slice& slice);
    void Compact();

    Scheduler& scheduler_;
    const bool trace_;
    const double cycle_;
    Costs costs_;
    Traffic traffic_;
    const double issue_, cubeOperator_, sync_, scalarMiss_, l2Miss_, hop_, fixpipeVisible_, barrier_;
    const double vectorLaunch_, cubeLaunch_, launchPerCore_;
    const uint32_t queueDepth_;

    Chains chains_;
    Moment now_;  // the end of the last wave
    std::vector<Timeline> timelines_;
    std::vector<Moment> rounds_;
    double busy_[kSeats][kPipes] = {};
    std::vector<Slice> slices_;
    uint64_t droppedSlices_ = 0;
};

}  // namespace ascend_sim
