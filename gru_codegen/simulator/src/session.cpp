// The session behind a stream, and the C functions that manage it.
#include "activations.h"
#include "copies.h"
#include "cube.h"
#include "debug.h"
#include "events.h"
#include "launch.h"
#include "report.h"
#include "vector.h"

namespace ascend_sim {
namespace {

class Session final : public Machine {
public:
    explicit Session(const AscendSimOptions& options) : chip(options, operators) {}

    static Session& From(void* stream) { return *static_cast<Session*>(static_cast<Machine*>(stream)); }

    // Does nothing once the session has a fault. Returns whether it has one.
    template <typename Action>
    int Attempt(const Action& action) {
        try {
            if (!fault) {
                action();
            }
        } catch (const Fault& caught) {
            fault = caught;
        } catch (const std::bad_alloc&) {
            fault = HostMemoryFault();
        } catch (const std::exception& error) {
            fault = Fault{fault::kLaunch, Format("the host failed: %s", error.what())};
        }
        return fault.has_value();
    }

    int Launch(uint32_t blocks, KernelKind kind, void (*body)(void*), void* closure, Site site) override {
        ++launches;
        return Attempt([&] { RunKernel(chip, flags_, {blocks, kind, body, closure, site}); });
    }

    const char* DescribeFault() override {
        description_ = fault ? Format("%s: %s", fault->kind, fault->message.c_str()) : "";
        return description_.c_str();
    }

    Identity Identify() override { return chip.core->identity; }
    void InitSocState() override { chip.core->InitSocState(); }
    uint64_t& ControlRegister() override { return chip.core->control; }
    void SetHf32(bool enabled) override { chip.core->SetHf32(enabled); }
    void SetAtomicAdd(bool enabled) override { chip.core->addsAtomically = enabled; }
    void ResetMask(Site site) override { ascend_sim::ResetMask(chip, site); }
    void ReadScalar(void* value, const Operand& src, Site site) override {
        ascend_sim::ReadScalar(chip, value, src, site);
    }

    void Copy(const Operand& dst, const Operand& src, uint32_t blockCount, uint32_t blockLen, uint32_t srcGap,
              uint32_t dstGap, Site site) override {
        ascend_sim::Copy(chip, dst, src, blockCount, blockLen, srcGap, dstGap, site);
    }
    void CopyPadded(const Operand& dst, const Operand& src, const AscendC::DataCopyExtParams& params,
                    const Padding& padding, Site site) override {
        ascend_sim::CopyPadded(chip, dst, src, params, padding, site);
    }
    void CopyNdToNz(const Operand& dst, const Operand& src, const AscendC::Nd2NzParams& params, Site site) override {
        ascend_sim::CopyNdToNz(chip, dst, src, params, site);
    }
    void Fill(const Operand& dst, const AscendC::InitConstValueParams<uint64_t>& params, Site site) override {
        ascend_sim::Fill(chip, dst, params, site);
    }

    void Load(const Operand& dst, const Operand& src, const AscendC::LoadData2DParams& params, Site site) override {
        ascend_sim::Load(chip, dst, src, params, site);
    }
    void LoadTransposed(const Operand& dst, const Operand& src, const AscendC::LoadData2dTransposeParams& params,
                        Site site) override {
        ascend_sim::LoadTransposed(chip, dst, src, params, site);
    }
    void Mmad(const Operand& c, const Operand& a, const Operand& b, const AscendC::MmadParams& params,
              Site site) override {
        ascend_sim::Mmad(chip, c, a, b, params, site);
    }
    void Fixpipe(const Operand& dst, const Operand& src, const AscendC::FixpipeParamsV220& params,
                 AscendC::CO2Layout layout, Site site) override {
        ascend_sim::Fixpipe(chip, dst, src, params, layout, site);
    }

    void Vector(const VectorCall& call, Site site) override { ascend_sim::Vector(chip, call, site); }
    void Activate(Activation function, const Operand& dst, const Operand& src, const Operand& scratch, uint32_t count,
                  Site site) override {
        ascend_sim::Activate(chip, function, dst, src, scratch, count, site);
    }

    void Print(const char* format, const Printed* arguments, uint32_t count, Site site) override {
        ascend_sim::Print(chip, format, arguments, count, site);
    }
    void PrintTensor(const Dump& dump, const uint32_t* shape, uint32_t dimensions, Site site) override {
        ascend_sim::PrintTensor(chip, dump, shape, dimensions, site);
    }

    void SetEvent(AscendC::HardEvent event, int32_t id, Site site) override {
        ascend_sim::SetEvent(chip, event, id, site);
    }
    void WaitEvent(AscendC::HardEvent event, int32_t id, Site site) override {
        ascend_sim::WaitEvent(chip, event, id, site);
    }
    void Barrier(pipe_t pipe, Site site) override { ascend_sim::Barrier(chip, pipe, site); }
    void SetCrossCore(uint32_t mode, pipe_t pipe, uint32_t id, Site site) override { flags_.Set(mode, pipe, id, site); }
    void WaitCrossCore(uint32_t id, Site site) override { flags_.Wait(id, site); }
    void SyncAll(bool vectorOnly, Site site) override { flags_.SyncAll(vectorOnly, site); }

    Chip chip;
    uint32_t launches = 0;
    std::optional<Fault> fault;
    std::string report;

private:
    CrossCoreFlags flags_{chip};
    std::string description_;
};

}  // namespace
}  // namespace ascend_sim

using ascend_sim::Session;

AscendSimOptions ascend_sim_default_options(void) {
    AscendSimOptions options{};
    options.instruction_limit = 2'000'000'000;
    options.cube_cores = 24;
    options.clock_mhz = 1800;
    options.l2_mib = 192;
    options.arithmetic = 1;
    options.hazards = 1;
    return options;
}

void* ascend_sim_create(const AscendSimOptions* options) {
    // Pipes number their instructions in 32 bits.
    if (options == nullptr || options->cube_cores == 0 || options->cube_cores > ascend_sim::kMaxCubeCores ||
        options->clock_mhz == 0 || options->instruction_limit >= UINT32_MAX) {
        return nullptr;
    }
    try {
        return static_cast<ascend_sim::Machine*>(new Session(*options));
    } catch (const std::bad_alloc&) {
        return nullptr;
    }
}

void ascend_sim_destroy(void* session) {
    if (session != nullptr) {
        delete &Session::From(session);
    }
}

int ascend_sim_add_buffer(void* session, const char* name, const void* address, uint64_t bytes, AscendSimRole role) {
    return !Session::From(session).chip.memory.AddBuffer(name, reinterpret_cast<uintptr_t>(address), bytes, role);
}

int ascend_sim_name_region(void* session, const char* memory, uint64_t offset, uint64_t bytes, const char* name) {
    for (uint32_t kind = 0; kind < ascend_sim::kLocalMemories; ++kind) {
        if (std::strcmp(ascend_sim::kMemories[kind].name, memory) == 0) {
            Session::From(session).chip.memory.NameRegion(static_cast<ascend_sim::Memory>(kind), offset, bytes, name);
            return 0;
        }
    }
    return 1;
}

void ascend_sim_skip_sync(void* session, const char* file, uint32_t line, const char* what) {
    Session::From(session).chip.sites.Skip(file, line, what);
}

void ascend_sim_set_constant(void* session, const char* name, double value) {
    Session::From(session).chip.constants[name] = value;
}

uint64_t ascend_sim_calls(void* session) {
    return Session::From(session).chip.calls;
}

void ascend_sim_stop(void* session) {
    Session::From(session).chip.stopRequested = true;
}

int ascend_sim_finish(void* session) {
    Session& self = Session::From(session);
    return self.Attempt([&] {
        if (self.chip.options.hazards) {
            self.chip.memory.RequireOutputsWritten();
        }
    });
}

const char* ascend_sim_fault_kind(void* session) {
    const Session& self = Session::From(session);
    return self.fault ? self.fault->kind : "";
}

const char* ascend_sim_fault_message(void* session) {
    const Session& self = Session::From(session);
    return self.fault ? self.fault->message.c_str() : "";
}

const char* ascend_sim_report(void* session) {
    Session& self = Session::From(session);
    try {
        self.report = ascend_sim::WriteReport(self.chip, self.launches);
    } catch (const std::bad_alloc&) {
        return nullptr;
    }
    return self.report.c_str();
}
