// Numbers the places in the source that instructions come from, and groups the synchronisation sites that met.
#pragma once

#include <string>
#include <vector>

#include "arch.h"

namespace ascend_sim {

using SiteId = uint32_t;

struct SiteInfo {
    std::string file;
    uint32_t line;
    std::string what;
    bool isSync = false;
    bool skipped = false;
    SiteId group = 0;  // parent in a union-find forest
    bool ranEmpty = false;  // a vector instruction had no repeats or no lanes
};

class SiteTable {
public:
    // `variant` tells apart the calls of one line, and `describe` gives their `what`. It runs once per site.
    template <typename Describe>
    SiteId Find(Site site, uint64_t variant, const Describe& describe) {
        const Slot& slot = Probe(site, variant);
        return slot.site.file != nullptr ? slot.id : Add(site, variant, describe());
    }

    SiteInfo& operator[](SiteId id) { return sites_[id]; }
    const SiteInfo& operator[](SiteId id) const { return sites_[id]; }
    SiteId Count() const { return static_cast<SiteId>(sites_.size()); }
    std::string Describe(SiteId id) const;

    void Skip(const char* file, uint32_t line, const char* what);
    void Connect(SiteId a, SiteId b) { sites_[GroupOf(a)].group = GroupOf(b); }
    SiteId GroupOf(SiteId id);

private:
    struct Slot {
        Site site;
        uint64_t variant;
        SiteId id;
    };

    Slot& Probe(Site site, uint64_t variant) {
        const uint64_t hash = (variant + (uint64_t{site.line} << 24)) * 0x9e3779b97f4a7c15u;
        for (size_t index = hash >> 40;; ++index) {
            Slot& slot = slots_[index & (slots_.size() - 1)];
            if (slot.site.file == nullptr ||
                (slot.site.file == site.file && slot.site.line == site.line && slot.variant == variant)) {
                return slot;
            }
        }
    }

    SiteId Add(Site site, uint64_t variant, const std::string& what);
    SiteId Intern(const char* file, uint32_t line, const std::string& what);

    std::vector<Slot> slots_ = std::vector<Slot>(1024);
    size_t usedSlots_ = 0;
    std::vector<SiteInfo> sites_;
};

}  // namespace ascend_sim
