// The few AscendCL names that our code uses. tests/export/fake_acl.cpp provides those of the exported example.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

using aclError = int;
using aclrtStream = void*;

constexpr aclError ACL_SUCCESS = 0;
enum aclrtDevAttr { ACL_DEV_ATTR_CUBE_CORE_NUM };
enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST };
enum aclrtMemcpyKind { ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST };
enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL };

inline thread_local aclError lastFakeError = 1;  // an earlier, unrelated call has failed

inline aclError aclrtGetLastError(aclrtLastErrLevel) {
    return std::exchange(lastFakeError, ACL_SUCCESS);
}

aclError aclInit(const char* configPath);
aclError aclFinalize();
const char* aclGetRecentErrMsg();
aclError aclrtSetDevice(int32_t device);
aclError aclrtResetDevice(int32_t device);
aclError aclrtGetDeviceInfo(uint32_t device, aclrtDevAttr attribute, int64_t* value);
aclError aclrtCreateStream(aclrtStream* stream);
aclError aclrtDestroyStream(aclrtStream stream);
aclError aclrtSynchronizeStream(aclrtStream stream);
aclError aclrtMalloc(void** address, size_t bytes, aclrtMemMallocPolicy policy);
aclError aclrtFree(void* address);
aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind kind);
