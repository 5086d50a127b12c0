// The transpose that both the cube's loads and the vector unit have.
#pragma once

#include "chip.h"

namespace ascend_sim {

// A square of 16 x 16 items is stored as strips of kColumns columns. The source's strips are adjacent.
template <typename Item, uint32_t kColumns>
void TransposeItems(uint8_t* dst, uint64_t dstStripPitch, const uint8_t* src) {
    constexpr uint32_t kStrips = kFractalRows / kColumns;
    Item before[kStrips][kFractalRows][kColumns];
    Item after[kStrips][kFractalRows][kColumns];
    std::memcpy(before, src, sizeof(before));
    for (uint32_t row = 0; row < kFractalRows; ++row) {
        for (uint32_t column = 0; column < kFractalRows; ++column) {
            after[column / kColumns][row][column % kColumns] = before[row / kColumns][column][row % kColumns];
        }
    }
    for (uint32_t strip = 0; strip < kStrips; ++strip) {
        std::memcpy(dst + strip * dstStripPitch, after[strip], sizeof(after[strip]));
    }
}

// Transposes 16 x 16 elements and their written-ness. 32-bit ones take two fractals, `dstPitch` apart in the result.
inline void TransposeSquare(const Chip& chip, Place dst, Place src, uint32_t elementBytes, uint64_t dstPitch = 0) {
    const bool wide = elementBytes == sizeof(uint32_t);
    if (chip.options.arithmetic) {
        (wide ? TransposeItems<uint32_t, 8> : TransposeItems<uint16_t, 16>)(dst.Data(), dstPitch, src.Data());
    }
    if (!chip.options.hazards) {
        return;
    }
    if (src.space->FindUnwritten(src.offset, kFractalRows * kFractalRows * elementBytes) < 0) {
        dst.space->Mark(dst.offset, kFractalBytes, true);
        dst.space->Mark(dst.offset + dstPitch, wide ? kFractalBytes : 0, true);
        return;
    }
    (wide ? TransposeItems<uint16_t, 8> : TransposeItems<uint8_t, 16>)(dst.space->written + dst.offset / kUnitBytes,
                                                                       dstPitch / kUnitBytes,
                                                                       src.space->written + src.offset / kUnitBytes);
}

}  // namespace ascend_sim
