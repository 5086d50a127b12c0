// Streams, and when their work is done.
#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "state.h"

namespace standin {

constexpr double kOperatorUs = 1;

// Never destroyed: torch_npu's threads outlive static destructors.
State& Shared() {
    static State& state = *[] {
        State* fresh = new State;
        std::istringstream settings(std::getenv("STANDIN_SETTINGS"));
        for (std::string name; settings >> name;) {
            settings >> fresh->settings[name];
        }
        return fresh;
    }();
    return state;
}

aclError Enqueue(aclrtStream handle, Work work) {
    Stream* stream = static_cast<Stream*>(handle);
    if (stream == nullptr) {
        return Fail(ACL_ERROR_RT_PARAM_INVALID, "the stand-in has no null stream");
    }
    if (stream->capture != nullptr) {
        stream->capture->push_back(std::move(work));
    } else if (Setting("discard") == 0) {
        stream->queue.push_back(std::move(work));
        stream->lastSubmission = ++Shared().submissions;
    }
    return ACL_SUCCESS;
}

int SubmitOperator(void* stream, const std::string& name, Work work) {
    AwaitTurn();
    const Lock lock(Shared().mutex);
    Log(name, stream);
    return Enqueue(stream, [work = std::move(work)] {
        Shared().clockUs += kOperatorUs;
        work();
    });
}

void Advance(Stream& stream, uint64_t count) {
    while (stream.done < count) {
        const Work work = std::move(stream.queue.front());
        stream.queue.pop_front();
        ++stream.done;
        try {
            work();
        } catch (const std::exception& error) {
            stream.fault = stream.fault.empty() ? error.what() : stream.fault;
        }
    }
}

aclError Finish(Stream& stream, uint64_t count) {
    if (stream.done < count) {
        // A thread of its own has none of the caller's autocast, dispatch modes or profiler.
        std::thread([&] { Advance(stream, count); }).join();
    }
    stream.isPolled = false;
    // A real device stays broken. Here a fault is told once, so that the next test can run.
    const std::string fault = std::exchange(stream.fault, "");
    return fault.empty() ? ACL_SUCCESS : Fail(ACL_ERROR_RT_AICORE_EXCEPTION, fault);
}

// The stream with the newest work goes first, so that a missing wait between streams shows.
aclError FinishDevice(int device) {
    std::vector<Stream*> streams;
    for (Stream& stream : Shared().streams) {
        if (stream.device == device) {
            streams.push_back(&stream);
        }
    }
    std::sort(streams.begin(), streams.end(), [](auto* a, auto* b) { return a->lastSubmission > b->lastSubmission; });
    aclError result = ACL_SUCCESS;
    for (Stream* stream : streams) {
        result = std::max(result, Finish(*stream, stream->Submitted()));
    }
    return result;
}

}  // namespace standin

using namespace standin;

aclError aclrtCreateStream(aclrtStream* handle) {
    if (currentDevice < 0) {
        return Fail(ACL_ERROR_RT_CONTEXT_NULL, "this thread has no device");
    }
    const Lock lock(Shared().mutex);
    Stream& stream = Shared().streams.emplace_back();
    stream.device = currentDevice;
    *handle = &stream;
    return ACL_SUCCESS;
}

aclError aclrtCreateStreamWithConfig(aclrtStream* handle, uint32_t, uint32_t) {
    return aclrtCreateStream(handle);
}

aclError aclrtSynchronizeStream(aclrtStream handle) {
    const Lock lock(Shared().mutex);
    Stream& stream = *static_cast<Stream*>(handle);
    if (stream.capture != nullptr) {
        return Fail(ACL_ERROR_RT_STREAM_CAPTURED, "cannot wait for a stream that is being captured");
    }
    Log("wait", handle);
    return Finish(stream, stream.Submitted());
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream handle, int32_t) {
    return aclrtSynchronizeStream(handle);
}

aclError aclrtSynchronizeDevice() {
    const Lock lock(Shared().mutex);
    Log("wait", nullptr);
    return FinishDevice(currentDevice);
}

aclError aclrtSynchronizeDeviceWithTimeout(int32_t) {
    return aclrtSynchronizeDevice();
}

// Work is never ready at the first poll, and always at the second.
aclError aclrtStreamQuery(aclrtStream handle, aclrtStreamStatus* status) {
    const Lock lock(Shared().mutex);
    Stream& stream = *static_cast<Stream*>(handle);
    const bool isReady = stream.queue.empty() || std::exchange(stream.isPolled, true);
    *status = isReady ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY;
    return isReady ? Finish(stream, stream.Submitted()) : ACL_SUCCESS;
}

aclError aclrtStreamGetId(aclrtStream handle, int32_t* id) {
    const Lock lock(Shared().mutex);
    const std::deque<Stream>& streams = Shared().streams;
    *id = std::find_if(streams.begin(), streams.end(), [&](auto& each) { return &each == handle; }) - streams.begin();
    return ACL_SUCCESS;
}
