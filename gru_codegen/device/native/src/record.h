// A launch record: all that Python found out about one kind of call. records.py makes them, and explains each field.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>
#include <pybind11/pybind11.h>

#include <array>
#include <atomic>
#include <string>
#include <vector>

namespace gru_codegen {

// The sizes that a kernel learns at run time. In a shape, -1, -2 and -3 stand for them.
enum Size { kSteps, kBatch, kTokens };
using Sizes = std::array<int64_t, 3>;  // negative while unknown
using Shape = std::vector<int64_t>;

// GruProblem of gru_api.h.
struct Problem {
    int64_t steps;
    int64_t batch;
    int64_t tokens;
    int32_t cores;
    float dropoutScale;
};

// A call is a tuple of fields, each None, a tensor or a list of tensors. Its operands are those tensors, in order.
struct Operand {
    at::Tensor tensor;
    uint32_t field;
    bool isListed;  // a listed tensor's shape does not depend on the run-time sizes
};
using Operands = c10::SmallVector<Operand, 16>;

// What an operand's values are, if the host has to look at them.
enum class Counts { kNothing, kRowsOfEachStep, kStepsOfEachRow };

// What a record expects of an operand.
struct Slot {
    uint32_t field;
    bool isListed;
    at::ScalarType dtype;
    at::Device device;
    Shape shape;
    Counts counts;
};

enum class Source { kNull, kOperand, kZeros, kOutput, kOptionalOutput };

// One pointer of GruTensors.
struct Argument {
    Source source;
    int64_t place;  // among the operands or the results; negative for an output that nobody gets
    Shape shape;
    at::ScalarType dtype;
};

// Records are never freed, so the queue's thread and autograd's graphs may point at them.
struct Record {
    pybind11::object key;
    size_t signature = 0;
    const Record* next = nullptr;  // in its bucket

    std::vector<Slot> slots;
    Sizes known{};
    int64_t leastBatch = 0;
    int64_t mostBatch = 0;
    int64_t freeCores = 0;

    std::string name;
    int (*getWorkspaceSize)(const Problem*, uint64_t*) = nullptr;  // null for a batch of no rows, which has no kernel
    int (*launch)(const Problem*, void* const*, void*, uint64_t, void*) = nullptr;
    const char* (*lastError)() = nullptr;  // the first release's folders have none
    int32_t cores = 0;
    std::vector<Argument> arguments;
    size_t resultCount = 0;
    pybind11::object simulate;
    pybind11::object errorType;

    // Only for a call that autograd records.
    bool isRecorded = false;
    size_t differentiableCount = 0;
    size_t firstSaved = 0;
    size_t fieldCount = 0;
    std::vector<int64_t> gradientPlaces;
    pybind11::object backwardKey;
    pybind11::object backwardInPython;
};

// Leaves out the run-time sizes, so that one record serves them all.
inline size_t SignatureOf(const void* key, const Operands& operands, bool isRecorded) {
    size_t hash = reinterpret_cast<size_t>(key) + isRecorded;
    const auto mix = [&hash](size_t value) { hash = (hash ^ value) * 0x9E3779B97F4A7C15 + (hash >> 32); };
    for (const Operand& operand : operands) {
        mix(operand.field << 8 | static_cast<uint8_t>(operand.tensor.scalar_type()));
        if (operand.isListed) {
            for (const int64_t size : operand.tensor.sizes()) {
                mix(size);
            }
        }
    }
    return hash;
}

// Readers take no lock, which a fork could leave held. Writers hold the GIL.
inline std::atomic<const Record*>& BucketOf(size_t signature) {
    static std::array<std::atomic<const Record*>, 1021> buckets{};
    return buckets[signature % buckets.size()];
}

inline void Publish(Record* record) {
    std::atomic<const Record*>& bucket = BucketOf(record->signature);
    record->next = bucket.load();
    bucket.store(record);
}

}  // namespace gru_codegen
