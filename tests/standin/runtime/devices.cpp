// What the devices are, how many of their cores may be used, and each thread's device and last error.
#include <cstdlib>
#include <cstring>

#include "state.h"

namespace standin {
namespace {

constexpr char kVersion[] = "9.0.0";

thread_local aclError lastError = ACL_SUCCESS;
thread_local std::string lastMessage;
thread_local Stream* limitingStream = nullptr;
char contexts[kDevices];

uint32_t ChipCores(aclrtDevResLimitType type) {
    static const uint32_t cubes = std::atoi(std::getenv("STANDIN_CORES"));
    return type == ACL_RT_DEV_RES_CUBE_CORE ? cubes : 2 * cubes;
}

aclError SetLimit(Limits& limits, aclrtDevResLimitType type, uint32_t value) {
    if (value > ChipCores(type)) {
        return Fail(ACL_ERROR_RT_PARAM_INVALID, "the limit is above the chip's cores");
    }
    const Lock lock(Shared().mutex);
    limits[type] = value;
    return ACL_SUCCESS;
}

aclError ResetLimits(Limits& limits) {
    const Lock lock(Shared().mutex);
    limits = {};
    return ACL_SUCCESS;
}

aclError GetLimit(int device, const Stream* stream, aclrtDevResLimitType type, uint32_t* value) {
    if (device < 0) {
        return Fail(ACL_ERROR_RT_CONTEXT_NULL, "this thread has no device");
    }
    const Lock lock(Shared().mutex);
    *value = Cores(device, stream, type);
    return ACL_SUCCESS;
}

}  // namespace

int Fail(int code, const std::string& message) {
    lastMessage = message;
    return lastError = code;
}

uint32_t Cores(int device, const Stream* stream, aclrtDevResLimitType type) {
    const uint32_t ofDevice = Shared().limits[device][type].value_or(ChipCores(type));
    return stream == nullptr ? ofDevice : stream->limits[type].value_or(ofDevice);
}

}  // namespace standin

using namespace standin;

aclError aclrtGetLastError(aclrtLastErrLevel) {
    return std::exchange(lastError, ACL_SUCCESS);
}

aclError aclrtPeekAtLastError(aclrtLastErrLevel) {
    return lastError;
}

const char* aclGetRecentErrMsg() {
    thread_local std::string told;
    told = std::exchange(lastMessage, "");
    return told.empty() ? nullptr : told.c_str();
}

aclError aclsysGetCANNVersion(aclCANNPackageName, aclCANNPackageVersion* version) {
    std::strcpy(version->version, kVersion);
    return ACL_SUCCESS;
}

aclError aclsysGetVersionStr(char*, char* version) {
    std::strcpy(version, kVersion);
    return ACL_SUCCESS;
}

const char* aclrtGetSocName() {
    return std::getenv("STANDIN_SOC");
}

aclError aclrtGetDeviceCount(uint32_t* count) {
    *count = ChipCores(ACL_RT_DEV_RES_CUBE_CORE) > 0 ? kDevices : 0;
    return ACL_SUCCESS;
}

aclError aclrtSetDevice(int32_t device) {
    if (device < 0 || device >= kDevices || ChipCores(ACL_RT_DEV_RES_CUBE_CORE) == 0) {
        return Fail(ACL_ERROR_RT_INVALID_DEVICEID, "there is no such device");
    }
    currentDevice = device;
    return ACL_SUCCESS;
}

aclError aclrtGetDevice(int32_t* device) {
    if (currentDevice < 0) {
        return ACL_ERROR_RT_CONTEXT_NULL;
    }
    *device = currentDevice;
    return ACL_SUCCESS;
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
    *context = currentDevice < 0 ? nullptr : &contexts[currentDevice];
    return currentDevice < 0 ? ACL_ERROR_RT_CONTEXT_NULL : ACL_SUCCESS;
}

aclError aclrtSetCurrentContext(aclrtContext context) {
    return aclrtSetDevice(static_cast<char*>(context) - contexts);
}

aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr attribute, int64_t* value) {
    if (attribute == ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE) {
        size_t free = 0;
        return aclrtGetMemInfo(ACL_HBM_MEM, &free, reinterpret_cast<size_t*>(value));
    }
    const bool isCube = attribute == ACL_DEV_ATTR_CUBE_CORE_NUM || attribute == ACL_DEV_ATTR_AICORE_CORE_NUM;
    const bool isVector = attribute == ACL_DEV_ATTR_VECTOR_CORE_NUM;
    *value = isCube ? ChipCores(ACL_RT_DEV_RES_CUBE_CORE) : isVector ? ChipCores(ACL_RT_DEV_RES_VECTOR_CORE) : 0;
    return ACL_SUCCESS;
}

aclError aclGetDeviceCapability(uint32_t device, aclDeviceInfo what, int64_t* value) {
    const aclrtDevAttr attributes[] = {ACL_DEV_ATTR_AICORE_CORE_NUM, ACL_DEV_ATTR_VECTOR_CORE_NUM,
                                       ACL_DEV_ATTR_L2_CACHE_SIZE};
    return aclrtGetDeviceInfo(device, attributes[what], value);
}

aclError aclrtDeviceCanAccessPeer(int32_t* can, int32_t, int32_t) {
    *can = 1;
    return ACL_SUCCESS;
}

aclError aclrtSetDeviceResLimit(int32_t device, aclrtDevResLimitType type, uint32_t value) {
    return SetLimit(Shared().limits[device], type, value);
}

aclError aclrtResetDeviceResLimit(int32_t device) {
    return ResetLimits(Shared().limits[device]);
}

aclError aclrtGetDeviceResLimit(int32_t device, aclrtDevResLimitType type, uint32_t* value) {
    return GetLimit(device, nullptr, type, value);
}

aclError aclrtSetStreamResLimit(aclrtStream stream, aclrtDevResLimitType type, uint32_t value) {
    return SetLimit(static_cast<Stream*>(stream)->limits, type, value);
}

aclError aclrtResetStreamResLimit(aclrtStream stream) {
    return ResetLimits(static_cast<Stream*>(stream)->limits);
}

aclError aclrtGetStreamResLimit(aclrtStream handle, aclrtDevResLimitType type, uint32_t* value) {
    const Stream* stream = static_cast<Stream*>(handle);
    return GetLimit(stream ? stream->device : currentDevice, stream, type, value);
}

aclError aclrtUseStreamResInCurrentThread(aclrtStream stream) {
    limitingStream = static_cast<Stream*>(stream);
    return ACL_SUCCESS;
}

aclError aclrtUnuseStreamResInCurrentThread(aclrtStream) {
    return aclrtUseStreamResInCurrentThread(nullptr);
}

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType type, uint32_t* value) {
    return GetLimit(currentDevice, limitingStream, type, value);
}

aclError aclrtGetSysParamOpt(aclSysParamOpt, int64_t* value) {
    *value = 0;
    return ACL_SUCCESS;
}
