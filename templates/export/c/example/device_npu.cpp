// Device 0, through AscendCL.
#include <stdexcept>
#include <string>

#include "acl/acl.h"
#include "device.h"

namespace {

constexpr int32_t kDevice = 0;

void Check(aclError error, const std::string& call) {
    if (error != ACL_SUCCESS) {
        const char* detail = aclGetRecentErrMsg();
        throw std::runtime_error(call + " returned " + std::to_string(error) + ". " + (detail ? detail : ""));
    }
}

}  // namespace

Device::Device() {
    Check(aclInit(nullptr), "aclInit");
    Check(aclrtSetDevice(kDevice), "aclrtSetDevice");
    Check(aclrtCreateStream(&stream_), "aclrtCreateStream");
}

Device::~Device() {
    aclrtDestroyStream(stream_);
    for (void* address : memory_) {
        aclrtFree(address);
    }
    aclrtResetDevice(kDevice);
    aclFinalize();
}

int32_t Device::CubeCores() const {
    uint32_t cubes = 0;
    uint32_t vectors = 0;
    Check(aclrtGetStreamResLimit(stream_, ACL_RT_DEV_RES_CUBE_CORE, &cubes), "aclrtGetStreamResLimit");
    Check(aclrtGetStreamResLimit(stream_, ACL_RT_DEV_RES_VECTOR_CORE, &vectors), "aclrtGetStreamResLimit");
    return static_cast<int32_t>(cubes < vectors / 2 ? cubes : vectors / 2);
}

void* Device::Allocate(uint64_t bytes) {
    void* address = nullptr;
    Check(aclrtMalloc(&address, bytes, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
    return memory_.emplace_back(address);
}

const void* Device::Input(const char* name, const void* host, uint64_t bytes) {
    void* address = Allocate(bytes);
    Check(aclrtMemcpy(address, bytes, host, bytes, ACL_MEMCPY_HOST_TO_DEVICE), std::string("aclrtMemcpy of ") + name);
    return address;
}

void* Device::Output(const char*, uint64_t bytes) {
    return Allocate(bytes);
}

void* Device::Workspace(uint64_t bytes) {
    return Allocate(bytes);
}

void Device::Synchronize() {
    Check(aclrtSynchronizeStream(stream_), "aclrtSynchronizeStream");
}

Bytes Device::Read(const void* address, uint64_t bytes) const {
    Bytes host(bytes);
    Check(aclrtMemcpy(host.data(), bytes, address, bytes, ACL_MEMCPY_DEVICE_TO_HOST), "aclrtMemcpy");
    return host;
}
