#include "debug.h"

#include "convert.h"
#include "events.h"

namespace ascend_sim {
namespace {

constexpr uint32_t kMostDumpBytes = 30 << 10;

void Show(const Chip& chip, const std::string& text) {
    if (chip.options.arithmetic) {
        std::fputs(text.c_str(), stdout);
        std::fflush(stdout);
    }
}

std::string Converted(char conversion, const Printed& argument) {
    switch (conversion) {
        case 'f':
            return Format("%f", argument.real);
        case 's':
            return Format("%s", reinterpret_cast<const char*>(argument.integer));
        case 'u':
            return std::to_string(argument.integer);
        case 'x':
        case 'p':
            return Format("%s%" PRIx64, conversion == 'p' ? "0x" : "", argument.integer);
        default:
            return std::to_string(static_cast<int64_t>(argument.integer));
    }
}

// "?" stands for memory that was never written.
std::string ElementAt(Place place, const Dump& dump) {
    const uint32_t size = SizeOf(dump.tensor.type), unused = 64 - 8 * size;
    if (place.space->FindUnwritten(place.offset, std::max(size, uint32_t{kUnitBytes})) >= 0) {
        return "?";
    }
    if (dump.kind == 'f') {
        float value;
        Widen(&value, place.Data(), dump.tensor.type, 1);
        return Format("%f", value);
    }
    uint64_t bits = 0;
    std::memcpy(&bits, place.Data(), size);
    return dump.kind == 'u' ? std::to_string(bits) : std::to_string(static_cast<int64_t>(bits << unused) >> unused);
}

// Takes the elements from `next` on. "-" stands for those past the dump's end.
std::string Nested(Place first, const Dump& dump, const uint32_t* shape, uint32_t dimensions, uint64_t& next) {
    if (dimensions == 0) {
        const uint64_t index = next++;
        return index < dump.count ? ElementAt(first + index * SizeOf(dump.tensor.type), dump) : "-";
    }
    std::string text = "[";
    for (uint32_t index = 0; index < *shape; ++index) {
        text += index == 0 ? "" : dimensions > 1 ? ",\n" : ", ";
        text += Nested(first, dump, shape + 1, dimensions - 1, next);
    }
    return text + "]";
}

std::string Described(Place first, const Dump& dump) {
    const DataType type = dump.tensor.type;
    const char* family = type == DataType::kBfloat ? "bfloat"
                         : dump.kind == 'f'        ? "float"
                         : dump.kind == 'i'        ? "int"
                                                   : "uint";
    return Format("DumpTensor: desc=%u, addr=0x%" PRIx64 ", data_type=%s%u, position=%s, dump_size=%u\n", dump.tag,
                  first.offset, family, 8 * SizeOf(type), kMemories[first.space->memory].name, dump.count);
}

}  // namespace

void Print(Chip& chip, const char* format, const Printed* arguments, uint32_t count, Site site) {
    chip.Begin("printf", PIPE_S, site);
    std::string text;
    uint32_t used = 0;
    for (const char* at = format; *at != '\0'; ++at) {
        if (*at != '%' || *++at == '%') {
            text += *at;
            continue;
        }
        at += std::strspn(at, "l");
        if (*at == '\0' || std::strchr("difxsup", *at) == nullptr) {
            Fail(fault::kParameter,
                 "the chip prints only %%d, %%i, %%u, %%x, %%f, %%s and %%p, with no width or precision");
        }
        if (++used > count) {
            continue;
        }
        if (std::strchr(arguments[used - 1].conversions, *at) == nullptr) {
            Fail(fault::kParameter, "the chip cannot print the type of argument %u with %%%c", used, *at);
        }
        text += Converted(*at, arguments[used - 1]);
    }
    if (used != count) {
        Fail(fault::kParameter, "the format takes %u arguments, but there are %u", used, count);
    }
    Show(chip, text);
}

void PrintTensor(Chip& chip, const Dump& dump, const uint32_t* shape, uint32_t dimensions, Site site) {
    if (dump.count == 0) {
        return;
    }
    Barrier(chip, PIPE_ALL, site);  // the vendor's has one on each side
    chip.Begin("DumpTensor", PIPE_S, site);
    const Memory memory = MemoryOf(dump.tensor);
    const uint32_t size = SizeOf(dump.tensor.type);
    if (memory == kL0A || memory == kL0B) {
        Fail(fault::kIllegal, "the chip cannot print from %s", kMemories[memory].name);
    }
    RequireWithin("dumpSize", dump.count, 0, kMostDumpBytes / size);
    RequireWithin("the shape's number of axes, which K_MAX_SHAPE_DIM bounds,", dimensions, 0, dump.mostDimensions);
    const Place first = chip.Read(dump.tensor, uint64_t{dump.count} * size, memory == kGm ? size : kBlockBytes);
    if (chip.options.hazards) {
        chip.hazards.Check(*chip.core, chip.core->instruction);
    }
    if (chip.options.arithmetic) {
        uint64_t next = 0;
        const std::string values =
            Nested(first, dump, dimensions ? shape : &dump.count, std::max(dimensions, 1u), next);
        Show(chip, Described(first, dump) + values + "\n");
    }
    Barrier(chip, PIPE_ALL, site);
}

}  // namespace ascend_sim
