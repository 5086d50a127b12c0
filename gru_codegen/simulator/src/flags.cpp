#include "flags.h"

#include "events.h"

namespace ascend_sim {

void CrossCoreFlags::Reset(const std::vector<Core*>& cores, KernelKind kind, bool complete) {
    cores_ = cores;
    cubes_ = 0;
    for (const Core* core : cores) {
        cubes_ += core->identity.isCube;
    }
    kind_ = kind;
    complete_ = complete;
    ports_.assign(cores.size(), {});
    channels_.clear();
}

void CrossCoreFlags::Set(uint32_t mode, pipe_t pipe, uint32_t id, Site site) {
    SetWithin(kUserFlagIds, mode, pipe, id, site);
}

void CrossCoreFlags::Wait(uint32_t id, Site site) {
    WaitWithin(kUserFlagIds, id, site);
}

void CrossCoreFlags::SyncAll(bool vectorOnly, Site site) {
    enum : uint32_t { kCubesMet = kUserFlagIds, kVectorsArrived, kVectorsReleased, kVectorsMet };
    ascend_sim::Barrier(chip_, PIPE_ALL, site);
    if (vectorOnly) {
        SetWithin(kFlagIds, 0, PIPE_MTE3, kVectorsMet, site);
        WaitWithin(kFlagIds, kVectorsMet, site);
    } else if (chip_.core->identity.isCube) {
        WaitWithin(kFlagIds, kVectorsArrived, site);
        SetWithin(kFlagIds, 0, PIPE_FIX, kCubesMet, site);
        WaitWithin(kFlagIds, kCubesMet, site);
        SetWithin(kFlagIds, 2, PIPE_MTE3, kVectorsReleased, site);
    } else {
        SetWithin(kFlagIds, 2, PIPE_MTE3, kVectorsArrived, site);
        WaitWithin(kFlagIds, kVectorsReleased, site);
    }
}

void CrossCoreFlags::RequireUsable(uint32_t ids, uint32_t id) const {
    RequireWithin("the flag id", id, 0, ids - 1);
    if (kind_ != KernelKind::kMix && kind_ != KernelKind::kMixVector) {
        Fail(fault::kIllegal, "cross-core flags need a __mix__ kernel");
    }
    if (!complete_) {
        Fail(fault::kLaunch, "cross-core flags need all %u blocks to run at once, which %u cube cores cannot do",
             chip_.core->identity.blocks, chip_.options.cube_cores);
    }
}

CrossCoreFlags::Channel& CrossCoreFlags::Open(uint32_t mode, uint32_t id) {
    const Core& core = *chip_.core;
    if (Channel* open = ports_[core.index].out[id][mode]) {
        return *open;
    }
    const bool isCube = core.identity.isCube;
    if ((mode == 1 && isCube) || (mode != 0 && kind_ != KernelKind::kMix)) {
        Fail(fault::kIllegal, "this core has no partner in mode %u", mode);
    }
    const uint32_t block = isCube ? core.index : (core.index - cubes_) / 2;
    const Group cube{block, 1};
    const Group vectors{cubes_ + 2 * block, 2};
    const Group sameKind = isCube ? Group{0, cubes_} : Group{cubes_, static_cast<uint32_t>(cores_.size()) - cubes_};

    Channel& channel = *channels_.emplace_back(std::make_unique<Channel>());
    channel.index = static_cast<uint32_t>(channels_.size()) - 1;
    channel.mode = mode;
    channel.from = mode == 0 ? sameKind : isCube ? cube : vectors;
    channel.to = mode != 2 ? channel.from : isCube ? vectors : cube;
    channel.senders.resize(channel.from.count);
    channel.receivers.resize(channel.to.count);
    for (uint32_t i = 0; i < channel.from.count; ++i) {
        ports_[channel.from.first + i].out[id][mode] = &channel;
    }
    for (uint32_t i = 0; i < channel.to.count; ++i) {
        ports_[channel.to.first + i].in[id][mode] = &channel;
    }
    return channel;
}

// With hazards on, the wait that makes room must be ordered before this set, not merely have run first.
void CrossCoreFlags::RequireRoom(Channel& channel, pipe_t pipe, uint64_t set) {
    if (set < kFlagDepth || (!chip_.options.hazards && set - kFlagDepth < channel.slowestWaits)) {
        return;
    }
    const uint64_t needed = set - kFlagDepth;
    channel.slowestWaits = UINT64_MAX;
    for (uint32_t i = 0; i < channel.to.count; ++i) {
        const Receiver& receiver = channel.receivers[i];
        channel.slowestWaits = std::min(channel.slowestWaits, receiver.waits);
        if (receiver.waits <= needed || !chip_.core->Follows(pipe, receiver.waitPoints[needed % kRounds])) {
            Fail(fault::kFlagOverflow, "nothing keeps this core within %u sets of the waits of %s", kFlagDepth,
                 cores_[channel.to.first + i]->Name().c_str());
        }
    }
}

// A wait cannot tell which set it got, so sets that could overtake each other must not share an id.
void CrossCoreFlags::RequireUnambiguous(const Channel& channel, const Sender& sender, pipe_t pipe, uint32_t id) const {
    const Core& core = *chip_.core;
    if (pipe != sender.lastPipe && !core.Follows(pipe, sender.lastSet)) {
        Fail(fault::kHazard, "this set can overtake %s", chip_.sites.Describe(sender.lastSite).c_str());
    }
    for (uint32_t index = channel.to.first; index < channel.to.first + channel.to.count; ++index) {
        for (const Channel* other : ports_[index].in[id]) {
            if (other == nullptr || other == &channel) {
                continue;
            }
            const Receiver& receiver = other->receivers[index - other->to.first];
            if (receiver.waits < other->started ||
                !core.Follows(pipe, receiver.waitPoints[(receiver.waits - 1) % kRounds])) {
                Fail(fault::kHazard, "%s may not yet have consumed this id's sets in another mode",
                     cores_[index]->Name().c_str());
            }
        }
    }
}

void CrossCoreFlags::SetWithin(uint32_t ids, uint32_t mode, pipe_t pipe, uint32_t id, Site site) {
    const auto describe = [&] { return Format("CrossCoreSetFlag<%u, PIPE_%s>(%u)", mode, kPipeNames[pipe], id); };
    if (!chip_.BeginSync(site, id << 16 | mode << 8 | pipe << 4 | 3, describe)) {
        return;
    }
    Core& core = *chip_.core;
    RequireUsable(ids, id);
    RequireWithin("the mode", mode, 0, kModes - 1);
    if (pipe == PIPE_S || pipe == PIPE_ALL || !HasPipe(core.identity.isCube, pipe)) {
        Fail(fault::kIllegal, "an %s cannot set a flag from this pipe", core.Kind());
    }
    Channel& channel = Open(mode, id);
    Sender& sender = channel.senders[core.index - channel.from.first];
    RequireRoom(channel, pipe, sender.sets);

    const uint32_t slot = sender.sets % kRounds;
    Round& round = channel.rounds[slot];
    if (sender.sets == channel.started) {
        ++channel.started;
        round.arrived = 0;
        round.pipe = pipe;
        round.sites.clear();
        round.clock.assign(core.clocks[PIPE_S].size(), 0);
    }
    if (pipe != round.pipe) {
        Fail(fault::kIllegal, "cores that set a flag together must use one pipe, but another used PIPE_%s",
             kPipeNames[round.pipe]);
    }
    if (chip_.options.hazards) {
        RequireUnambiguous(channel, sender, pipe, id);
        sender.lastSet = core.Advance(pipe);
        core.Release(pipe, round.clock);
    }
    if (std::find(round.sites.begin(), round.sites.end(), core.site) == round.sites.end()) {
        round.sites.push_back(core.site);
    }
    const double time =
        chip_.timing ? chip_.timing->SetFlag(core, pipe, channel.index * kRounds + slot, round.arrived == 0) : 0;
    ++sender.sets;
    sender.lastPipe = pipe;
    sender.lastSite = core.site;

    if (++round.arrived == channel.from.count) {
        ++channel.complete;
        for (uint32_t index = channel.to.first; index < channel.to.first + channel.to.count; ++index) {
            if (chip_.scheduler.IsBlocked(index) && ports_[index].awaitedId == id) {
                chip_.scheduler.Wake(index, time);
            }
        }
    }
    chip_.scheduler.Shuffle();
}

CrossCoreFlags::Channel* CrossCoreFlags::FindToken(uint32_t id) const {
    const uint32_t index = chip_.core->index;
    for (Channel* channel : ports_[index].in[id]) {
        if (channel != nullptr && channel->receivers[index - channel->to.first].waits < channel->complete) {
            return channel;
        }
    }
    return nullptr;
}

void CrossCoreFlags::WaitWithin(uint32_t ids, uint32_t id, Site site) {
    if (!chip_.BeginSync(site, id << 16 | 4, [&] { return Format("CrossCoreWaitFlag(%u)", id); })) {
        return;
    }
    Core& core = *chip_.core;
    RequireUsable(ids, id);
    Channel* channel;
    while ((channel = FindToken(id)) == nullptr) {
        ports_[core.index].awaitedId = id;
        chip_.scheduler.Block();
    }
    Receiver& receiver = channel->receivers[core.index - channel->to.first];
    const uint32_t slot = receiver.waits++ % kRounds;
    const Round& round = channel->rounds[slot];
    for (const SiteId setSite : round.sites) {
        chip_.sites.Connect(setSite, core.site);
    }
    if (chip_.options.hazards) {
        receiver.waitPoints[slot] = core.Advance(PIPE_S);
        core.Acquire(PIPE_S, round.clock);
    }
    if (chip_.timing) {
        chip_.timing->WaitFlag(core, channel->index * kRounds + slot, channel->mode == 0);
    }
}

void CrossCoreFlags::RequireAllConsumed() {
    for (const auto& channel : channels_) {
        for (uint32_t i = 0; i < channel->from.count; ++i) {
            for (uint32_t j = 0; j < channel->to.count; ++j) {
                if (channel->senders[i].sets > channel->receivers[j].waits) {
                    chip_.core = cores_[channel->from.first + i];
                    chip_.core->site = channel->senders[i].lastSite;
                    throw chip_.Locate({fault::kFlagLeftSet,
                                        Format("%s never waits for this flag, so it would leak into the next kernel",
                                               cores_[channel->to.first + j]->Name().c_str())});
                }
            }
        }
    }
}

}  // namespace ascend_sim
