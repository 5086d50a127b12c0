#include "report.h"

namespace ascend_sim {
namespace {

std::string Quote(const std::string& text) {
    std::string quoted = "\"";
    for (const char letter : text) {
        const bool plain = letter != '"' && letter != '\\' && static_cast<unsigned char>(letter) >= ' ';
        quoted += plain ? std::string(1, letter) : Format("\\u%04x", letter);
    }
    return quoted + '"';
}

// Joins describe(0) .. describe(count - 1).
template <typename Describe>
std::string List(size_t count, const Describe& describe) {
    std::string text = "[";
    for (size_t index = 0; index < count; ++index) {
        text += index == 0 ? "" : ",";
        text += describe(index);
    }
    return text + ']';
}

}  // namespace

std::string WriteReport(Chip& chip, uint32_t launches) {
    const std::string sites = List(chip.sites.Count(), [&](size_t id) {
        const SiteInfo& site = chip.sites[id];
        const int64_t group = site.isSync ? int64_t{chip.sites.GroupOf(id)} : -1;
        return Format("[%s,%u,%s,%" PRId64 "]", Quote(site.file).c_str(), site.line, Quote(site.what).c_str(), group);
    });
    return Format("{\"launches\":%u,\"sites\":", launches) + sites + "}";
}

}  // namespace ascend_sim
