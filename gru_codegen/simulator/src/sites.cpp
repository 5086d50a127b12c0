#include "sites.h"

#include "fault.h"

namespace ascend_sim {

std::string SiteTable::Describe(SiteId id) const {
    const SiteInfo& site = sites_[id];
    return Format("%s at %s:%u", site.what.c_str(), site.file.c_str(), site.line);
}

void SiteTable::Skip(const char* file, uint32_t line, const char* what) {
    sites_[Intern(file, line, what)].skipped = true;
}

SiteId SiteTable::GroupOf(SiteId id) {
    while (sites_[id].group != id) {
        id = sites_[id].group = sites_[sites_[id].group].group;
    }
    return id;
}

// By text, since one file name can have several addresses.
SiteId SiteTable::Intern(const char* file, uint32_t line, const std::string& what) {
    for (SiteId id = 0; id < Count(); ++id) {
        if (sites_[id].line == line && sites_[id].what == what && sites_[id].file == file) {
            return id;
        }
    }
    sites_.push_back({file, line, what, false, false, Count()});
    return Count() - 1;
}

SiteId SiteTable::Add(Site site, uint64_t variant, const std::string& what) {
    if (++usedSlots_ * 2 > slots_.size()) {
        std::vector<Slot> old(slots_.size() * 2);
        old.swap(slots_);
        for (const Slot& slot : old) {
            if (slot.site.file != nullptr) {
                Probe(slot.site, slot.variant) = slot;
            }
        }
    }
    const SiteId id = Intern(site.file, site.line, what);
    Probe(site, variant) = {site, variant, id};
    return id;
}

}  // namespace ascend_sim
