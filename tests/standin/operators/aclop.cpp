// CANN's older way to call an operator. The stand-in has Identity, which changes a format, and the LSTM.
#include "acl/acl_op_compiler.h"
#include "descriptors.h"

struct aclTensorDesc {
    aclDataType dtype;
    std::vector<int64_t> sizes;
    std::vector<int64_t> storedSizes;
    aclFormat format;
};

namespace {

// FRACTAL_NZ stores a matrix as (column blocks, row blocks, rows, columns), padded to whole blocks.
at::Tensor Loaded(const aclTensorDesc& described, void* data) {
    const at::Tensor stored = at::from_blob(data, described.storedSizes, standin::TypeOf(described.dtype));
    if (described.format != ACL_FORMAT_FRACTAL_NZ) {
        return stored.view(described.sizes);
    }
    const at::Tensor padded = stored.flatten(-3, -2).transpose(-3, -2).flatten(-2);
    return padded.narrow(-2, 0, described.sizes.end()[-2]).narrow(-1, 0, described.sizes.back());
}

void Store(const at::Tensor& values, const aclTensorDesc& described, void* data) {
    const at::Tensor stored = at::from_blob(data, described.storedSizes, standin::TypeOf(described.dtype));
    if (described.format != ACL_FORMAT_FRACTAL_NZ) {
        stored.copy_(values.reshape(stored.sizes()));
        return;
    }
    const at::Tensor blocks = stored.flatten(-3, -2).transpose(-3, -2);
    const int64_t rows = blocks.size(-3), columns = blocks.size(-2) * blocks.size(-1);
    const at::Tensor padded = at::constant_pad_nd(values, {0, columns - values.size(-1), 0, rows - values.size(-2)});
    blocks.copy_(padded.reshape(blocks.sizes()));
}

// DynamicRNN, forward in time: x (T, B, I), weights (I + H, 4 H), bias, a mask (T, B, H), h and c. Gives y, h and c.
std::vector<at::Tensor> Lstm(const std::vector<at::Tensor>& inputs) {
    const at::Tensor &x = inputs[0], &weights = inputs[1], &bias = inputs[2];
    at::Tensor h = inputs[4][0], c = inputs[5][0];
    std::vector<at::Tensor> ys, hs, cs;
    for (int64_t step = 0; step < x.size(0); ++step) {
        const auto gates = at::addmm(bias, at::cat({x[step], h}, 1), weights).chunk(4, 1);
        const at::Tensor isToken = inputs[3][step] != 0;
        c = at::where(isToken, gates[1].sigmoid() * c + gates[0].sigmoid() * gates[2].tanh(), c);
        h = at::where(isToken, gates[3].sigmoid() * c.tanh(), h);
        ys.push_back(h * isToken);
        hs.push_back(h);
        cs.push_back(c);
    }
    return {at::stack(ys), at::stack(hs), at::stack(cs)};
}

struct Operand {
    aclTensorDesc described;
    void* data;
};

std::vector<Operand> Operands(int count, const aclTensorDesc* const described[], const aclDataBuffer* const data[]) {
    std::vector<Operand> operands;
    for (int index = 0; index < count; ++index) {
        operands.push_back({*described[index], const_cast<aclDataBuffer*>(data[index])});
    }
    return operands;
}

}  // namespace

aclTensorDesc* aclCreateTensorDesc(aclDataType dtype, int axes, const int64_t* sizes, aclFormat format) {
    return new aclTensorDesc{dtype, {sizes, sizes + axes}, {sizes, sizes + axes}, format};
}

aclError aclSetTensorFormat(aclTensorDesc* described, aclFormat format) {
    described->format = format;
    return ACL_SUCCESS;
}

aclError aclSetTensorShape(aclTensorDesc* described, int axes, const int64_t* sizes) {
    described->storedSizes.assign(sizes, sizes + axes);
    return ACL_SUCCESS;
}

void aclDestroyTensorDesc(const aclTensorDesc* described) {
    delete described;
}

aclDataBuffer* aclCreateDataBuffer(void* data, size_t) {
    return static_cast<aclDataBuffer*>(data);
}

aclError aclDestroyDataBuffer(const aclDataBuffer*) {
    return ACL_SUCCESS;
}

aclError aclopCompileAndExecute(const char* name, int inputCount, const aclTensorDesc* const inputs[],
                                const aclDataBuffer* const inputData[], int outputCount,
                                const aclTensorDesc* const outputs[], aclDataBuffer* const outputData[],
                                const aclopAttr*, aclopEngineType, aclopCompileType, const char*, aclrtStream stream) {
    const bool isLstm = std::string_view(name) == "DynamicRNN";
    if (!isLstm && std::string_view(name) != "Identity") {
        return standin::Fail(ACL_ERROR_OP_NOT_FOUND, std::string("the stand-in has no operator ") + name);
    }
    const auto from = Operands(inputCount, inputs, inputData), to = Operands(outputCount, outputs, outputData);
    return standin::SubmitOperator(stream, name, [=] {
        std::vector<at::Tensor> values;
        for (const Operand& input : from) {
            values.push_back(Loaded(input.described, input.data));
        }
        values = isLstm ? Lstm(values) : values;
        for (size_t index = 0; index < values.size(); ++index) {
            Store(values[index], to[index].described, to[index].data);
        }
    });
}
