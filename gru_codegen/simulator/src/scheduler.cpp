#include "scheduler.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace ascend_sim {
namespace {

constexpr size_t kStackBytes = 512 << 10;
constexpr size_t kGuardBytes = 64 << 10;

// makecontext cannot pass a pointer portably.
thread_local Scheduler* entering = nullptr;

}  // namespace

Fiber::Fiber() : stack_(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (stack_ == MAP_FAILED) {
        throw std::bad_alloc();
    }
    mprotect(stack_, kGuardBytes, PROT_NONE);
}

Fiber::~Fiber() {
    munmap(stack_, kStackBytes);
}

void Scheduler::Run(const std::vector<Fiber*>& fibers, Task& task) {
    fibers_ = &fibers;
    task_ = &task;
    ready_.clear();
    blocked_.assign(fibers.size(), 0);
    for (running_ = 0; running_ < fibers.size(); ++running_) {
        getcontext(&fibers[running_]->context_);
        Fiber& fiber = *fibers[running_];
        fiber.context_.uc_stack.ss_sp = fiber.stack_;
        fiber.context_.uc_stack.ss_size = kStackBytes;
        fiber.context_.uc_link = &main_;
        makecontext(&fiber.context_, &Scheduler::Enter, 0);
        Wake(running_, 0);
    }
    entering = this;
    while (!ready_.empty()) {
        running_ = TakeNext();
        task.Resumed(running_);
        swapcontext(&main_, &fibers[running_]->context_);
    }
}

void Scheduler::Enter() {
    Scheduler& self = *entering;
    if (!self.task_->RunFiber(self.running_)) {
        self.ready_.clear();
    }
}

// Goes straight to the next fiber, since each switch costs a system call.
void Scheduler::Suspend() {
    Fiber& from = *(*fibers_)[running_];
    if (ready_.empty()) {
        swapcontext(&from.context_, &main_);
        return;
    }
    running_ = TakeNext();
    task_->Resumed(running_);
    Fiber& to = *(*fibers_)[running_];
    if (&to != &from) {
        swapcontext(&from.context_, &to.context_);
    }
}

void Scheduler::Block() {
    blocked_[running_] = 1;
    Suspend();
}

void Scheduler::Wake(uint32_t index, double time) {
    blocked_[index] = 0;
    const auto place = byTime_ ? std::partition_point(ready_.begin(), ready_.end(),
                                                      [&](const Ready& other) { return other.time > time; })
                               : ready_.end();
    ready_.insert(place, {time, index});
}

void Scheduler::Shuffle() {
    if (!byTime_ && NextRandom() % 8 == 0) {
        Wake(running_, 0);
        Suspend();
    }
}

void Scheduler::CatchUp(double time) {
    if (!ready_.empty() && ready_.back().time < time) {
        Wake(running_, time);
        Suspend();
    }
}

// SplitMix64.
uint64_t Scheduler::NextRandom() {
    uint64_t value = random_ += 0x9e3779b97f4a7c15u;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9u;
    value = (value ^ value >> 27) * 0x94d049bb133111ebu;
    return value ^ value >> 31;
}

uint32_t Scheduler::TakeNext() {
    if (!byTime_) {
        std::swap(ready_[NextRandom() % ready_.size()], ready_.back());
    }
    const uint32_t index = ready_.back().index;
    ready_.pop_back();
    return index;
}

}  // namespace ascend_sim
