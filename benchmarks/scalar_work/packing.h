// Takes the place of the simulator's Machine. It runs the first cube core alone, and a call only packs its fields into
// registers, as the vendor's inlined functions do. So the compiled code is the kernel's scalar work and nothing else.
class Machine {
public:
    // Adds the body's instructions to the counter at `stream`, by stepping through them in a child process.
    template <typename Body>
    static int Step(void* stream, uint32_t blocks, KernelKind kind, const Body& body) {
        blocks_ = blocks;
        const pid_t child = fork();
        if (child == 0) {
            if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) {
                _exit(1);
            }
            raise(SIGSTOP);
            if (kind == KernelKind::kMix) {
                body();
            }
            _exit(0);
        }
        int status = 1;
        while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
            ++*static_cast<uint64_t*>(stream);
            const bool isStep = WSTOPSIG(status) == SIGTRAP || WSTOPSIG(status) == SIGSTOP;
            ptrace(isStep ? PTRACE_SINGLESTEP : PTRACE_KILL, child, nullptr, nullptr);
        }
        return status;
    }

    Identity Identify() { return {true, index_, 0, blocks_}; }
    uint64_t& ControlRegister() { return control_; }
    void InitSocState() { Emit(); }
    void SetHf32(bool) { Emit(); }
    void SetAtomicAdd(bool) { Emit(); }
    void ReadScalar(void* value, const Operand& src, Site) {
        __builtin_memcpy(value, reinterpret_cast<const void*>(src.address), SizeOf(src.type));
    }

    void Copy(const Operand& dst, const Operand& src, uint32_t count, uint32_t length, uint32_t srcGap, uint32_t dstGap,
              Site) {
        Emit(dst, src, Pack(count, length, srcGap, dstGap));
    }
    void CopyNdToNz(const Operand& dst, const Operand& src, const AscendC::Nd2NzParams& p, Site) {
        Emit(dst, src, Pack(p.ndNum, p.nValue, p.dValue, p.srcNdMatrixStride),
             Pack(p.srcDValue, p.dstNzC0Stride, p.dstNzNStride, p.dstNzMatrixStride));
    }
    void Fill(const Operand& dst, const AscendC::InitConstValueParams<uint64_t>& p, Site) {
        Emit(dst, dst, Pack(p.repeatTimes, p.blockNum, p.dstGap, 0), p.initValue);
    }
    void Load(const Operand& dst, const Operand& src, const AscendC::LoadData2DParams& p, Site) {
        Emit(dst, src, Pack(p.startIndex, p.repeatTimes, p.srcStride, p.dstGap));
    }
    void LoadTransposed(const Operand& dst, const Operand& src, const AscendC::LoadData2dTransposeParams& p, Site) {
        Emit(dst, src, Pack(p.startIndex, p.repeatTimes, p.srcStride, p.dstGap), p.dstFracGap);
    }
    void Mmad(const Operand& c, const Operand& a, const Operand& b, const AscendC::MmadParams& p, Site) {
        Emit(c, a, b.address, Pack(p.m, p.k, p.n, p.cmatrixInitVal));
    }
    void Fixpipe(const Operand& dst, const Operand& src, const AscendC::FixpipeParamsV220& p, AscendC::CO2Layout,
                 Site) {
        Emit(dst, src, Pack(p.nSize, p.mSize, 0, 0) | uint64_t{p.dstStride} << 32, p.srcStride);
    }

    void SetEvent(AscendC::HardEvent, int32_t id, Site) { Emit(id); }
    void WaitEvent(AscendC::HardEvent, int32_t id, Site) { Emit(id); }
    void Barrier(pipe_t, Site) { Emit(); }
    void SetCrossCore(uint32_t mode, pipe_t, uint32_t id, Site) { Emit(1 | mode << 4 | id << 8); }
    void WaitCrossCore(uint32_t id, Site) { Emit(id); }

    // Only a vector core calls these.
    void SyncAll(bool, Site) {}
    void ResetMask(Site) {}
    void CopyPadded(const Operand&, const Operand&, const AscendC::DataCopyExtParams&, const Padding&, Site) {}
    void Vector(const VectorCall&, Site) {}
    void Activate(Activation, const Operand&, const Operand&, const Operand&, uint32_t, Site) {}

    // A kernel that is counted prints nothing.
    void Print(const char*, const Printed*, uint32_t, Site) {}
    void PrintTensor(const Dump&, const uint32_t*, uint32_t, Site) {}

private:
    static uint64_t Pack(uint16_t a, uint16_t b, uint16_t c, uint16_t d) {
        return a | uint64_t{b} << 16 | uint64_t{c} << 32 | uint64_t{d} << 48;
    }

    // One instruction, with its operands in registers. An id may be a part of the instruction.
    static void Emit() { asm volatile("nop"); }
    static void Emit(uint32_t id) { asm volatile("nop" : : "ri"(id)); }
    static void Emit(const Operand& dst, const Operand& src, uint64_t fields) {
        asm volatile("nop" : : "r"(dst.address), "r"(src.address), "r"(fields));
    }
    static void Emit(const Operand& dst, const Operand& src, uint64_t fields, uint64_t more) {
        asm volatile("nop" : : "r"(dst.address), "r"(src.address), "r"(fields), "r"(more));
    }

    static inline volatile uint32_t index_ = 0;  // so that the compiler does not know it
    static inline uint32_t blocks_ = 0;
    uint64_t control_ = 0;
};

inline Machine machine[1];

template <typename Body>
int Launch(void* stream, uint32_t blocks, KernelKind kind, const Body& body) {
    return Machine::Step(stream, blocks, kind, body);
}

inline const char* DescribeFault(void*) {
    return "the kernel crashed, or this host does not allow ptrace";
}
