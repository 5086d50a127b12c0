// Where a call runs: on an NPU's current stream, or on the simulator for CPU tensors.
#pragma once

#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>

#include <algorithm>

#include "torch_npu.h"

namespace gru_codegen {

// Makes the device current while it lives: allocations and launches go to the current one, wherever the tensors are.
class Target {
public:
    explicit Target(at::Device device) : device_(device) {
        if (!device.is_cpu()) {
            guard_.reset_device(device);
            const c10::Stream stream = c10::impl::getDeviceGuardImpl(device.type())->getStream(device);
            stream_ = Npu().streamHandle(&stream, /*drainsQueue=*/false);
        }
    }

    bool IsNpu() const { return !device_.is_cpu(); }

    // Operators may still wait in torch_npu's queue, so only a launch that is itself in the queue may use this.
    void* Stream() const { return stream_; }

    // Users can lower the limits at any time, and a kernel with a barrier hangs on fewer cores than it has blocks.
    int64_t FreeCores() const {
        if (!IsNpu()) {
            return 0;
        }
        const auto limit = [this](int32_t type) {
            uint32_t ofStream = 0;
            const int error = Npu().streamLimit(stream_, type, &ofStream);
            TORCH_CHECK(error == 0, "cannot read the stream's core limit: CANN error ", error);
            return std::min(Npu().deviceLimit(device_.index(), type), ofStream);
        };
        return std::min(limit(kCubeCores), limit(kVectorCores) / 2);
    }

    // The allocator orders the reuse of this memory on the stream, so it may be dropped once the launch is queued.
    at::Tensor Empty(at::IntArrayRef shape, at::ScalarType dtype) const {
        return at::empty(shape, at::TensorOptions(dtype).device(device_));
    }

    // The tensor here, with its elements in row-major order from data_ptr(). It is copied only if they are not.
    at::Tensor Plain(const at::Tensor& tensor) const {
        if (tensor.device() != device_) {
            return IsNpu() ? Sent(tensor.cpu()) : tensor.cpu().contiguous();
        }
        if (IsNpu() && !IsPlainFormat(Npu().formatOf(tensor))) {
            return Npu().castFormat(tensor, kNd).contiguous();
        }
        return tensor.contiguous();
    }

private:
    static constexpr int32_t kCubeCores = 0, kVectorCores = 1;
    static constexpr int64_t kNchw = 0, kNhwc = 1, kNd = 2, kNcdhw = 30;

    // These only label memory that is laid out as the strides say.
    static bool IsPlainFormat(int64_t format) {
        return format == kNchw || format == kNhwc || format == kNd || format == kNcdhw;
    }

    // A copy from memory that is not pinned waits for the stream. A tensor that is pinned already is copied too,
    // since its owner may change it while the transfer is still queued.
    at::Tensor Sent(const at::Tensor& values) const {
        at::Tensor pinned = at::empty(values.sizes(), values.options().pinned_memory(true)).copy_(values);
        at::Tensor sent = Empty(values.sizes(), values.scalar_type()).copy_(pinned, /*non_blocking=*/true);
        if (IsCapturing()) {
            pinned.unsafeReleaseTensorImpl();  // each replay reads it again, so it must never be reused
        }
        return sent;
    }

    bool IsCapturing() const {
        int status = 0;
        void* graph = nullptr;
        return Npu().captureInfo(stream_, &status, &graph) == 0 && status != 0;
    }

    at::Device device_;
    c10::OptionalDeviceGuard guard_;
    void* stream_ = nullptr;
};

}  // namespace gru_codegen
