#include "memory.h"

#include "fault.h"

namespace ascend_sim {

void LocalMemory::Reset(Memory kind, bool withData, bool tracked) {
    memory = kind;
    data = withData ? dataStore_.Get(kMemories[kind].capacity) : nullptr;
    written = tracked ? writtenStore_.Get(kMemories[kind].capacity / kUnitBytes) : nullptr;
    reached_ = 0;
    for (auto& perPipe : stamps) {
        for (std::vector<uint64_t>& granules : perPipe) {
            granules.clear();
        }
    }
}

bool MemoryMap::AddBuffer(const char* name, uint64_t address, uint64_t size, AscendSimRole role) {
    for (const auto& other : buffers_) {
        const bool overlaps =
            size != 0 && other->size != 0 && address < other->address + other->size && other->address < address + size;
        if (overlaps && (role != ASCEND_SIM_INPUT || other->role != ASCEND_SIM_INPUT)) {
            return false;
        }
    }
    auto buffer = std::make_unique<Buffer>();
    buffer->data = reinterpret_cast<uint8_t*>(address);
    buffer->name = name;
    buffer->address = address;
    buffer->size = size;
    buffer->index = static_cast<uint32_t>(buffers_.size());
    buffer->role = role;
    buffers_.push_back(std::move(buffer));
    return true;
}

void MemoryMap::NameRegion(Memory memory, uint64_t offset, uint64_t size, const char* name) {
    regions_.push_back({memory, offset, size, name});
}

Buffer& MemoryMap::Resolve(uint64_t address, uint64_t bytes) {
    for (const auto& buffer : buffers_) {
        const uint64_t offset = address - buffer->address;
        if (offset < buffer->size && bytes <= buffer->size - offset) {
            return *buffer;
        }
    }
    const Buffer* below = nullptr;
    for (const auto& buffer : buffers_) {
        if (buffer->address <= address && (below == nullptr || buffer->address > below->address)) {
            below = buffer.get();
        }
    }
    if (below == nullptr) {
        Fail(fault::kOutOfRange, "GM address 0x%" PRIx64 " lies below every buffer", address);
    }
    const uint64_t offset = address - below->address;
    Fail(fault::kOutOfRange, "touches bytes %" PRIu64 "..%" PRIu64 " of GM buffer '%s', which has %" PRIu64, offset,
         offset + bytes, below->name.c_str(), below->size);
}

std::string MemoryMap::Describe(const Space& space, uint64_t offset) const {
    if (space.memory == kGm) {
        return Format("byte %" PRIu64 " of GM buffer '%s'", offset, static_cast<const Buffer&>(space).name.c_str());
    }
    std::string text = Format("byte %" PRIu64 " of %s", offset, kMemories[space.memory].name);
    for (const Region& region : regions_) {
        if (region.memory == space.memory && offset - region.offset < region.size) {
            text += Format(" ('%s' + %" PRIu64 ")", region.name.c_str(), offset - region.offset);
        }
    }
    return text;
}

void MemoryMap::RequireOutputsWritten() const {
    for (const auto& buffer : buffers_) {
        if (buffer->role != ASCEND_SIM_OUTPUT || buffer->size == 0) {
            continue;
        }
        const int64_t offset = buffer->written == nullptr ? 0 : buffer->FindUnwritten(0, buffer->size);
        if (offset >= 0) {
            Fail(fault::kOutputUnwritten, "no launch wrote %s", Describe(*buffer, offset).c_str());
        }
    }
}

}  // namespace ascend_sim
