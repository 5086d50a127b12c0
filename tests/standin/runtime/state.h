// The stand-in's devices. Work waits in its stream, and is done only once the host waits for it: the latest order
// that a device may choose, and the same in every run.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "acl/acl.h"
#include "standin.h"

namespace standin {

constexpr int kDevices = 2;

using Work = std::function<void()>;
using Graph = std::vector<Work>;
using Limits = std::array<std::optional<uint32_t>, 2>;  // by aclrtDevResLimitType

struct Stream {
    int device = 0;
    std::deque<Work> queue;
    uint64_t done = 0;
    uint64_t lastSubmission = 0;
    Graph* capture = nullptr;
    Limits limits;
    std::string fault;
    bool isPolled = false;

    uint64_t Submitted() const { return done + queue.size(); }
};

struct Allocation {
    size_t bytes;
    int device;  // kHost for pinned memory
};
constexpr int kHost = -1;

struct State {
    std::mutex mutex;  // guards all of this, and is held while work is done
    std::deque<Stream> streams;
    std::map<const uint8_t*, Allocation> memory;
    Limits limits[kDevices];
    std::map<std::string, double> settings;
    std::string log;
    uint64_t submissions = 0;
    double clockUs = 0;
};

State& Shared();
using Lock = std::lock_guard<std::mutex>;

inline thread_local int currentDevice = -1;

uint32_t Cores(int device, const Stream* stream, aclrtDevResLimitType type);

// Called without the lock. Holds back other threads while a test has stalled the runtime.
void AwaitTurn();

// The rest need the lock.
double Setting(const char* name);
void Log(const std::string& name, const void* stream, uint32_t blocks = 0, bool inBatchMode = false);
aclError Enqueue(aclrtStream stream, Work work);
// Only from within work. Does the stream's first `count` items.
void Advance(Stream& stream, uint64_t count);
// From the host: the same, and returns any fault.
aclError Finish(Stream& stream, uint64_t count);
aclError FinishDevice(int device);
// The allocation that holds the address, or null.
const std::pair<const uint8_t* const, Allocation>* Owner(const void* address);

}  // namespace standin
