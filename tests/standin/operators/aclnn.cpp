// The operators of CANN that our tests and small models need. Any other is an error that names it.
#include <ATen/CPUGeneratorImpl.h>

#include "descriptors.h"

namespace {

using Tensor = standin::TensorArgument;
using List = standin::ListArgument;
using Scalar = const at::Scalar*;
using Ints = const std::vector<int64_t>*;

// Like Philox, it gives numbers that depend on the seed and the offset alone. They are not a device's numbers.
at::Generator GeneratorAt(uint64_t seed, uint64_t offset) {
    return at::detail::createCPUGenerator(c10::get_hash(seed, offset));
}

at::Generator GeneratorAt(Tensor seed, Tensor offset, uint64_t further) {
    return GeneratorAt((*seed).item<int64_t>(), (*offset).item<int64_t>() + further);
}

std::optional<at::Scalar> Optional(Scalar value) {
    return value == nullptr ? std::nullopt : std::optional(*value);
}

int64_t selectedCount = 0;

}  // namespace

// torch_npu waits for a masked_select, as it does to print a tensor, and then asks how long the result is.
extern "C" int aclGetViewShape(const aclTensor*, int64_t** sizes, uint64_t* axes) {
    *sizes = new int64_t[1]{selectedCount};
    *axes = 1;
    return ACL_SUCCESS;
}

// clang-format off
#define UNARY(name, function)                                                 \
    OPERATOR(name, (Tensor x, Tensor out), out <<= at::function(*x))          \
    OPERATOR(Inplace##name, (Tensor x), x <<= at::function(*x))
#define BINARY(name, Other, function)                                         \
    OPERATOR(name, (Tensor x, Other y, Tensor out), out <<= at::function(*x, *y)) \
    OPERATOR(Inplace##name, (Tensor x, Other y), x <<= at::function(*x, *y))
#define SCALED(name, Other, function)                                         \
    OPERATOR(name, (Tensor x, Other y, Scalar alpha, Tensor out), out <<= at::function(*x, *y, *alpha)) \
    OPERATOR(Inplace##name, (Tensor x, Other y, Scalar alpha), x <<= at::function(*x, *y, *alpha))
#define COMPARISON(name, function) BINARY(name##Tensor, Tensor, function) BINARY(name##Scalar, Scalar, function)

UNARY(Abs, abs) UNARY(Neg, neg) UNARY(Relu, relu) UNARY(Sigmoid, sigmoid) UNARY(Sqrt, sqrt) UNARY(Tanh, tanh)
UNARY(Ceil, ceil) UNARY(IsFinite, isfinite) UNARY(LogicalNot, logical_not)
BINARY(Mul, Tensor, mul) BINARY(Muls, Scalar, mul) BINARY(Div, Tensor, div) BINARY(Divs, Scalar, div)
BINARY(BitwiseAndTensor, Tensor, bitwise_and) BINARY(BitwiseAndScalar, Scalar, bitwise_and)
BINARY(PowTensorScalar, Scalar, pow)
BINARY(SigmoidBackward, Tensor, sigmoid_backward) BINARY(TanhBackward, Tensor, tanh_backward)
SCALED(Add, Tensor, add) SCALED(Adds, Scalar, add) SCALED(Sub, Tensor, sub) SCALED(Subs, Scalar, sub)
SCALED(Rsubs, Scalar, rsub)
COMPARISON(Eq, eq) COMPARISON(Ne, ne) COMPARISON(Lt, lt) COMPARISON(Le, le) COMPARISON(Gt, gt) COMPARISON(Ge, ge)

OPERATOR(InplaceCopy, (Tensor to, Tensor from), to <<= *from)
OPERATOR(Cast, (Tensor x, aclDataType, Tensor out), out <<= *x)
OPERATOR(InplaceZero, (Tensor x), (*x).zero_())
OPERATOR(InplaceOne, (Tensor x), (*x).fill_(1))
OPERATOR(InplaceFillScalar, (Tensor x, Scalar value), (*x).fill_(*value))
OPERATOR(InplaceFillTensor, (Tensor x, Tensor value), (*x).fill_(*value))
OPERATOR(InplaceMaskedFillScalar, (Tensor x, Tensor mask, Scalar value), (*x).masked_fill_(*mask, *value))
OPERATOR(Arange, (Scalar start, Scalar end, Scalar step, Tensor out), out <<= at::arange(*start, *end, *step))
OPERATOR(Clamp, (Tensor x, Scalar low, Scalar high, Tensor out), out <<= at::clamp(*x, Optional(low), Optional(high)))
OPERATOR(SWhere, (Tensor mask, Tensor x, Tensor y, Tensor out), out <<= at::where(*mask, *x, *y))

OPERATOR(Cat, (List parts, int64_t axis, Tensor out), out <<= at::cat(*parts, axis))
OPERATOR(Stack, (List parts, int64_t axis, Tensor out), out <<= at::stack(*parts, axis))
OPERATOR(Flip, (Tensor x, Ints axes, Tensor out), out <<= at::flip(*x, *axes))
OPERATOR(ConstantPadNd, (Tensor x, Ints pad, Scalar value, Tensor out), out <<= at::constant_pad_nd(*x, *pad, *value))
OPERATOR(IndexSelect, (Tensor x, int64_t axis, Tensor index, Tensor out), out <<= at::index_select(*x, axis, *index))
OPERATOR(MaskedSelect, (Tensor x, Tensor mask, Tensor out), const at::Tensor selected = at::masked_select(*x, *mask);
         (*out).narrow(0, 0, selectedCount = selected.numel()).copy_(selected))
OPERATOR(Gather, (Tensor x, int64_t axis, Tensor index, Tensor out), out <<= at::gather(*x, axis, *index))
OPERATOR(IndexAdd, (Tensor x, int64_t axis, Tensor index, Tensor values, Scalar alpha, Tensor out),
         out <<= at::index_add(*x, axis, *index, *values, *alpha))
OPERATOR(InplaceIndexCopy, (Tensor x, int64_t axis, Tensor index, Tensor values),
         (*x).index_copy_(axis, *index, *values))
OPERATOR(Scatter, (Tensor x, int64_t axis, Tensor index, Tensor values, int64_t reduction, Tensor out),
         TORCH_CHECK(reduction == 0, "the stand-in's scatter does not reduce");
         out <<= at::scatter(*x, axis, *index, *values))
OPERATOR(InplaceScatter, (Tensor x, int64_t axis, Tensor index, Tensor values, int64_t reduction),
         TORCH_CHECK(reduction == 0, "the stand-in's scatter does not reduce"); (*x).scatter_(axis, *index, *values))

OPERATOR(ReduceSum, (Tensor x, Ints axes, bool, aclDataType, Tensor out), out.Store(at::sum(*x, *axes)))
OPERATOR(Mean, (Tensor x, Ints axes, bool, aclDataType, Tensor out), out.Store(at::mean(*x, *axes)))
OPERATOR(Max, (Tensor x, Tensor out), out.Store(at::max(*x)))
OPERATOR(Min, (Tensor x, Tensor out), out.Store(at::min(*x)))
OPERATOR(All, (Tensor x, Ints axes, bool, Tensor out), out.Store(at::all(*x, at::OptionalIntArrayRef(*axes))))
OPERATOR(Any, (Tensor x, Ints axes, bool, Tensor out), out.Store(at::any(*x, at::OptionalIntArrayRef(*axes))))
OPERATOR(Equal, (Tensor x, Tensor y, Tensor out), (*out).fill_(at::equal(*x, *y)))
OPERATOR(IsClose, (Tensor x, Tensor y, double relative, double absolute, bool nan, Tensor out),
         out <<= at::isclose(*x, *y, relative, absolute, nan))

OPERATOR(Mm, (Tensor x, Tensor y, Tensor out, int8_t), out <<= at::mm(*x, *y))
OPERATOR(Matmul, (Tensor x, Tensor y, Tensor out, int8_t), out <<= at::matmul(*x, *y))
OPERATOR(Addmm, (Tensor bias, Tensor x, Tensor y, Scalar beta, Scalar alpha, Tensor out, int8_t),
         out <<= at::addmm(*bias, *x, *y, *beta, *alpha))

OPERATOR(ForeachAddList, (List xs, List ys, Tensor alpha, List outs),
         at::_foreach_copy_(*outs, at::_foreach_add(*xs, *ys, (*alpha).item())))
OPERATOR(MseLoss, (Tensor x, Tensor y, int64_t reduction, Tensor out), out.Store(at::mse_loss(*x, *y, reduction)))
OPERATOR(MseLossBackward, (Tensor gradient, Tensor x, Tensor y, int64_t reduction, Tensor out),
         out <<= at::mse_loss_backward(*gradient, *x, *y, reduction))

OPERATOR(InplaceUniform, (Tensor x, double low, double high, uint64_t seed, uint64_t offset),
         (*x).uniform_(low, high, GeneratorAt(seed, offset)))
OPERATOR(InplaceUniformTensor, (Tensor x, double low, double high, Tensor seed, Tensor offset, uint64_t further),
         (*x).uniform_(low, high, GeneratorAt(seed, offset, further)))
OPERATOR(InplaceNormal, (Tensor x, float mean, float deviation, uint64_t seed, uint64_t offset),
         (*x).normal_(mean, deviation, GeneratorAt(seed, offset)))
OPERATOR(InplaceBernoulli, (Tensor x, Scalar p, uint64_t seed, uint64_t offset),
         (*x).bernoulli_(p->toDouble(), GeneratorAt(seed, offset)))

// The outputs alone: there is no backward here to want the gates.
OPERATOR(GRU, (Tensor x, List weights, Tensor h0, Tensor, bool hasBias, int64_t layers, double, bool, bool bothWays,
               bool batchFirst, Tensor y, Tensor hn, List, List, List, List, List),
         const auto [all, last] = at::gru(*x, *h0, *weights, hasBias, layers, 0, false, bothWays, batchFirst);
         y <<= all; hn <<= last)
    // clang-format on
