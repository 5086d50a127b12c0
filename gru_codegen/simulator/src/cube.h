// The cube core's instructions.
#pragma once

#include "chip.h"

namespace ascend_sim {

void Load(Chip& chip, const Operand& dst, const Operand& src, const AscendC::LoadData2DParams& params, Site site);
void LoadTransposed(Chip& chip, const Operand& dst, const Operand& src,
                    const AscendC::LoadData2dTransposeParams& params, Site site);
void Mmad(Chip& chip, const Operand& c, const Operand& a, const Operand& b, const AscendC::MmadParams& params,
          Site site);
void Fixpipe(Chip& chip, const Operand& dst, const Operand& src, const AscendC::FixpipeParamsV220& params,
             AscendC::CO2Layout layout, Site site);

}  // namespace ascend_sim
