// CANN's older way to call an operator. The stand-in has only Identity, with which torch_npu changes a tensor's format.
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

aclError aclopCompileAndExecute(const char* name, int, const aclTensorDesc* const inputs[],
                                const aclDataBuffer* const inputData[], int, const aclTensorDesc* const outputs[],
                                aclDataBuffer* const outputData[], const aclopAttr*, aclopEngineType, aclopCompileType,
                                const char*, aclrtStream stream) {
    if (std::string_view(name) != "Identity") {
        return standin::Fail(ACL_ERROR_OP_NOT_FOUND, std::string("the stand-in has no operator ") + name);
    }
    void *from = const_cast<aclDataBuffer*>(inputData[0]), *to = outputData[0];
    return standin::SubmitOperator(
        stream, name, [from, to, input = *inputs[0], output = *outputs[0]] { Store(Loaded(input, from), output, to); });
}
