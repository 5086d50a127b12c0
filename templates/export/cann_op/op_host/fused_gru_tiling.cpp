// The tiling of FusedGru: it checks a call, picks the kernel that serves it, and asks that kernel's arithmetic.
// A kernel trusts every size, and an aclnn call runs no shape inference, so nothing else would catch a wrong one.
#include <algorithm>
#include <cstdio>
#include <set>

#include "fused_gru.h"
#include "tiling/platform/platform_ascendc.h"

namespace fused_gru_host {
namespace {

using Dims = std::vector<int64_t>;
using Problem = std::string;  // empty if there is none
using std::to_string;

constexpr int64_t kGates = 3;
constexpr uint32_t kBatchMode = 1;  // the kernel starts only once all its cores are free

struct Call {
    Model model;
    int64_t steps;
    int64_t batch;
    bool lengths;
};

Dims DimsOf(const gert::StorageShape* shape) {
    Dims dims;
    for (size_t axis = 0; shape != nullptr && axis < shape->GetOriginShape().GetDimNum(); ++axis) {
        dims.push_back(shape->GetOriginShape().GetDim(axis));
    }
    return dims;
}

std::string Text(const Dims& dims) {
    std::string text;
    for (const int64_t size : dims) {
        text += (text.empty() ? "" : ", ") + to_string(size);
    }
    return "(" + text + ")";
}

std::string Text(ge::DataType dtype) {
    switch (dtype) {
        case ge::DT_FLOAT:
            return "fp32";
        case ge::DT_FLOAT16:
            return "fp16";
        case ge::DT_BF16:
            return "bf16";
        case ge::DT_INT32:
            return "int32";
        case ge::DT_INT64:
            return "int64";
        default:
            return "dtype " + to_string(static_cast<int>(dtype));
    }
}

// Two models are the same if their texts are.
std::string Text(const Model& model) {
    return Text(model.dtype) + ", hidden " + to_string(model.hidden) + ", input " + to_string(model.input) +
           ", layers " + to_string(model.layers) + ", " + model.direction + (model.bias ? "" : ", no bias") +
           (model.batchFirst ? ", batch_first" : "") + (model.stateDtype == model.dtype ? "" : ", fp32_state");
}

Problem ReadCall(const gert::TilingContext& context, Call& call) {
    const gert::RuntimeAttrs& attributes = *context.GetAttrs();
    const Dims x = DimsOf(context.GetInputShape(kX));
    const Dims weight = DimsOf(context.GetDynamicInputShape(kWeightHh, 0));
    if (x.size() != 3 || x[0] < 1 || x[1] < 1) {
        return "x must have 3 axes, with at least one step and one row, got the shape " + Text(x);
    }
    if (weight.size() != 2) {
        return "weight_hh must be a list of matrices, got a first shape of " + Text(weight);
    }
    Model& model = call.model;
    model.dtype = context.GetInputDesc(kX)->GetDataType();
    model.stateDtype = *attributes.GetBool(kFp32State) ? ge::DT_FLOAT : model.dtype;
    model.hidden = weight[1];
    model.input = x[2];
    model.direction = attributes.GetStr(kDirection);
    model.layers = (ListSize(context, kWeightHh) - 1) / Directions(model.direction) + 1;
    model.bias = ListSize(context, kBiasIh) + ListSize(context, kBiasHh) > 0;
    model.batchFirst = *attributes.GetBool(kBatchFirst);
    call.steps = x[model.batchFirst ? 1 : 0];
    call.batch = x[model.batchFirst ? 0 : 1];
    call.lengths = context.GetOptionalInputShape(kLengths) != nullptr;
    return "";
}

Problem CheckModel(const Call& call) {
    std::set<std::string> held;
    for (const Kernel& kernel : Kernels()) {
        held.insert(Text(kernel.model));
    }
    if (held.count(Text(call.model)) != 0) {
        return "";
    }
    Problem problem =
        "this package has no kernel for " + Text(call.model) + ". Export it again with that config. It has:";
    for (const std::string& model : held) {
        problem += "\n    " + model;
    }
    return problem;
}

// Keeps the first problem that it meets.
class TensorCheck {
public:
    explicit TensorCheck(const gert::TilingContext& context) : context_(context) {}

    const Problem& Result() const { return problem_; }

    void List(const std::string& name, InputIndex list, const std::vector<Dims>& shapes, ge::DataType dtype) {
        const size_t size = static_cast<size_t>(ListSize(context_, list));
        if (size != shapes.size()) {
            return Fail(name + " must hold " + to_string(shapes.size()) + " tensors, got " + to_string(size));
        }
        for (size_t sublayer = 0; sublayer < size; ++sublayer) {
            Tensor(name + "[" + to_string(sublayer) + "]", context_.GetDynamicInputShape(list, sublayer),
                   context_.GetDynamicInputDesc(list, sublayer), shapes[sublayer], dtype);
        }
    }

    void Optional(const std::string& name, InputIndex input, const Dims& dims, ge::DataType dtype) {
        if (context_.GetOptionalInputShape(input) != nullptr) {
            Tensor(name, context_.GetOptionalInputShape(input), context_.GetOptionalInputDesc(input), dims, dtype);
        }
    }

    void Output(const std::string& name, OutputIndex output, const Dims& dims, ge::DataType dtype) {
        Tensor(name, context_.GetOutputShape(output), context_.GetOutputDesc(output), dims, dtype);
    }

private:
    void Tensor(const std::string& name, const gert::StorageShape* shape, const gert::CompileTimeTensorDesc* desc,
                const Dims& dims, ge::DataType dtype) {
        if (DimsOf(shape) != dims) {
            Fail(name + " must have the shape " + Text(dims) + ", got " + Text(DimsOf(shape)));
        } else if (desc->GetDataType() != dtype) {
            Fail(name + " must be " + Text(dtype) + ", got " + Text(desc->GetDataType()));
        }
    }

    void Fail(const Problem& problem) { problem_ = problem_.empty() ? problem : problem_; }

    const gert::TilingContext& context_;
    Problem problem_;
};

Problem CheckTensors(const gert::TilingContext& context, const Call& call) {
    const Model& model = call.model;
    const int64_t directions = Directions(model.direction), rows = kGates * model.hidden;
    const int64_t sublayers = model.layers * directions, width = directions * model.hidden;
    std::vector<Dims> inputWeights(directions, Dims{rows, model.input});
    inputWeights.resize(sublayers, Dims{rows, width});
    const std::vector<Dims> biases(model.bias ? sublayers : 0, Dims{rows});
    const Dims state{sublayers, call.batch, model.hidden};
    Dims y = DimsOf(context.GetInputShape(kX));
    y.back() = width;

    TensorCheck check(context);
    check.List("weight_hh", kWeightHh, std::vector<Dims>(sublayers, Dims{rows, model.hidden}), model.dtype);
    check.List("weight_ih", kWeightIh, inputWeights, model.dtype);
    check.List("bias_ih", kBiasIh, biases, model.dtype);
    check.List("bias_hh", kBiasHh, biases, model.dtype);
    check.Optional("h0", kH0, state, model.stateDtype);
    check.Optional("lengths", kLengths, Dims{call.batch}, ge::DT_INT64);
    check.Output("y", kY, y, model.dtype);
    check.Output("hn", kHn, state, model.stateDtype);
    return check.Result();
}

Problem Fill(gert::TilingContext& context, const Kernel& kernel, const Launch& launch, size_t systemBytes) {
    FusedGruTilingData* data = context.GetTilingData<FusedGruTilingData>();
    size_t* workspace = context.GetWorkspaceSizes(1);
    if (data == nullptr || workspace == nullptr) {
        return "CANN gave no room for the tiling data or the workspace size";
    }
    *data = launch.data;
    workspace[0] = systemBytes + launch.workspaceBytes;  // the wrapper skips CANN's own part
    context.SetBlockDim(launch.blocks);
    context.SetTilingKey(kernel.key);
    if (kernel.hasBarrier && context.SetScheduleMode(kBatchMode) != ge::GRAPH_SUCCESS) {
        return "CANN refused batch mode, without which the kernel's barriers could wait for ever";
    }
    return "";
}

Problem Choose(gert::TilingContext& context, const Call& call) {
    const platform_ascendc::PlatformAscendC platform(context.GetPlatformInfo());
    const int32_t cores = static_cast<int32_t>(std::min(platform.GetCoreNumAic(), platform.GetCoreNumAiv() / 2));
    const std::string model = Text(call.model);
    Problem problem =
        "this package has no kernel " + std::string(call.lengths ? "with" : "without") + " lengths for " + model;
    for (const Kernel& kernel : Kernels()) {
        const bool suitsBatch = kernel.mostBatch == 0 || call.batch <= kernel.mostBatch;
        if (!suitsBatch || kernel.lengths != call.lengths || Text(kernel.model) != model) {
            continue;
        }
        if (cores < kernel.leastCores) {
            problem = "the kernel for " + model + " needs " + to_string(kernel.leastCores) +
                      " cube cores, and there are " + to_string(cores) + ". Export it again with --cores " +
                      to_string(cores);
            continue;
        }
        GruProblem sizes{};
        sizes.steps = call.steps;
        sizes.batch = call.batch;
        sizes.cores = std::min(cores, kernel.mostCores);
        Launch launch{};
        if (__builtin_mul_overflow(call.steps, call.batch, &sizes.tokens) ||
            kernel.tile(sizes, launch) != GRU_SUCCESS) {
            return to_string(call.steps) + " steps of " + to_string(call.batch) + " rows are too many";
        }
        return Fill(context, kernel, launch, platform.GetLibApiWorkSpaceSize());
    }
    return problem;
}

}  // namespace

ge::graphStatus Tile(gert::TilingContext* context) {
    Call call{};
    Problem problem = ReadCall(*context, call);
    problem = problem.empty() ? CheckModel(call) : problem;
    problem = problem.empty() ? CheckTensors(*context, call) : problem;
    problem = problem.empty() ? Choose(*context, call) : problem;
    if (problem.empty()) {
        return ge::GRAPH_SUCCESS;
    }
    // CANN passes on only a number.
    std::fprintf(stderr, "FusedGru: %s\n", problem.c_str());
    return ge::GRAPH_FAILED;
}

}  // namespace fused_gru_host
