// A fault ends a launch. Checks throw it with the bare reason, and the launch adds where it happened.
#pragma once

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <string>

namespace ascend_sim {

namespace fault {
inline constexpr char kOutOfRange[] = "out_of_range";
inline constexpr char kMisaligned[] = "misaligned";
inline constexpr char kParameter[] = "parameter";
inline constexpr char kIllegal[] = "illegal_instruction";
inline constexpr char kUnsupported[] = "unsupported";
inline constexpr char kOverlap[] = "overlap";
inline constexpr char kUninitialized[] = "uninitialized";
inline constexpr char kHazard[] = "hazard";
inline constexpr char kEventSetTwice[] = "event_set_twice";
inline constexpr char kFlagLeftSet[] = "flag_left_set";
inline constexpr char kFlagOverflow[] = "flag_overflow";
inline constexpr char kDeadlock[] = "deadlock";
inline constexpr char kWriteToInput[] = "write_to_input";
inline constexpr char kOutputUnwritten[] = "output_unwritten";
inline constexpr char kMissingInit[] = "missing_init";
inline constexpr char kMissingBarrier[] = "missing_barrier";
inline constexpr char kLaunch[] = "launch";
inline constexpr char kRunaway[] = "runaway";
inline constexpr char kStopped[] = "stopped";
inline constexpr char kHostMemory[] = "host_memory";  // no fault of the kernel
}  // namespace fault

struct Fault {
    const char* kind;
    std::string message;
};

// Its message is short enough to need no allocation.
inline Fault HostMemoryFault() {
    return {fault::kHostMemory, "out of memory"};
}

inline std::string FormatList(const char* format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    std::string text(std::vsnprintf(nullptr, 0, format, again), '\0');
    va_end(again);
    std::vsnprintf(text.data(), text.size() + 1, format, arguments);
    return text;
}

[[gnu::format(printf, 1, 2)]] inline std::string Format(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    std::string text = FormatList(format, arguments);
    va_end(arguments);
    return text;
}

[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] inline void Fail(const char* kind, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    std::string text = FormatList(format, arguments);
    va_end(arguments);
    throw Fault{kind, std::move(text)};
}

inline void RequireWithin(const char* name, int64_t value, int64_t lowest, int64_t highest) {
    if (value < lowest || value > highest) {
        Fail(fault::kParameter, "%s is %" PRId64 ", outside %" PRId64 "..%" PRId64, name, value, lowest, highest);
    }
}

}  // namespace ascend_sim
