// Runs cores as coroutines on the caller's thread.
#pragma once

#include <ucontext.h>

#include <cstdint>
#include <vector>

namespace ascend_sim {

// A stack with a guard page below it.
class Fiber {
public:
    Fiber();
    ~Fiber();
    Fiber(const Fiber&) = delete;
    Fiber& operator=(const Fiber&) = delete;

private:
    friend class Scheduler;
    void* stack_;
    ucontext_t context_;
};

class Scheduler {
public:
    class Task {
    public:
        // Runs on fiber `index`. Returning false abandons all the other fibers.
        virtual bool RunFiber(uint32_t index) noexcept = 0;
        virtual void Resumed(uint32_t index) = 0;

    protected:
        ~Task() = default;
    };

    // With `byTime`, the fiber that is earliest in modelled time goes next and the seed has no effect.
    Scheduler(uint64_t seed, bool byTime) : random_(seed), byTime_(byTime) {}

    // Returns when no fiber can go on.
    void Run(const std::vector<Fiber*>& fibers, Task& task);

    bool IsBlocked(uint32_t index) const { return blocked_[index] != 0; }
    void Block();
    void Wake(uint32_t index, double time);

    // Now and then lets another fiber go first.
    void Shuffle();
    // Lets the fibers go first that are before `time`. A core that ran ahead would book more than its share of GM.
    void CatchUp(double time);

private:
    struct Ready {
        double time;
        uint32_t index;
    };

    static void Enter();
    void Suspend();
    uint64_t NextRandom();
    uint32_t TakeNext();

    uint64_t random_;
    const bool byTime_;
    const std::vector<Fiber*>* fibers_ = nullptr;
    Task* task_ = nullptr;
    std::vector<Ready> ready_;  // latest first, if by time
    std::vector<uint8_t> blocked_;
    uint32_t running_ = 0;
    ucontext_t main_;
};

}  // namespace ascend_sim
