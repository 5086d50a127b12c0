// The memories: their bytes, which of those have been written, and their names for fault messages.
#pragma once

#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "arch.h"
#include "ascend_sim_runtime.h"

namespace ascend_sim {

// Zeroed memory whose pages cost nothing until they are touched.
template <typename T>
class LazyArray {
public:
    // Allocates on the first call.
    T* Get(size_t count) {
        if (items_ == nullptr) {
            items_.reset(static_cast<T*>(std::calloc(count + 1, sizeof(T))));
            if (items_ == nullptr) {
                throw std::bad_alloc();
            }
        }
        return items_.get();
    }

private:
    struct Free {
        void operator()(T* items) const { std::free(items); }
    };
    std::unique_ptr<T, Free> items_;
};

// Written-ness is kept as one byte, 0 or 1, for each unit.
constexpr uint32_t kUnitBytes = 2;

// One core's UB, L1 or L0, or one buffer in GM.
struct Space {
    Memory memory = kGm;
    uint8_t* data = nullptr;
    uint8_t* written = nullptr;  // null for an input, and when nothing is tracked

    // The offset of the first byte never written, or -1.
    int64_t FindUnwritten(uint64_t offset, uint64_t bytes) const {
        const void* found =
            written == nullptr ? nullptr : std::memchr(written + offset / kUnitBytes, 0, bytes / kUnitBytes);
        return found == nullptr ? -1 : (static_cast<const uint8_t*>(found) - written) * kUnitBytes;
    }

    void Mark(uint64_t offset, uint64_t bytes, bool isWritten) {
        if (written != nullptr) {
            std::memset(written + offset / kUnitBytes, isWritten, bytes / kUnitBytes);
        }
    }
};

// It outlives its launch, so that the next one pays only for clearing what it uses.
struct LocalMemory : Space {
    // For each pipe and granule: the last read and the last write, as sequence number << 32 | site.
    std::vector<uint64_t> stamps[2][kPipes];

    void Reset(Memory kind, bool withData, bool tracked);

    // Makes the first `bytes` ready for use.
    void Reach(uint64_t bytes) {
        if (written != nullptr && bytes > reached_) {
            const uint64_t end = RoundUp(bytes, kBlockBytes);
            Mark(reached_, end - reached_, false);
            reached_ = end;
        }
    }

private:
    LazyArray<uint8_t> dataStore_;
    LazyArray<uint8_t> writtenStore_;
    uint64_t reached_ = 0;
};

struct Buffer : Space {
    std::string name;
    uint64_t address = 0;
    uint64_t size = 0;
    uint32_t index = 0;
    AscendSimRole role = ASCEND_SIM_INPUT;
    LazyArray<uint8_t> writtenStore;
    // For each unit: its last write, and the head of its list of reads since.
    LazyArray<uint32_t> lastWrite;
    LazyArray<uint32_t> lastRead;
};

class MemoryMap {
public:
    bool AddBuffer(const char* name, uint64_t address, uint64_t size, AscendSimRole role);
    void NameRegion(Memory memory, uint64_t offset, uint64_t size, const char* name);

    // The buffer that holds all of these bytes. Faults if there is none.
    Buffer& Resolve(uint64_t address, uint64_t bytes);
    std::string Describe(const Space& space, uint64_t offset) const;
    void RequireOutputsWritten() const;

private:
    struct Region {
        Memory memory;
        uint64_t offset;
        uint64_t size;
        std::string name;
    };

    std::vector<std::unique_ptr<Buffer>> buffers_;
    std::vector<Region> regions_;
};

}  // namespace ascend_sim
