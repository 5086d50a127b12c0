#include "descriptors.h"

namespace standin {
namespace {

thread_local std::vector<std::shared_ptr<void>> unclaimed;

template <typename Value>
Value* Keep(Value value) {
    return static_cast<Value*>(unclaimed.emplace_back(std::make_shared<Value>(std::move(value))).get());
}

}  // namespace

at::ScalarType TypeOf(aclDataType dtype) {
    static const std::map<aclDataType, at::ScalarType> types{
        {ACL_FLOAT, at::kFloat}, {ACL_FLOAT16, at::kHalf}, {ACL_BF16, at::kBFloat16}, {ACL_DOUBLE, at::kDouble},
        {ACL_INT8, at::kChar},   {ACL_UINT8, at::kByte},   {ACL_INT16, at::kShort},   {ACL_INT32, at::kInt},
        {ACL_INT64, at::kLong},  {ACL_BOOL, at::kBool}};
    return types.at(dtype);
}

std::vector<at::Tensor> ListArgument::operator*() const {
    std::vector<at::Tensor> tensors;
    for (const aclTensor* tensor : *described) {
        tensors.push_back(tensor->View());
    }
    return tensors;
}

int Prepare(std::function<void()> work, uint64_t* workspaceBytes, void** executor) {
    *workspaceBytes = 0;
    *executor =
        new std::function<void()>([work = std::move(work), arguments = std::exchange(unclaimed, {})] { work(); });
    return ACL_SUCCESS;
}

int Execute(const char* name, void* executor, void* stream) {
    const std::unique_ptr<std::function<void()>> work(static_cast<std::function<void()>*>(executor));
    return SubmitOperator(stream, name, std::move(*work));
}

}  // namespace standin

at::Tensor aclTensor::View() const {
    const at::ScalarType type = standin::TypeOf(dtype);
    return at::from_blob(static_cast<char*>(storage) + offset * at::elementSize(type), sizes, strides, type);
}

extern "C" {

void* aclCreateTensor(const int64_t* sizes, uint64_t axes, aclDataType dtype, const int64_t* strides, int64_t offset,
                      aclFormat, const int64_t*, uint64_t, void* storage) {
    return standin::Keep(aclTensor{{sizes, sizes + axes}, {strides, strides + axes}, dtype, offset, storage});
}

void* aclCreateScalar(void* value, aclDataType dtype) {
    switch (dtype) {
        case ACL_DOUBLE:
            return standin::Keep(at::Scalar(*static_cast<double*>(value)));
        case ACL_BOOL:
            return standin::Keep(at::Scalar(*static_cast<bool*>(value)));
        default:  // ATen's only other real scalar
            return standin::Keep(at::Scalar(*static_cast<int64_t*>(value)));
    }
}

void* aclCreateIntArray(const int64_t* values, uint64_t count) {
    return standin::Keep(std::vector(values, values + count));
}

void* aclCreateTensorList(const aclTensor* const* tensors, uint64_t count) {
    return standin::Keep(std::vector(tensors, tensors + count));
}

}  // extern "C"
