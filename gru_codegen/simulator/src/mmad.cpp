// The matrix multiplication. A fractal of L0A is [16 rows][kC0], of L0B [16 columns][kC0], and of L0C [16][16].
#include "convert.h"
#include "cube.h"

namespace ascend_sim {
namespace {

constexpr uint32_t kResultBytes = kFractalRows * kFractalRows * sizeof(float);
constexpr uint32_t kSelfOrderingFractals = 10;

// One value for each row of a band of 16.
typedef float Column __attribute__((vector_size(kFractalRows * sizeof(float)), aligned(sizeof(float)), may_alias));

class Product {
public:
    Product(const AscendC::MmadParams& params, DataType type)
        : m_(params.m),
          n_(params.n),
          k_(params.k),
          type_(type),
          c0_(kBlockBytes / SizeOf(type)),
          bands_(DivideUp(m_, kFractalRows)),
          strips_(DivideUp(n_, kFractalRows)),
          slices_(DivideUp(k_, c0_)),
          bandFractals_(params.kDirectionAlign ? RoundUp(k_, kFractalRows) / c0_ : slices_),
          accumulate_(!params.cmatrixInitVal) {}

    uint64_t FractalProducts() const { return uint64_t{bands_} * strips_ * slices_; }

    void Declare(Chip& chip, const Operand& c, const Operand& a, const Operand& b) {
        const Shape shapeOfA = IsGemv() ? Shape(slices_ * kBlockBytes)
                                        : Shape(slices_ * kFractalBytes, {bands_, bandFractals_ * kFractalBytes});
        a_ = chip.Read(a, shapeOfA, kFractalBytes);
        b_ = chip.Read(b, slices_ * strips_ * kFractalBytes, kFractalBytes);
        c_ = chip.Write(c, bands_ * strips_ * kResultBytes, kResultBytes);
    }

    // Rows past m and columns past n are not read, and their results count as unwritten. The tail of K is read.
    void TrackWritten(Chip& chip) const {
        for (uint32_t band = 0; band < bands_; ++band) {
            for (uint32_t slice = 0; slice < slices_; ++slice) {
                chip.RequireWritten(FractalOfA(band, slice), Rows(band) * kBlockBytes, "multiplies");
            }
        }
        for (uint32_t slice = 0; slice < slices_; ++slice) {
            chip.RequireWritten(FractalOfB(slice, 0), n_ * kBlockBytes, "multiplies");
        }
        constexpr uint32_t kRowBytes = kFractalRows * sizeof(float);
        for (uint32_t strip = 0; strip < strips_; ++strip) {
            const Place results = FractalOfC(0, strip);
            const bool whole = Columns(strip) == kFractalRows;
            const uint32_t runs = whole ? 1 : m_;
            const uint32_t bytes = whole ? m_ * kRowBytes : Columns(strip) * sizeof(float);
            for (uint32_t run = 0; accumulate_ && run < runs; ++run) {
                chip.RequireWritten(results + run * kRowBytes, bytes, "adds to");
            }
            results.space->Mark(results.offset, bands_ * kResultBytes, false);
            for (uint32_t run = 0; run < runs; ++run) {
                results.space->Mark(results.offset + run * kRowBytes, bytes, true);
            }
        }
    }

    // Sums along K one product at a time in fp32, the least accurate order that the chip could have.
    void Compute(const Core& core) const {
        thread_local std::vector<float> scratch;
        const uint32_t depth = slices_ * c0_;
        const size_t panel = size_t{depth} * kFractalRows;
        scratch.resize(std::max(scratch.size(), (bands_ + 1) * panel));
        float* const right = scratch.data();
        float* const left = right + panel;
        for (uint32_t band = 0; band < bands_; ++band) {
            UnpackA(left + band * panel, band, core);
        }
        for (uint32_t strip = 0; strip < strips_; ++strip) {
            for (uint32_t slice = 0; slice < slices_; ++slice) {
                Unpack(right + slice * kFractalRows * c0_, FractalOfB(slice, strip), Columns(strip), slice, core);
            }
            for (uint32_t band = 0; band < bands_; ++band) {
                float* const results = reinterpret_cast<float*>(FractalOfC(band, strip).Data());
                const Column* const columns = reinterpret_cast<const Column*>(left + band * panel);
                c0_ == kFractalRows ? Multiply<16>(results, columns, right, Rows(band))
                                    : Multiply<8>(results, columns, right, Rows(band));
                if (core.Saturates()) {
                    Saturate(results, DataType::kFloat, kFractalRows * kFractalRows);
                }
            }
        }
    }

private:
    bool IsGemv() const { return m_ == 1; }
    uint32_t Rows(uint32_t band) const { return std::min(kFractalRows, m_ - band * kFractalRows); }
    uint32_t Columns(uint32_t strip) const { return std::min(kFractalRows, n_ - strip * kFractalRows); }

    Place FractalOfA(uint32_t band, uint32_t slice) const {
        return a_ + (IsGemv() ? slice * kBlockBytes : (band * bandFractals_ + slice) * kFractalBytes);
    }
    Place FractalOfB(uint32_t slice, uint32_t strip) const { return b_ + (slice * strips_ + strip) * kFractalBytes; }
    Place FractalOfC(uint32_t band, uint32_t strip) const { return c_ + (strip * bands_ + band) * kResultBytes; }

    // The first `lines` of a fractal as the multipliers see them, then zeros.
    void Unpack(float* values, Place fractal, uint32_t lines, uint32_t slice, const Core& core) const {
        const uint32_t count = lines * c0_;
        Widen(values, fractal.Data(), type_, count);
        std::fill(values + count, values + kFractalRows * c0_, 0.0f);
        if (type_ == DataType::kFloat && core.UsesHf32()) {
            for (uint32_t i = 0; i < count; ++i) {
                const uint32_t rounded = (BitCast<uint32_t>(values[i]) + 0x1000) & ~0x1fffu;  // to 10 bits of mantissa
                values[i] = values[i] == values[i] ? BitCast<float>(rounded) : values[i];
            }
        }
        // Finite values past k drop out, but nothing promises that an infinity or a NaN does.
        for (uint32_t column = std::min(c0_, k_ - slice * c0_); column < c0_; ++column) {
            for (uint32_t line = 0; line < lines; ++line) {
                values[line * c0_ + column] *= 0.0f;
            }
        }
    }

    // As [k][16 rows].
    void UnpackA(float* panel, uint32_t band, const Core& core) const {
        for (uint32_t slice = 0; slice < slices_; ++slice) {
            float values[kFractalRows * kFractalRows];
            Unpack(values, FractalOfA(band, slice), Rows(band), slice, core);
            float* const columns = panel + slice * c0_ * kFractalRows;
            std::fill(columns, columns + c0_ * kFractalRows, 0.0f);
            for (uint32_t row = 0; row < Rows(band); ++row) {
                for (uint32_t column = 0; column < c0_; ++column) {
                    columns[column * kFractalRows + row] = values[row * c0_ + column];
                }
            }
        }
    }

    // Vectorised over the rows, so that B, the larger operand, is used in the order in which it is stored.
    template <uint32_t kC0>
    void Multiply(float* results, const Column* left, const float* right, uint32_t rows) const {
        constexpr uint32_t kAtOnce = 8;
        for (uint32_t first = 0; first < kFractalRows; first += kAtOnce) {
            float staged[kAtOnce][kFractalRows] = {};
            for (uint32_t row = 0; accumulate_ && row < rows; ++row) {
                for (uint32_t j = 0; j < kAtOnce; ++j) {
                    staged[j][row] = results[row * kFractalRows + first + j];
                }
            }
            Column sums[kAtOnce];
            for (uint32_t j = 0; j < kAtOnce; ++j) {
                sums[j] = *reinterpret_cast<const Column*>(staged[j]);
            }
            for (uint32_t slice = 0; slice < slices_; ++slice) {
                const float* const fractal = right + (slice * kFractalRows + first) * kC0;
#pragma GCC unroll 2
                for (uint32_t i = 0; i < kC0; ++i) {
                    const Column column = left[slice * kC0 + i];
#pragma GCC unroll 8
                    for (uint32_t j = 0; j < kAtOnce; ++j) {
                        sums[j] += column * fractal[j * kC0 + i];
                    }
                }
            }
            for (uint32_t j = 0; j < kAtOnce; ++j) {
                *reinterpret_cast<Column*>(staged[j]) = sums[j];
            }
            for (uint32_t row = 0; row < rows; ++row) {
                for (uint32_t j = 0; j < kAtOnce; ++j) {
                    results[row * kFractalRows + first + j] = staged[j][row];
                }
            }
        }
    }

    const uint32_t m_, n_, k_;
    const DataType type_;
    const uint32_t c0_;
    const uint32_t bands_, strips_, slices_;  // fractals along m, n and k
    const uint32_t bandFractals_;  // from one band of A to the next
    const bool accumulate_;
    Place a_{}, b_{}, c_{};
};

}  // namespace

void Mmad(Chip& chip, const Operand& c, const Operand& a, const Operand& b, const AscendC::MmadParams& params,
          Site site) {
    Instruction& instruction = chip.Begin("Mmad", PIPE_M, site);
    if (MemoryOf(c) != kL0C || MemoryOf(a) != kL0A || MemoryOf(b) != kL0B) {
        Fail(fault::kIllegal, "the operands must be in L0C, L0A and L0B");
    }
    if (a.type != b.type || !IsFloating(a.type) || c.type != DataType::kFloat) {
        Fail(fault::kIllegal, "cannot multiply %s by %s into %s", NameOf(a.type), NameOf(b.type), NameOf(c.type));
    }
    if (params.unitFlag != 0 || params.cmatrixSource) {
        Fail(fault::kUnsupported, "the simulator has neither unitFlag nor the bias table");
    }
    RequireWithin("m", params.m, 0, 4095);
    RequireWithin("n", params.n, 0, 4095);
    RequireWithin("k", params.k, 0, 4095);
    if (params.m == 0 || params.n == 0 || params.k == 0) {
        return;
    }
    Product product(params, a.type);
    product.Declare(chip, c, a, b);
    const Work onFloats = chip.core->UsesHf32() ? Work::kMmadHf32 : Work::kMmad32;
    instruction.work = a.type == DataType::kFloat ? onFloats : Work::kMmad16;
    instruction.amount = product.FractalProducts();
    instruction.selfOrdering = (params.m / kFractalRows) * (params.n / kFractalRows) >= kSelfOrderingFractals;
    chip.Issue();
    if (chip.options.hazards) {
        product.TrackWritten(chip);
    }
    if (chip.options.arithmetic) {
        product.Compute(*chip.core);
    }
}

}  // namespace ascend_sim
