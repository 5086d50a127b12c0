// A libascendcl whose one device is the simulator. FAKE_ACL_CORES is its size; FAKE_ACL_FLIP spoils what is read back.
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

#include "acl/acl.h"
#include "ascend_sim_runtime.h"

namespace {

constexpr aclError kFailure = 1;
constexpr size_t kAlignment = 512;

struct Block {
    size_t bytes;
    AscendSimRole role;
};

std::map<const void*, Block> blocks;
void* session = nullptr;
bool busy = false;

int Cores() {
    return std::atoi(std::getenv("FAKE_ACL_CORES"));
}

// The hook of tests/doubles/fake_runtime.h. Only at a launch is it known which memory holds inputs.
void* OnLaunch(void* stream, uint32_t, bool finished) {
    if (!finished) {
        for (const auto& [address, block] : blocks) {
            ascend_sim_add_buffer(stream, "device memory", address, block.bytes, block.role);
        }
    }
    busy = true;
    return stream;
}

}  // namespace

aclError aclInit(const char*) {
    const std::string hook = std::to_string(getpid()) + " " + std::to_string(reinterpret_cast<uintptr_t>(&OnLaunch));
    return setenv("FAKE_CANN_HOOK", hook.c_str(), 1);
}

aclError aclFinalize() {
    return ACL_SUCCESS;
}

const char* aclGetRecentErrMsg() {
    return session ? ascend_sim_fault_message(session) : "there is no such device";
}

aclError aclrtSetDevice(int32_t device) {
    return device == 0 && Cores() > 0 ? ACL_SUCCESS : kFailure;
}

aclError aclrtResetDevice(int32_t) {
    return ACL_SUCCESS;
}

aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr, int64_t* value) {
    *value = Cores();
    return ACL_SUCCESS;
}

aclError aclrtCreateStream(aclrtStream* stream) {
    AscendSimOptions options = ascend_sim_default_options();
    options.cube_cores = Cores();
    *stream = session = ascend_sim_create(&options);
    return session ? ACL_SUCCESS : kFailure;
}

aclError aclrtDestroyStream(aclrtStream stream) {
    ascend_sim_destroy(stream);
    return ACL_SUCCESS;
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
    busy = false;
    return ascend_sim_finish(stream);
}

aclError aclrtMalloc(void** address, size_t bytes, aclrtMemMallocPolicy) {
    *address = std::aligned_alloc(kAlignment, (bytes / kAlignment + 1) * kAlignment);
    blocks[*address] = {bytes, ASCEND_SIM_WORKSPACE};
    return bytes > 0 ? ACL_SUCCESS : kFailure;
}

aclError aclrtFree(void* address) {
    blocks.erase(address);
    std::free(address);
    return ACL_SUCCESS;
}

aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind kind) {
    const auto block = blocks.find(kind == ACL_MEMCPY_HOST_TO_DEVICE ? to : from);
    if (busy || block == blocks.end() || bytes > room || bytes > block->second.bytes) {
        return kFailure;
    }
    std::memcpy(to, from, bytes);
    if (kind == ACL_MEMCPY_HOST_TO_DEVICE) {
        block->second.role = ASCEND_SIM_INPUT;
    } else if (std::getenv("FAKE_ACL_FLIP")) {
        static_cast<uint8_t*>(to)[bytes - 1] ^= 0x40;  // the top bit of the last value's exponent
    }
    return ACL_SUCCESS;
}
