// Finds the record of a call, and its run-time sizes. Whatever is odd makes a miss, which Python then explains.
#pragma once

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/record_function.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <algorithm>
#include <optional>

#include "record.h"
#include "target.h"

namespace gru_codegen {

struct Match {
    const Record* record;
    Problem problem;
    uint64_t workspaceSize;
    double dropout;
};

inline bool IsWithin(c10::DispatchKeySet keys, c10::DispatchKeySet allowed) {
    return (keys.raw_repr() & ~allowed.raw_repr()) == 0;
}

// Whether a mode, a tracer, a transform or the profiler has to see the call as an operator of PyTorch's dispatcher.
inline bool IsWatched(const Operands& operands) {
    using Key = c10::DispatchKey;
    constexpr c10::DispatchKeySet kPlain{Key::CPU,
                                         Key::PrivateUse1,
                                         Key::AutogradCPU,
                                         Key::AutocastCPU,
                                         Key::AutocastPrivateUse1,
                                         Key::AutogradPrivateUse1,
                                         Key::ADInplaceOrView};
    for (const Operand& operand : operands) {
        if (!IsWithin(operand.tensor.key_set(), kPlain) || operand.tensor._fw_grad(/*level=*/0).defined()) {
            return true;
        }
    }
    return !IsWithin(c10::impl::tls_local_dispatch_key_set().included_, c10::default_included_set) ||
           at::impl::torch_function_mode_enabled() || at::hasCallbacks();
}

inline bool IsAutocast(const Operand& operand) {
    using Key = c10::DispatchKey;
    return !c10::impl::tls_is_dispatch_key_excluded(operand.tensor.is_cpu() ? Key::AutocastCPU
                                                                            : Key::AutocastPrivateUse1);
}

// Sharding frees a parameter's storage and keeps its shape, which leaves a wild address.
inline bool HasMemory(const Operand& operand) {
    const at::Tensor& tensor = operand.tensor;
    return tensor.layout() == at::kStrided && !tensor.is_nested() && tensor.has_storage() &&
           (tensor.storage().nbytes() > 0 || tensor.numel() == 0);
}

// Learns a size, or says whether it is as learnt before.
inline bool Agrees(int64_t& size, int64_t value) {
    size = size < 0 ? value : size;
    return size == value;
}

inline bool Fits(const Slot& slot, const Operand& operand, Sizes& sizes) {
    const at::Tensor& tensor = operand.tensor;
    if (operand.field != slot.field || tensor.scalar_type() != slot.dtype || tensor.device() != slot.device) {
        return false;
    }
    const at::IntArrayRef shape = tensor.sizes();
    return std::equal(
        slot.shape.begin(), slot.shape.end(), shape.begin(), shape.end(),
        [&](int64_t wanted, int64_t size) { return wanted >= 0 ? wanted == size : Agrees(sizes[-1 - wanted], size); });
}

// A packed sequence's rows never grow from step to step. The first count is its batch, and their sum its tokens.
inline bool RowsFit(const at::Tensor& counts, Sizes& sizes) {
    const at::Tensor onHost = (counts.is_cpu() ? counts : counts.cpu()).contiguous();
    const int64_t* first = onHost.const_data_ptr<int64_t>();
    const int64_t* last = first + onHost.numel() - 1;
    int64_t left = sizes[kTokens];
    for (const int64_t* rows = first; rows <= last; left -= *rows++) {
        if (*rows < 1 || *rows > left || (rows != first && *rows > rows[-1])) {
            return false;
        }
    }
    return left == 0 && Agrees(sizes[kBatch], *first);
}

// Reading those on a device would wait for it, so there the kernel clamps them.
inline bool StepsFit(const at::Tensor& counts, int64_t steps) {
    if (!counts.is_cpu()) {
        return true;
    }
    const at::Tensor wide = counts.to(at::kLong).contiguous();
    const int64_t* first = wide.const_data_ptr<int64_t>();
    return std::all_of(first, first + wide.numel(), [steps](int64_t count) { return 0 <= count && count <= steps; });
}

inline std::optional<Sizes> SizesOf(const Record& record, const Operands& operands) {
    Sizes sizes = record.known;
    const auto fits = [&sizes](const Slot& slot, const Operand& operand) { return Fits(slot, operand, sizes); };
    if (!std::equal(record.slots.begin(), record.slots.end(), operands.begin(), operands.end(), fits) ||
        sizes[kSteps] < 1) {
        return std::nullopt;
    }
    bool isRectangle = record.known[kTokens] < 0;
    for (size_t index = 0; index < operands.size(); ++index) {
        const Counts counts = record.slots[index].counts;
        if ((counts == Counts::kRowsOfEachStep && !RowsFit(operands[index].tensor, sizes)) ||
            (counts == Counts::kStepsOfEachRow && !StepsFit(operands[index].tensor, sizes[kSteps]))) {
            return std::nullopt;
        }
        isRectangle &= counts != Counts::kRowsOfEachStep;
    }
    if (isRectangle && !Agrees(sizes[kTokens], sizes[kSteps] * sizes[kBatch])) {
        return std::nullopt;
    }
    return sizes;
}

// On a hit, `target` is where the call runs.
inline std::optional<Match> Find(const void* key, const Operands& operands, bool isRecorded, double dropout,
                                 std::optional<Target>& target) {
    if (!std::all_of(operands.begin(), operands.end(), HasMemory)) {
        return std::nullopt;
    }
    const size_t signature = SignatureOf(key, operands, isRecorded);
    for (const Record* record = BucketOf(signature).load(); record != nullptr; record = record->next) {
        if (record->signature != signature || record->key.ptr() != key || record->isRecorded != isRecorded) {
            continue;
        }
        const std::optional<Sizes> sizes = SizesOf(*record, operands);
        if (!sizes || (*sizes)[kBatch] < record->leastBatch || (*sizes)[kBatch] > record->mostBatch) {
            continue;
        }
        if (!target) {
            target.emplace(operands.front().tensor.device());
        }
        const float scale = dropout == 1 ? 0.0F : static_cast<float>(1 / (1 - dropout));
        Match match{record, {(*sizes)[kSteps], (*sizes)[kBatch], (*sizes)[kTokens], record->cores, scale}, 0, dropout};
        if (target->FreeCores() == record->freeCores &&
            (!record->getWorkspaceSize || record->getWorkspaceSize(&match.problem, &match.workspaceSize) == 0)) {
            return match;
        }
    }
    return std::nullopt;
}

}  // namespace gru_codegen
