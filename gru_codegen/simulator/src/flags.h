// Synchronisation between cores.
#pragma once

#include "chip.h"

namespace ascend_sim {

class CrossCoreFlags {
public:
    explicit CrossCoreFlags(Chip& chip) : chip_(chip) {}

    // `cores` has the cube cores first. `complete` says that they are all the cores of the launch.
    void Reset(const std::vector<Core*>& cores, KernelKind kind, bool complete);

    void Set(uint32_t mode, pipe_t pipe, uint32_t id, Site site);
    void Wait(uint32_t id, Site site);
    void SyncAll(bool vectorOnly, Site site);

    void RequireAllConsumed();

private:
    static constexpr uint32_t kRounds = kFlagDepth + 1;
    static constexpr uint32_t kModes = 3;

    // Neighbours in `cores_`.
    struct Group {
        uint32_t first;
        uint32_t count;
    };

    struct Round {
        uint32_t arrived = 0;
        pipe_t pipe = PIPE_S;
        std::vector<SiteId> sites;
        Clock clock;
    };

    struct Sender {
        uint64_t sets = 0;
        pipe_t lastPipe = PIPE_S;
        Point lastSet;
        SiteId lastSite = 0;
    };

    struct Receiver {
        uint64_t waits = 0;
        Point waitPoints[kRounds];
    };

    // One id in one mode and direction. Round k gives each receiver a token once every sender has made its k-th set.
    struct Channel {
        uint32_t index;
        uint32_t mode;
        Group from;
        Group to;
        uint64_t started = 0;
        uint64_t complete = 0;
        uint64_t slowestWaits = 0;  // a lower bound
        std::vector<Sender> senders;
        std::vector<Receiver> receivers;
        Round rounds[kRounds];
    };

    struct Port {
        Channel* out[kFlagIds][kModes] = {};
        Channel* in[kFlagIds][kModes] = {};
        uint32_t awaitedId = 0;
    };

    void SetWithin(uint32_t ids, uint32_t mode, pipe_t pipe, uint32_t id, Site site);
    void WaitWithin(uint32_t ids, uint32_t id, Site site);
    void RequireUsable(uint32_t ids, uint32_t id) const;
    Channel& Open(uint32_t mode, uint32_t id);
    void RequireRoom(Channel& channel, pipe_t pipe, uint64_t set);
    void RequireUnambiguous(const Channel& channel, const Sender& sender, pipe_t pipe, uint32_t id) const;
    Channel* FindToken(uint32_t id) const;

    Chip& chip_;
    std::vector<Core*> cores_;
    uint32_t cubes_ = 0;
    KernelKind kind_ = KernelKind::kMix;
    bool complete_ = true;
    std::vector<Port> ports_;
    std::vector<std::unique_ptr<Channel>> channels_;
};

}  // namespace ascend_sim
