// Runs a queued kernel on the simulator, which is given the device's memory from each of its tensors on.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "ascend_sim_runtime.h"
#include "state.h"

#define SIMULATOR(name) reinterpret_cast<decltype(&ascend_sim_##name)>(dlsym(Simulator(), "ascend_sim_" #name))

namespace standin {
namespace {

constexpr double kLaunchUs = 250;

struct Queued : Kernel {
    int device;
    uint32_t cores;
    bool isTimed;
    bool isSpoiled;
};

void* Simulator() {
    static void* const library = dlopen(std::getenv("STANDIN_SIMULATOR"), RTLD_NOW);
    return library != nullptr ? library : throw std::runtime_error("cannot load STANDIN_SIMULATOR");
}

// A launch carries no sizes, so a tensor reaches to the next one, or to the end of its allocation.
void AddTensors(void* session, const Queued& kernel) {
    for (size_t index = 0; index < kernel.tensors.size(); ++index) {
        const Tensor& tensor = kernel.tensors[index];
        const std::string name = "argument " + std::to_string(index);
        if (tensor.address == nullptr) {
            continue;
        }
        const auto* owner = Owner(tensor.address);
        if (owner == nullptr || owner->second.device != kernel.device) {
            throw std::runtime_error(name + " is not live memory of device " + std::to_string(kernel.device));
        }
        const uint8_t* end = owner->first + owner->second.bytes;
        for (const Tensor& other : kernel.tensors) {
            if (other.address > tensor.address && !(tensor.isInput && other.isInput)) {
                end = std::min<const uint8_t*>(end, other.address);
            }
        }
        const AscendSimRole role = tensor.isInput ? ASCEND_SIM_INPUT : ASCEND_SIM_WORKSPACE;
        if (SIMULATOR(add_buffer)(session, name.c_str(), tensor.address, end - tensor.address, role) != 0) {
            throw std::runtime_error(name + " shares its memory with another");
        }
    }
}

void Run(const Queued& kernel) {
    static uint64_t launches = 0;
    AscendSimOptions options = SIMULATOR(default_options)();
    options.seed = ++launches;  // the cores take another order each time
    options.cube_cores = kernel.cores;
    options.timing = kernel.isTimed;
    options.clock_mhz = kernel.isTimed ? Setting("clock_mhz") : options.clock_mhz;
    const std::shared_ptr<void> session(SIMULATOR(create)(&options), SIMULATOR(destroy));
    if (session == nullptr) {
        throw std::runtime_error("the stream has no core to run on");
    }
    for (const auto& [name, value] : Shared().settings) {
        SIMULATOR(set_constant)(session.get(), name.c_str(), value);
    }
    AddTensors(session.get(), kernel);
    kernel.run(session.get());
    if (SIMULATOR(finish)(session.get()) != 0) {
        throw std::runtime_error(SIMULATOR(fault_message)(session.get()));
    }
    Shared().clockUs += kLaunchUs;
    if (kernel.isTimed) {
        constexpr char kKey[] = "\"timing\":{\"ns\":";
        Shared().clockUs += std::atof(std::strstr(SIMULATOR(report)(session.get()), kKey) + std::strlen(kKey)) / 1000;
    }
    if (kernel.isSpoiled) {
        const auto isOutput = [](const Tensor& tensor) { return !tensor.isInput && tensor.address != nullptr; };
        std::memset(*std::find_if(kernel.tensors.begin(), kernel.tensors.end(), isOutput), 0x41 + launches % 16, 2);
    }
}

}  // namespace

int SubmitKernel(void* handle, uint32_t blocks, Kernel kernel) {
    AwaitTurn();
    const Lock lock(Shared().mutex);
    const Stream* stream = static_cast<Stream*>(handle);
    if (currentDevice < 0 || Setting("refuse") != 0) {
        return Fail(ACL_ERROR_RT_CONTEXT_NULL, "EE1001: the context is a null pointer");
    }
    if (stream == nullptr || stream->device != currentDevice) {
        return Fail(ACL_ERROR_RT_STREAM_CONTEXT, "EE1001: the stream is not in the current context");
    }
    Log("kernel", handle, blocks, kernel.inBatchMode);
    const uint32_t cores = std::min(Cores(currentDevice, stream, ACL_RT_DEV_RES_CUBE_CORE),
                                    Cores(currentDevice, stream, ACL_RT_DEV_RES_VECTOR_CORE) / 2);
    Queued queued{std::move(kernel), currentDevice, cores, Setting("timing") != 0, Setting("spoil") != 0};
    return Enqueue(handle, [queued = std::move(queued)] { Run(queued); });
}

}  // namespace standin

// The launch of CANN 8.5. The third byte of its config is the schedule mode.
extern "C" int32_t rtKernelLaunchWithFlagV2(const void*, uint32_t blocks, standin::Kernel* kernel, void*, void* stream,
                                            uint32_t, const uint8_t* config) {
    kernel->inBatchMode = config != nullptr && config[2] == 1;
    return standin::SubmitKernel(stream, blocks, *kernel);
}
