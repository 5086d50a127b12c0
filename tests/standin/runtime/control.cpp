// What control.py calls.
#include <chrono>
#include <condition_variable>
#include <thread>

#include "state.h"

namespace standin {
namespace {

struct Stall {
    std::mutex mutex;
    std::condition_variable ended;
    std::optional<std::thread::id> owner;
    std::chrono::duration<double> patience{};
};

Stall& stall = *new Stall;

}  // namespace

void AwaitTurn() {
    std::unique_lock lock(stall.mutex);
    if (stall.owner && stall.owner != std::this_thread::get_id()) {
        // If the owner is waiting for this thread, it would wait for ever.
        if (!stall.ended.wait_for(lock, stall.patience, [] { return !stall.owner; })) {
            stall.owner.reset();
        }
    }
}

double Setting(const char* name) {
    const auto found = Shared().settings.find(name);
    return found == Shared().settings.end() ? 0 : found->second;
}

void Log(const std::string& name, const void* stream, uint32_t blocks, bool inBatchMode) {
    if (Setting("log") != 0) {
        const std::string handle = std::to_string(reinterpret_cast<uintptr_t>(stream));
        Shared().log += name + " " + handle + " " + std::to_string(blocks) + (inBatchMode ? " 1\n" : " 0\n");
    }
}

}  // namespace standin

using namespace standin;

extern "C" void standinSet(const char* name, double value) {
    const Lock lock(Shared().mutex);
    Shared().settings[name] = value;
}

extern "C" const char* standinTakeLog() {
    thread_local std::string taken;
    const Lock lock(Shared().mutex);
    taken = std::exchange(Shared().log, "");
    return taken.c_str();
}

extern "C" void standinStall(double patienceSeconds) {
    const Lock lock(stall.mutex);
    stall.owner = std::this_thread::get_id();
    stall.patience = std::chrono::duration<double>(patienceSeconds);
}

// Returns whether the stall had to be ended early.
extern "C" int standinResume() {
    const Lock lock(stall.mutex);
    stall.ended.notify_all();
    return !std::exchange(stall.owner, std::nullopt);
}
