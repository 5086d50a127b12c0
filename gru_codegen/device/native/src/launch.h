// Allocates a call's outputs and launches its kernel. The caller does not hold the GIL.
#pragma once

#include <pybind11/stl.h>

#include <memory>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "match.h"

namespace gru_codegen {

using Tensors = c10::SmallVector<at::Tensor, 16>;
using Places = c10::SmallVector<int64_t, 16>;

struct LaunchFailure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Of a launch on the queue's thread. torch_npu then raises once, with no word of the cause, and drops all that follows.
inline std::atomic<const std::string*> queuedFailure{nullptr};

[[noreturn]] inline void Raise(const pybind11::object& type, const std::string& message) {
    pybind11::gil_scoped_acquire gil;
    PyErr_SetObject(type.ptr(), pybind11::bytes(message).attr("decode")("utf-8", "replace").ptr());
    throw pybind11::error_already_set();
}

inline void RaiseQueuedFailure(const Record& record) {
    if (const std::unique_ptr<const std::string> earlier{queuedFailure.exchange(nullptr)}) {
        Raise(record.errorType, "an earlier launch has stopped torch_npu's queue: " + *earlier);
    }
}

// On the thread that launched, which alone has the error's text.
inline std::string Explained(const Record& record, int status) {
    constexpr int kLaunchRefused = 6;  // GRU_LAUNCH_REFUSED
    std::string detail = record.lastError ? std::string(" with ") + record.lastError() : "";
    detail.erase(detail.find_last_not_of(" \t\r\n") + 1);
    return status == kLaunchRefused
               ? "CANN's runtime refused to launch " + record.name + detail + "\nIts log is in ~/ascend/log"
               : record.name + " returned status " + std::to_string(status) + detail;
}

// The launch runs later, on torch_npu's own thread, so it holds only addresses, allocates nothing and calls no torch.
inline void Enqueue(const Match& match, const Target& target, const Tensors& tensors) {
    RaiseQueuedFailure(*match.record);
    c10::SmallVector<void*, 16> addresses;
    for (const at::Tensor& tensor : tensors) {
        addresses.push_back(tensor.defined() ? const_cast<void*>(tensor.const_data_ptr()) : nullptr);
    }
    const at::Tensor workspace = target.Empty({static_cast<int64_t>(match.workspaceSize)}, at::kByte);
    auto launch = [match, addresses = std::move(addresses), start = workspace.data_ptr(), stream = target.Stream(),
                   caller = std::this_thread::get_id()] {
        const int status = match.record->launch(&match.problem, addresses.data(), start, match.workspaceSize, stream);
        if (status == 0) {
            return 0;
        }
        const std::string message = Explained(*match.record, status);
        if (std::this_thread::get_id() != caller) {
            queuedFailure = new std::string(message);
        }
        throw LaunchFailure(message);  // which the queue's thread logs
    };
    try {
        Npu().runOpApi(match.record->name, std::move(launch), /*waits=*/false);
    } catch (const LaunchFailure& failure) {
        Raise(match.record->errorType, failure.what());
    } catch (const std::exception&) {
        RaiseQueuedFailure(*match.record);
        throw;
    }
}

inline void Simulate(const Match& match, const Tensors& tensors) {
    std::vector<std::pair<uintptr_t, size_t>> spans;
    for (const at::Tensor& tensor : tensors) {
        spans.emplace_back(tensor.defined() ? reinterpret_cast<uintptr_t>(tensor.const_data_ptr()) : 0,
                           tensor.defined() ? tensor.nbytes() : 0);
    }
    const Problem& problem = match.problem;
    pybind11::gil_scoped_acquire gil;
    match.record->simulate(problem.steps, problem.batch, problem.tokens, match.dropout, spans);
}

inline at::Tensor Allocated(const Argument& argument, const Problem& problem, const Target& target) {
    const Sizes sizes{problem.steps, problem.batch, problem.tokens};
    c10::SmallVector<int64_t, 5> shape;
    for (const int64_t size : argument.shape) {
        shape.push_back(size >= 0 ? size : sizes[-1 - size]);
    }
    return target.Empty(shape, argument.dtype);
}

// The results. An optional one is computed only if its place is `wanted`, and is otherwise left undefined.
inline std::vector<at::Tensor> Launch(const Match& match, const Target& target, const Operands& operands,
                                      const Places& wanted = {}) {
    const Record& record = *match.record;
    const at::NoGradGuard noGrad;
    std::vector<at::Tensor> results(record.resultCount);
    Tensors tensors;  // keeps the copies alive until the launch is queued
    for (const Argument& argument : record.arguments) {
        const bool isUnwanted =
            argument.source == Source::kOptionalOutput && std::count(wanted.begin(), wanted.end(), argument.place) == 0;
        if (argument.source == Source::kNull || isUnwanted) {
            tensors.emplace_back();
        } else if (argument.source == Source::kOperand) {
            tensors.push_back(target.Plain(operands[argument.place].tensor));
        } else {
            tensors.push_back(Allocated(argument, match.problem, target));
            if (argument.source == Source::kZeros || !record.launch) {
                tensors.back().zero_();
            }
            if (argument.place >= 0) {
                results[argument.place] = tensors.back();
            }
        }
    }
    if (record.launch) {
        target.IsNpu() ? Enqueue(match, target, tensors) : Simulate(match, tensors);
    }
    return results;
}

}  // namespace gru_codegen
