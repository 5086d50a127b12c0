// The little that the example needs of a device. device_npu.cpp and device_sim.cpp each provide it.
#pragma once

#include <cstdint>
#include <vector>

#include "numbers.h"

// Owns a stream and all the memory that it hands out. A failure is a std::runtime_error.
class Device {
public:
    Device();
    ~Device();
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;

    void* Stream() const { return stream_; }
    int32_t CubeCores() const;

    const void* Input(const char* name, const void* host, uint64_t bytes);
    void* Output(const char* name, uint64_t bytes);
    void* Workspace(uint64_t bytes);

    void Synchronize();
    Bytes Read(const void* address, uint64_t bytes) const;

private:
    void* Allocate(uint64_t bytes);

    void* stream_ = nullptr;
    std::vector<void*> memory_;
};
