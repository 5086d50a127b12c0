// The interface between a kernel library and the runtime. A kernel library does not link to the runtime: it reaches
// it through the session that it is given as its stream.
#pragma once

#include "floats.h"
#include "params.h"

namespace ascend_sim {

// __mix__(1, 2), __vector__, __cube__ and __mix__(0, 1).
enum class KernelKind : uint8_t { kMix, kVector, kCube, kMixVector };

// As a default argument, Here() is the place of the call.
struct Site {
    const char* file;
    uint32_t line;

    static constexpr Site Here(const char* file = __builtin_FILE(), uint32_t line = __builtin_LINE()) {
        return {file, line};
    }
};

enum class DataType : uint8_t { kHalf, kBfloat, kInt16, kFloat, kInt32, kInt64, kInt8 };

constexpr uint32_t SizeOf(DataType type) {
    return type == DataType::kInt8 ? 1 : type < DataType::kFloat ? 2 : type < DataType::kInt64 ? 4 : 8;
}

// A tensor without its C++ type. Addresses count bytes; in GM they are the host's.
struct Operand {
    uint64_t address = 0;
    uint64_t end = 0;
    AscendC::TPosition position = AscendC::TPosition::MAX;
    DataType type = DataType::kFloat;
};

enum class VectorOp : uint8_t {
    kAdd,
    kSub,
    kMul,
    kDiv,
    kMax,
    kMin,
    kAnd,
    kOr,
    kAddRelu,
    kSubRelu,
    kAdds,
    kMuls,
    kMaxs,
    kMins,
    kLeakyRelu,
    kExp,
    kAbs,
    kRelu,
    kLn,
    kSqrt,
    kRsqrt,
    kReciprocal,
    kAxpy,
    kMulAddDst,
    kFusedMulAdd,
    kCast,
    kDuplicate,
    kCopy,
    kBrcb,
    kBlockReduceSum,
    kWholeReduceSum,
    kTranspose,
};

// Which elements take part: the first `low` in all, the first `low` of each repeat, or those whose bit is set.
// kKept stands for the mask that the core has already.
struct Mask {
    enum Form : uint8_t { kCount, kLanes, kBits, kKept };
    Form form;
    uint64_t low;
    uint64_t high;
};

struct VectorOperand {
    Operand tensor;
    int32_t blockStride = 1;
    int32_t repeatStride = 8;
};

struct VectorCall {
    VectorOp op;
    Mask mask;
    int32_t repeats;
    VectorOperand dst;
    VectorOperand src0 = {};
    VectorOperand src1 = {};
    uint32_t scalarBits = 0;
    AscendC::RoundMode rounding = AscendC::RoundMode::CAST_NONE;
};

enum class Activation : uint8_t { kTanh, kSigmoid };

// An argument of printf. `conversions` are the letters that its type allows.
struct Printed {
    const char* conversions;
    uint64_t integer;
    double real;
};

// A tensor to print. `kind` is 'f', 'i' or 'u'.
struct Dump {
    Operand tensor;
    char kind;
    uint32_t tag;
    uint32_t count;
    uint32_t mostDimensions;
};

struct Padding {
    bool isSet;
    uint8_t left;
    uint8_t right;
    uint64_t bits;
};

struct Identity {
    bool isCube;
    uint32_t blockIndex;
    uint32_t subBlockIndex;
    uint32_t blocks;
};

class Machine {
public:
    virtual int Launch(uint32_t blocks, KernelKind kind, void (*body)(void*), void* closure, Site site) = 0;
    virtual const char* DescribeFault() = 0;

    // The rest act on the core that is running, and throw on a fault. Launch catches it.
    virtual Identity Identify() = 0;
    virtual void InitSocState() = 0;
    virtual uint64_t& ControlRegister() = 0;
    virtual void SetHf32(bool enabled) = 0;
    virtual void SetAtomicAdd(bool enabled) = 0;
    virtual void ResetMask(Site site) = 0;
    virtual void ReadScalar(void* value, const Operand& src, Site site) = 0;

    virtual void Copy(const Operand& dst, const Operand& src, uint32_t blockCount, uint32_t blockLen, uint32_t srcGap,
                      uint32_t dstGap, Site site) = 0;
    virtual void CopyPadded(const Operand& dst, const Operand& src, const AscendC::DataCopyExtParams& params,
                            const Padding& padding, Site site) = 0;
    virtual void CopyNdToNz(const Operand& dst, const Operand& src, const AscendC::Nd2NzParams& params, Site site) = 0;
    virtual void Fill(const Operand& dst, const AscendC::InitConstValueParams<uint64_t>& params, Site site) = 0;

    virtual void Load(const Operand& dst, const Operand& src, const AscendC::LoadData2DParams& params, Site site) = 0;
    virtual void LoadTransposed(const Operand& dst, const Operand& src,
                                const AscendC::LoadData2dTransposeParams& params, Site site) = 0;
    virtual void Mmad(const Operand& c, const Operand& a, const Operand& b, const AscendC::MmadParams& params,
                      Site site) = 0;
    virtual void Fixpipe(const Operand& dst, const Operand& src, const AscendC::FixpipeParamsV220& params,
                         AscendC::CO2Layout layout, Site site) = 0;

    virtual void Vector(const VectorCall& call, Site site) = 0;
    virtual void Activate(Activation function, const Operand& dst, const Operand& src, const Operand& scratch,
                          uint32_t count, Site site) = 0;

    virtual void Print(const char* format, const Printed* arguments, uint32_t count, Site site) = 0;
    virtual void PrintTensor(const Dump& dump, const uint32_t* shape, uint32_t dimensions, Site site) = 0;

    virtual void SetEvent(AscendC::HardEvent event, int32_t id, Site site) = 0;
    virtual void WaitEvent(AscendC::HardEvent event, int32_t id, Site site) = 0;
    virtual void Barrier(pipe_t pipe, Site site) = 0;
    virtual void SetCrossCore(uint32_t mode, pipe_t pipe, uint32_t id, Site site) = 0;
    virtual void WaitCrossCore(uint32_t id, Site site) = 0;
    virtual void SyncAll(bool vectorOnly, Site site) = 0;

    uint64_t operators = 0;  // that the running core has evaluated since its last call

protected:
    ~Machine() = default;
};

// The session of the launch that this thread is in.
inline thread_local Machine* machine = nullptr;

__attribute__((noinline)) inline void AddOperators(uint32_t operators) {
    if (machine != nullptr) {  // a function may serve the host too
        machine->operators += operators;
    }
}

// counting.py puts a call in front of each statement that has operators.
constexpr void Count(uint32_t operators) {
    if (!__builtin_is_constant_evaluated()) {
        AddOperators(operators);
    }
}

}  // namespace ascend_sim
