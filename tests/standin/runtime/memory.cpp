// Device memory and pinned memory, which are both the host's.
#include <cstdlib>
#include <cstring>

#include "state.h"

namespace standin {
namespace {

constexpr size_t kAlignment = 512;
constexpr size_t kCapacity = size_t{4} << 30;

aclError Allocate(void** address, size_t bytes, int device) {
    if (bytes == 0) {
        return Fail(ACL_ERROR_INVALID_PARAM, "cannot allocate 0 bytes");
    }
    if (bytes > kCapacity || posix_memalign(address, kAlignment, bytes) != 0) {
        return Fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory");
    }
    std::memset(*address, 0xFF, bytes);  // NaN in every floating type
    const Lock lock(Shared().mutex);
    Shared().memory[static_cast<uint8_t*>(*address)] = {bytes, device};
    return ACL_SUCCESS;
}

bool Holds(const void* address, size_t bytes) {
    const auto* owner = Owner(address);
    return owner != nullptr && static_cast<const uint8_t*>(address) + bytes <= owner->first + owner->second.bytes;
}

}  // namespace

const std::pair<const uint8_t* const, Allocation>* Owner(const void* address) {
    auto next = Shared().memory.upper_bound(static_cast<const uint8_t*>(address));
    if (next == Shared().memory.begin()) {
        return nullptr;
    }
    --next;
    return address < next->first + next->second.bytes ? &*next : nullptr;
}

}  // namespace standin

using namespace standin;

aclError aclrtMalloc(void** address, size_t bytes, aclrtMemMallocPolicy) {
    return currentDevice < 0 ? Fail(ACL_ERROR_RT_CONTEXT_NULL, "this thread has no device")
                             : Allocate(address, bytes, currentDevice);
}

aclError aclrtMallocAlign32(void** address, size_t bytes, aclrtMemMallocPolicy policy) {
    return aclrtMalloc(address, bytes, policy);
}

aclError aclrtMallocHost(void** address, size_t bytes) {
    return Allocate(address, bytes, kHost);
}

aclError aclrtFree(void* address) {
    const Lock lock(Shared().mutex);
    if (Shared().memory.erase(static_cast<uint8_t*>(address)) == 0) {
        return Fail(ACL_ERROR_INVALID_PARAM, "the runtime did not allocate this");
    }
    std::free(address);
    return ACL_SUCCESS;
}

aclError aclrtFreeHost(void* address) {
    return aclrtFree(address);
}

aclError aclrtGetMemInfo(aclrtMemAttr, size_t* free, size_t* total) {
    const Lock lock(Shared().mutex);
    *free = *total = kCapacity;
    for (const auto& [address, allocation] : Shared().memory) {
        *free -= allocation.device == currentDevice ? std::min(*free, allocation.bytes) : 0;
    }
    return ACL_SUCCESS;
}

aclError aclrtPointerGetAttributes(const void* address, aclrtPtrAttributes* attributes) {
    const Lock lock(Shared().mutex);
    const auto* owner = Owner(address);
    *attributes = {};
    if (owner == nullptr) {
        attributes->location.type = ACL_MEM_LOCATION_TYPE_UNREGISTERED;
    } else if (owner->second.device != kHost) {
        attributes->location = {static_cast<uint32_t>(owner->second.device), ACL_MEM_LOCATION_TYPE_DEVICE};
    }
    return ACL_SUCCESS;
}

// It waits for no stream.
aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind kind) {
    const Lock lock(Shared().mutex);
    if (bytes > room || (bytes > 0 && !Holds(kind == ACL_MEMCPY_HOST_TO_DEVICE ? to : from, bytes))) {
        return Fail(ACL_ERROR_INVALID_PARAM, "the copy does not fit its device memory");
    }
    std::memcpy(to, from, bytes);
    return ACL_SUCCESS;
}

// A copy from or to memory that is not pinned waits for the stream.
aclError aclrtMemcpyAsync(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind, aclrtStream stream) {
    if (bytes > room) {
        return Fail(ACL_ERROR_INVALID_PARAM, "the copy does not fit");
    }
    const aclError error = SubmitOperator(stream, "copy", [=] { std::memcpy(to, from, bytes); });
    std::unique_lock lock(Shared().mutex);
    const bool isPinned = Owner(to) != nullptr && Owner(from) != nullptr;
    lock.unlock();
    return error != ACL_SUCCESS || isPinned ? error : aclrtSynchronizeStream(stream);
}

aclError aclrtMemcpyAsyncWithCondition(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind kind,
                                       aclrtStream stream) {
    return aclrtMemcpyAsync(to, room, from, bytes, kind, stream);
}

aclError aclrtMemset(void* address, size_t, int32_t value, size_t bytes) {
    std::memset(address, value, bytes);
    return ACL_SUCCESS;
}

aclError aclrtMemsetAsync(void* address, size_t, int32_t value, size_t bytes, aclrtStream stream) {
    return SubmitOperator(stream, "memset", [=] { std::memset(address, value, bytes); });
}
