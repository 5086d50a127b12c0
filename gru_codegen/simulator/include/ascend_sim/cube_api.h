// The cube core's instructions, from L1 through L0A and L0B to L0C and out.
#pragma once

#include "tensors.h"

namespace AscendC {

template <typename T>
inline void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParams& params,
                     ASCEND_SIM_SITE) {
    ascend_sim::machine->Load(dst.operand, src.operand, params, site);
}

template <typename T>
inline void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                  const LoadData2dTransposeParams& params, ASCEND_SIM_SITE) {
    ascend_sim::machine->LoadTransposed(dst.operand, src.operand, params, site);
}

template <typename T, typename U, typename S>
inline void Mmad(const LocalTensor<T>& c, const LocalTensor<U>& a, const LocalTensor<S>& b, const MmadParams& params,
                 ASCEND_SIM_SITE) {
    ascend_sim::machine->Mmad(c.operand, a.operand, b.operand, params, site);
}

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>
inline void Fixpipe(const GlobalTensor<T>& dst, const LocalTensor<U>& src, const FixpipeParamsV220& params,
                    ASCEND_SIM_SITE) {
    ascend_sim::machine->Fixpipe(dst.operand, src.operand, params, config.format, site);
}

inline void SetHF32Mode(bool enabled) {
    ascend_sim::machine->SetHf32(enabled);
}

}  // namespace AscendC
