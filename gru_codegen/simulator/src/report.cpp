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

// Times are in ns. A cause is an index into "causes" followed by "sites".
std::string WriteTiming(const TimingModel& timing) {
    const std::vector<double> path = timing.CriticalPath();
    const std::vector<Slice>& slices = timing.Slices();
    std::string text =
        Format("{\"ns\":%.17g,\"cube_seats\":%u,\"seats\":%u", timing.ElapsedNs(), kMaxCubeCores, kSeats);
    text += ",\"pipes\":" + List(kPipes, [](size_t pipe) { return Quote(kPipeNames[pipe]); });
    text += ",\"causes\":" + List(kFirstSiteCause, [](size_t cause) { return Quote(kCauseNames[cause]); });
    text += ",\"path\":" + List(path.size(), [&](size_t cause) { return Format("%.17g", path[cause]); });
    text += ",\"busy\":" + List(kSeats, [&](size_t seat) {
                return List(kPipes, [&](size_t pipe) {
                    return Format("%.17g", timing.BusyNs(seat, static_cast<pipe_t>(pipe)));
                });
            });
    text += ",\"slices\":" + List(slices.size(), [&](size_t index) {
                const Slice& slice = slices[index];
                return Format("[%.3f,%.3f,%u,%u,%u]", slice.start, slice.end, slice.cause, slice.seat, slice.pipe);
            });
    return text + Format(",\"dropped_slices\":%" PRIu64 "}", timing.DroppedSlices());
}

}  // namespace

std::string WriteReport(Chip& chip, uint32_t launches) {
    const std::string sites = List(chip.sites.Count(), [&](size_t id) {
        const SiteInfo& site = chip.sites[id];
        const int64_t group = site.isSync ? int64_t{chip.sites.GroupOf(id)} : -1;
        return Format("[%s,%u,%s,%" PRId64 ",%d]", Quote(site.file).c_str(), site.line, Quote(site.what).c_str(), group,
                      site.ranEmpty);
    });
    return Format("{\"launches\":%u,\"sites\":", launches) + sites +
           ",\"timing\":" + (chip.timing ? WriteTiming(*chip.timing) : "null") + "}";
}

}  // namespace ascend_sim
