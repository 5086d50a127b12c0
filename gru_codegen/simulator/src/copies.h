// Instructions that move data between GM, UB and L1.
#pragma once

#include "chip.h"

namespace ascend_sim {

void ReadScalar(Chip& chip, void* value, const Operand& src, Site site);
void Copy(Chip& chip, const Operand& dst, const Operand& src, uint32_t blockCount, uint32_t blockLen, uint32_t srcGap,
          uint32_t dstGap, Site site);
void CopyPadded(Chip& chip, const Operand& dst, const Operand& src, const AscendC::DataCopyExtParams& params,
                const Padding& padding, Site site);
void CopyNdToNz(Chip& chip, const Operand& dst, const Operand& src, const AscendC::Nd2NzParams& params, Site site);
void Fill(Chip& chip, const Operand& dst, const AscendC::InitConstValueParams<uint64_t>& params, Site site);

// Faults for a pair of memories that an instruction does not connect.
[[noreturn]] void FailPath(const Operand& dst, const Operand& src, const char* kind = fault::kIllegal);

}  // namespace ascend_sim
