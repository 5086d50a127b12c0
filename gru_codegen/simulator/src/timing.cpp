#include "timing.h"

#include <cmath>
#include <utility>

namespace ascend_sim {
namespace {

// Cores take turns at GM in pieces of this size, so that long transfers share it instead of queueing.
constexpr uint64_t kTurnBytes = 16 << 10;

}  // namespace

TimingModel::TimingModel(const AscendSimOptions& options, const Constants& constants, Scheduler& scheduler)
    : scheduler_(scheduler),
      trace_(options.trace),
      cycle_(1000.0 / options.clock_mhz),
      costs_(constants, cycle_),
      traffic_(constants, uint64_t{options.l2_mib} << 20, cycle_),
      issue_(Lookup(constants, "issue_cycles") * cycle_),
      cubeOperator_(Lookup(constants, "cube_operator_cycles") * cycle_),
      sync_(Lookup(constants, "sync_cycles") * cycle_),
      scalarMiss_(Lookup(constants, "scalar_miss_cycles") * cycle_),
      l2Miss_(Lookup(constants, "l2_miss_latency_ns")),
      hop_(Lookup(constants, "cross_core_hop_ns")),
      fixpipeVisible_(Lookup(constants, "fixpipe_visible_ns")),
      barrier_(Lookup(constants, "barrier_ns")),
      vectorLaunch_(Lookup(constants, "vector_launch_ns")),
      cubeLaunch_(Lookup(constants, "cube_launch_ns")),
      launchPerCore_(Lookup(constants, "launch_per_core_ns")),
      queueDepth_(static_cast<uint32_t>(std::clamp(Lookup(constants, "queue_depth"), 1.0, 4096.0))) {}

void TimingModel::BeginLaunch(KernelKind kind, uint32_t blocks) {
    const double fixed = kind == KernelKind::kVector ? vectorLaunch_ : cubeLaunch_;
    const double start = now_.ns;
    now_ = chains_.After(now_, kLaunchCause, fixed + launchPerCore_ * blocks * (kind == KernelKind::kMix ? 2 : 1));
    Trace({start, now_.ns, kLaunchCause, kSeats, PIPE_S});
    traffic_.BeginLaunch();
}

void TimingModel::BeginWave(const std::vector<Core*>& cores) {
    timelines_.assign(cores.size(), {});
    rounds_.clear();
    uint32_t nextSeat[2] = {kMaxCubeCores, 0};
    for (const Core* core : cores) {
        Timeline& timeline = timelines_[core->index];
        timeline.core = core;
        timeline.seat = nextSeat[core->identity.isCube]++;
        timeline.scalar = now_;
        for (uint32_t pipe = PIPE_S + 1; pipe < kPipes; ++pipe) {
            timeline.pipes[pipe].queue.resize(HasPipe(core->identity.isCube, static_cast<pipe_t>(pipe)) ? queueDepth_
                                                                                                        : 0);
        }
    }
}

void TimingModel::EndWave() {
    for (const Timeline& timeline : timelines_) {
        now_ = Later(now_, timeline.scalar);
        for (const Pipe& pipe : timeline.pipes) {
            now_ = Later(now_, Later(pipe.free, pipe.done));
        }
    }
}

void TimingModel::IssueCall(Timeline& timeline, double argumentsNs) {
    if (chains_.NeedsCompacting()) {
        Compact();
    }
    const Core& core = *timeline.core;
    const uint64_t operators = core.operators - std::exchange(timeline.operatorsPaid, core.operators);
    const double ns = issue_ + argumentsNs + (core.identity.isCube ? operators * cubeOperator_ : 0);
    timeline.scalar = chains_.After(timeline.scalar, kIssueCause, ns);
    busy_[timeline.seat][PIPE_S] += ns;
}

// Returns when the call reaches the head of its pipe. The scalar unit stalls while the pipe's queue is full.
Moment TimingModel::Enqueue(Timeline& timeline, pipe_t pipe, double argumentsNs) {
    IssueCall(timeline, argumentsNs);
    if (pipe == PIPE_S) {
        return timeline.scalar;
    }
    Pipe& state = timeline.pipes[pipe];
    Moment& place = state.queue[state.next];
    state.next = state.next + 1 == queueDepth_ ? 0 : state.next + 1;
    timeline.scalar = Later(timeline.scalar, place);
    return place = state.free = Later(timeline.scalar, state.free);
}

void TimingModel::Execute(const Core& core, const Instruction& instruction) {
    Timeline& timeline = timelines_[core.index];
    if (instruction.work == Work::kScalarRead) {
        return ReadScalar(timeline, instruction);
    }
    const Range* gm = nullptr;
    for (const Range& range : instruction.ranges) {
        gm = range.space->memory == kGm ? &range : gm;
    }
    Pipe& pipe = timeline.pipes[instruction.pipe];
    const double start = Enqueue(timeline, instruction.pipe, costs_.ArgumentsNs(instruction, core.identity.isCube)).ns;
    const uint32_t cause = kFirstSiteCause + instruction.site;
    Moment done;
    if (gm == nullptr) {
        const Cost cost = costs_.OnChip(instruction);
        pipe.free = chains_.After(pipe.free, cause, cost.occupancy);
        done = chains_.After(pipe.free, cause, cost.latency);
    } else {
        done = Transfer(core, instruction, *gm, pipe);
    }
    const double earlierDone = pipe.done.ns;
    pipe.done = Later(pipe.done, done);
    Record(timeline, instruction.pipe, cause, std::max(start, earlierDone), pipe.done.ns);
}

// Holds the pipe for a copy to or from GM, and returns when the copy is complete.
Moment TimingModel::Transfer(const Core& core, const Instruction& instruction, const Range& gm, Pipe& pipe) {
    const double start = pipe.free.ns;
    scheduler_.CatchUp(start);
    const Range rows = RowsInGm(instruction, gm);
    const Lines lines = LinesOf(rows);
    const Cost cost =
        costs_.ThroughGm(instruction, gm, lines, gm.isWrite ? INFINITY : traffic_.ReadRateLimit(gm, core.index));
    const double queued = gm.isWrite && lines.partial != 0 ? traffic_.AwaitWriters(rows, core.index, start) : 0;
    const uint32_t cause = kFirstSiteCause + instruction.site;
    pipe.free = chains_.After(pipe.free, cause, cost.occupancy);

    // A write that misses costs HBM time too, for the line that it evicts, but does not wait for a reply.
    double fetched = static_cast<double>(traffic_.Fetch(gm));
    if (lines.ragged) {  // rows that share a line each fetch it
        fetched = std::min(1.0, fetched / gm.shape.TotalBytes()) * lines.Bytes();
    }
    const double delay = ShareBandwidth(lines.Bytes(), fetched, core.identity.isCube, start, cost.occupancy);
    if (delay > 0) {
        pipe.free = chains_.After(pipe.free, kBandwidthCause, delay);
    }
    const Moment done = chains_.After(pipe.free, cause, cost.latency + (fetched != 0 && !gm.isWrite ? l2Miss_ : 0));
    return queued > 0 ? chains_.After(done, kSharedLineCause, queued) : done;
}

// Returns how much longer than `occupancy` the other cores make a transfer take.
double TimingModel::ShareBandwidth(double bytes, double fetchedBytes, bool isCube, double start, double occupancy) {
    const uint64_t turns = DivideUp(static_cast<uint64_t>(bytes), kTurnBytes);
    const double share = 1.0 / turns;
    double delay = 0;
    for (uint64_t turn = 0; turn < turns; ++turn) {
        const double now = start + delay + turn * share * occupancy;
        scheduler_.CatchUp(now);
        const double served = traffic_.Book(now, share * bytes, share * fetchedBytes, isCube);
        delay += std::max(0.0, served - now - share * occupancy);
    }
    return delay;
}

void TimingModel::ReadScalar(Timeline& timeline, const Instruction& instruction) {
    IssueCall(timeline, costs_.ArgumentsNs(instruction, timeline.core->identity.isCube));
    const Range& range = instruction.ranges[0];
    const uint64_t line =
        (uint64_t{static_cast<const Buffer*>(range.space)->index} + 1) << 48 | range.offset >> kCacheLineShift;
    uint64_t& cached = timeline.cachedLines[line % kCacheLines];
    if (cached != line) {
        cached = line;
        const uint32_t cause = kFirstSiteCause + instruction.site;
        Record(timeline, PIPE_S, cause, timeline.scalar.ns, timeline.scalar.ns + scalarMiss_);
        timeline.scalar = chains_.After(timeline.scalar, cause, scalarMiss_);
    }
}

void TimingModel::SetEvent(const Core& core, pipe_t from, pipe_t to, uint32_t id) {
    Timeline& timeline = timelines_[core.index];
    const Moment reached = Enqueue(timeline, from);
    timeline.events[from][to][id] = Later(reached, timeline.pipes[from].done);
}

void TimingModel::WaitEvent(const Core& core, pipe_t from, pipe_t to, uint32_t id) {
    Timeline& timeline = timelines_[core.index];
    const Moment reached = Enqueue(timeline, to);
    const Moment set = std::exchange(timeline.events[from][to][id], {});
    (to == PIPE_S ? timeline.scalar : timeline.pipes[to].free) = chains_.After(Later(reached, set), kSyncCause, sync_);
}

void TimingModel::Barrier(const Core& core, pipe_t pipe) {
    Timeline& timeline = timelines_[core.index];
    if (pipe != PIPE_ALL) {
        const Moment reached = Enqueue(timeline, pipe);
        timeline.pipes[pipe].free = chains_.After(Later(reached, timeline.pipes[pipe].done), kSyncCause, sync_);
        return;
    }
    IssueCall(timeline);
    for (const Pipe& each : timeline.pipes) {
        timeline.scalar = Later(timeline.scalar, Later(each.free, each.done));
    }
    timeline.scalar = chains_.After(timeline.scalar, kSyncCause, sync_);
}

double TimingModel::SetFlag(const Core& core, pipe_t pipe, uint32_t round, bool isFirst) {
    Timeline& timeline = timelines_[core.index];
    const Moment reached = Enqueue(timeline, pipe);
    Moment done = timeline.pipes[pipe].done;
    // A Fixpipe has finished with L0C well before another core can see what it wrote.
    if (pipe == PIPE_FIX && done.ns > 0) {
        done = chains_.After(done, kHopCause, fixpipeVisible_);
    }
    const Moment set = Later(reached, done);
    rounds_.resize(std::max<size_t>(rounds_.size(), round + 1));
    rounds_[round] = isFirst ? set : Later(rounds_[round], set);
    return rounds_[round].ns;
}

void TimingModel::WaitFlag(const Core& core, uint32_t round, bool allCores) {
    Timeline& timeline = timelines_[core.index];
    IssueCall(timeline);
    const Moment arrival =
        chains_.After(rounds_[round], allCores ? kBarrierCause : kHopCause, allCores ? barrier_ : hop_);
    if (arrival.ns > timeline.scalar.ns) {
        Trace(
            {timeline.scalar.ns, arrival.ns, kFirstSiteCause + core.site, static_cast<uint8_t>(timeline.seat), PIPE_S});
    }
    timeline.scalar = Later(timeline.scalar, arrival);
}

void TimingModel::Record(const Timeline& timeline, pipe_t pipe, uint32_t cause, double start, double end) {
    busy_[timeline.seat][pipe] += end - start;
    Trace({start, end, cause, static_cast<uint8_t>(timeline.seat), pipe});
}

void TimingModel::Trace(const Slice& slice) {
    if (!trace_) {
        return;
    }
    if (slices_.size() < kMaxSlices) {
        slices_.push_back(slice);
    } else {
        ++droppedSlices_;
    }
}

// A suspended core holds no moment outside these members.
void TimingModel::Compact() {
    std::vector<Moment*> live{&now_};
    const auto keep = [&](auto& moments) {
        for (Moment& moment : moments) {
            if (moment.link != 0) {
                live.push_back(&moment);
            }
        }
    };
    keep(rounds_);
    for (Timeline& timeline : timelines_) {
        live.push_back(&timeline.scalar);
        for (Pipe& pipe : timeline.pipes) {
            live.push_back(&pipe.free);
            live.push_back(&pipe.done);
            keep(pipe.queue);
        }
        for (auto& from : timeline.events) {
            for (auto& pair : from) {
                keep(pair);
            }
        }
    }
    chains_.Compact(live);
}

}  // namespace ascend_sim
