// CANN's part of an aclnn call: it holds the call to the definition, runs the tiling, and launches the wrapper.
// STANDIN_CORES is the size of the chip.
#include <cstdlib>
#include <memory>

#include "aclnn_fused_gru.h"
#include "register/op_def_registry.h"
#include "standin.h"
#include "wrapper.h"

// Linked only into a program. The Python tests pass a simulator session as the stream.
namespace standin {
[[gnu::weak]] decltype(SubmitKernel) SubmitKernel;
}

struct aclTensor : gert::FakeTensor {};

struct aclTensorList {
    std::vector<const gert::FakeTensor*> tensors;
};

struct aclOpExecutor {
    gert::TilingContext context;
};

namespace {

constexpr aclnnStatus kInvalidArgument = 161002;
constexpr aclnnStatus kTilingFailed = 561002;
using Tensors = std::vector<const gert::FakeTensor*>;

Tensors Members(const aclTensor* tensor) {
    return tensor ? Tensors{tensor} : Tensors{};
}

bool ObeysDefinition(const gert::FakeNode& node) {
    const ops::OpDef& definition = ops::Registered();
    for (size_t combination = 0; combination < definition.inputs[0].dtypes.size(); ++combination) {
        bool matches = node.inputs.size() == definition.inputs.size();
        for (size_t index = 0; index < node.inputs.size(); ++index) {
            const ops::OpParamDef& input = definition.inputs[index];
            const Tensors& given = node.inputs[index];
            matches &=
                input.option == ops::DYNAMIC || given.size() == 1 || (input.option == ops::OPTIONAL && given.empty());
            matches &= given.empty() || given[0]->dtype == input.dtypes.at(combination);
        }
        for (size_t index = 0; index < node.outputs.size(); ++index) {
            matches &= node.outputs[index]->dtype == definition.outputs.at(index).dtypes.at(combination);
        }
        if (matches) {
            return true;
        }
    }
    return false;
}

}  // namespace

std::map<std::pair<int, int>, fake_cann::Wrapper>& fake_cann::Wrappers() {
    static std::map<std::pair<int, int>, Wrapper> wrappers;
    return wrappers;
}

aclTensor* aclCreateTensor(const int64_t* dims, uint64_t rank, aclDataType dtype, const int64_t*, int64_t, aclFormat,
                           const int64_t*, uint64_t, void* address) {
    aclTensor* tensor = new aclTensor;
    tensor->dims.assign(dims, dims + rank);
    tensor->dtype = static_cast<ge::DataType>(dtype);
    tensor->address = address;
    return tensor;
}

aclTensorList* aclCreateTensorList(const aclTensor* const* tensors, uint64_t size) {
    return new aclTensorList{Tensors(tensors, tensors + size)};
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
    delete tensor;
    return ACL_SUCCESS;
}

aclnnStatus aclDestroyTensorList(const aclTensorList* list) {
    for (const gert::FakeTensor* tensor : list->tensors) {
        aclDestroyTensor(static_cast<const aclTensor*>(tensor));
    }
    delete list;
    return ACL_SUCCESS;
}

// With no `executor`, this does a graph engine's part instead: it infers the shapes and dtypes of y and hn.
aclnnStatus aclnnFusedGruGetWorkspaceSize(const aclTensor* x, const aclTensorList* weightIh,
                                          const aclTensorList* weightHh, const aclTensorList* biasIh,
                                          const aclTensorList* biasHh, const aclTensor* h0, const aclTensor* lengths,
                                          char* direction, bool batchFirst, bool fp32State, const aclTensor* y,
                                          const aclTensor* hn, uint64_t* workspaceSize, aclOpExecutor** executor) {
    if (!weightIh || !weightHh || !biasIh || !biasHh) {
        return kInvalidArgument;
    }
    const gert::FakeNode node{{Members(x), weightIh->tensors, weightHh->tensors, biasIh->tensors, biasHh->tensors,
                               Members(h0), Members(lengths)},
                              {const_cast<aclTensor*>(y), const_cast<aclTensor*>(hn)},
                              {{direction, &batchFirst, &fp32State}}};
    const ops::OpDef& definition = ops::Registered();
    if (executor == nullptr) {
        gert::InferShapeContext shapes{node};
        gert::InferDataTypeContext dtypes{node};
        return definition.inferShape(&shapes) | definition.inferDataType(&dtypes);
    }
    if (!ObeysDefinition(node)) {
        return kInvalidArgument;
    }
    gert::TilingContext context;
    static_cast<gert::FakeNode&>(context) = node;
    context.platform.cubeCores = std::atoi(std::getenv("STANDIN_CORES"));
    if (definition.core.tiling(&context) != ge::GRAPH_SUCCESS) {
        return kTilingFailed;
    }
    *workspaceSize = context.workspaceBytes;
    *executor = new aclOpExecutor{context};
    return ACL_SUCCESS;
}

aclnnStatus aclnnFusedGru(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
    const gert::TilingContext context = executor->context;
    delete executor;
    if (workspaceSize < context.workspaceBytes) {
        return kInvalidArgument;
    }
    fake_cann::KernelCall call{
        {}, static_cast<uint8_t*>(workspace), context.key, static_cast<uint32_t>(context.blocks), context.data};
    const auto lists = std::make_shared<std::vector<std::vector<void*>>>(context.inputs.size());
    std::vector<standin::Tensor> tensors;
    for (size_t index = 0; index < context.inputs.size(); ++index) {
        std::vector<void*>& addresses = (*lists)[index];
        for (const gert::FakeTensor* tensor : context.inputs[index]) {
            addresses.push_back(tensor->address);
            tensors.push_back({static_cast<uint8_t*>(tensor->address), true});
        }
        const bool isList = ops::Registered().inputs[index].option == ops::DYNAMIC;
        void* argument = addresses.empty() ? nullptr : isList ? addresses.data() : addresses[0];
        call.tensors.push_back(static_cast<uint8_t*>(argument));
    }
    for (const gert::FakeTensor* tensor : context.outputs) {
        call.tensors.push_back(static_cast<uint8_t*>(tensor->address));
        tensors.push_back({call.tensors.back(), false});
    }
    tensors.push_back({call.workspace, false});
    const auto wrapper = fake_cann::Wrappers().at({context.inputs[0][0]->dtype, context.outputs[1]->dtype});
    const auto run = [wrapper, call, lists](void* session) { wrapper(call, session); };
    if (standin::SubmitKernel != nullptr) {
        return standin::SubmitKernel(stream, call.blocks, {tensors, run});
    }
    run(stream);
    return ACL_SUCCESS;
}

// For the tests: the dtype, then the shape. Returns the rank.
extern "C" size_t fake_describe_tensor(const aclTensor* tensor, int64_t* numbers) {
    numbers[0] = tensor->dtype;
    std::copy(tensor->dims.begin(), tensor->dims.end(), numbers + 1);
    return tensor->dims.size();
}

// For the tests: the tiling key, the blocks and the schedule mode.
extern "C" void fake_describe_launch(const aclOpExecutor* executor, int64_t* numbers) {
    numbers[0] = executor->context.key;
    numbers[1] = executor->context.blocks;
    numbers[2] = executor->context.scheduleMode;
}
