// Events, and the capture of graphs, which other streams join by waiting for an event.
#include "state.h"

namespace standin {
namespace {

// The latest place at which it was recorded.
struct Event {
    Stream* stream = nullptr;
    uint64_t count = 0;
    Graph* capture = nullptr;
    std::shared_ptr<double> timeUs;
    bool isPolled = false;

    bool IsReached() const { return stream == nullptr || stream->done >= count; }
};

Event& EventOf(aclrtEvent handle) {
    return *static_cast<Event*>(handle);
}

}  // namespace
}  // namespace standin

using namespace standin;

aclError aclrtCreateEventWithFlag(aclrtEvent* handle, uint32_t) {
    *handle = new Event;
    return ACL_SUCCESS;
}

aclError aclrtCreateEventExWithFlag(aclrtEvent* handle, uint32_t flag) {
    return aclrtCreateEventWithFlag(handle, flag);
}

aclError aclrtDestroyEvent(aclrtEvent handle) {
    delete &EventOf(handle);
    return ACL_SUCCESS;
}

aclError aclrtRecordEvent(aclrtEvent handle, aclrtStream where) {
    AwaitTurn();
    const Lock lock(Shared().mutex);
    Stream& stream = *static_cast<Stream*>(where);
    const auto timeUs = std::make_shared<double>();
    const aclError error = Enqueue(where, [timeUs] { *timeUs = Shared().clockUs; });
    EventOf(handle) = {stream.capture ? nullptr : &stream, stream.Submitted(), stream.capture, timeUs};
    return error;
}

aclError aclrtStreamWaitEvent(aclrtStream where, aclrtEvent handle) {
    AwaitTurn();
    const Lock lock(Shared().mutex);
    const Event event = EventOf(handle);
    if (event.capture != nullptr) {
        static_cast<Stream*>(where)->capture = event.capture;
    }
    return event.IsReached() ? ACL_SUCCESS : Enqueue(where, [event] { Advance(*event.stream, event.count); });
}

aclError aclrtSynchronizeEvent(aclrtEvent handle) {
    const Lock lock(Shared().mutex);
    const Event& event = EventOf(handle);
    Log("wait", event.stream);
    return event.stream == nullptr ? ACL_SUCCESS : Finish(*event.stream, event.count);
}

// An event is never reached at the first poll, and always at the second.
aclError aclrtQueryEventStatus(aclrtEvent handle, aclrtEventRecordedStatus* status) {
    const Lock lock(Shared().mutex);
    Event& event = EventOf(handle);
    const bool runs = !event.IsReached() && std::exchange(event.isPolled, true);
    const aclError error = runs ? Finish(*event.stream, event.count) : ACL_SUCCESS;
    *status = event.IsReached() ? ACL_EVENT_RECORDED_STATUS_COMPLETE : ACL_EVENT_RECORDED_STATUS_NOT_READY;
    return error;
}

aclError aclrtQueryEventWaitStatus(aclrtEvent, aclrtEventWaitStatus* status) {
    *status = ACL_EVENT_WAIT_STATUS_COMPLETE;  // a wait keeps its own copy of the event
    return ACL_SUCCESS;
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent start, aclrtEvent end) {
    const Lock lock(Shared().mutex);
    for (const Event* event : {&EventOf(start), &EventOf(end)}) {
        if (event->stream == nullptr || !event->IsReached()) {
            return Fail(ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID, "the device has not reached the event");
        }
    }
    *ms = (*EventOf(end).timeUs - *EventOf(start).timeUs) / 1000;
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureBegin(aclrtStream where, aclmdlRICaptureMode) {
    const Lock lock(Shared().mutex);
    static_cast<Stream*>(where)->capture = new Graph;
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureGetInfo(aclrtStream where, aclmdlRICaptureStatus* status, aclmdlRI* graph) {
    const Lock lock(Shared().mutex);
    Graph* capture = static_cast<Stream*>(where)->capture;
    *status = capture ? ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE : ACL_MODEL_RI_CAPTURE_STATUS_NONE;
    if (graph != nullptr) {
        *graph = capture;
    }
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureEnd(aclrtStream where, aclmdlRI* graph) {
    const Lock lock(Shared().mutex);
    *graph = static_cast<Stream*>(where)->capture;
    for (Stream& stream : Shared().streams) {
        stream.capture = stream.capture == *graph ? nullptr : stream.capture;
    }
    return ACL_SUCCESS;
}

// A graph is never freed, so its address names it for good.
aclError aclmdlRIGetId(aclmdlRI graph, uint32_t* id) {
    static std::map<aclmdlRI, uint32_t> ids;
    const Lock lock(Shared().mutex);
    *id = ids.emplace(graph, ids.size() + 1).first->second;
    return ACL_SUCCESS;
}

aclError aclmdlRIExecuteAsync(aclmdlRI graph, aclrtStream where) {
    AwaitTurn();
    const Lock lock(Shared().mutex);
    Log("replay", where);
    return Enqueue(where, [graph] {
        for (const Work& work : *static_cast<Graph*>(graph)) {
            work();
        }
    });
}
