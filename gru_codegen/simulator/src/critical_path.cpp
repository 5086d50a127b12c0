#include "critical_path.h"

#include <algorithm>

namespace ascend_sim {

void Chains::Compact(const std::vector<Moment*>& live) {
    // A link with one user is inside a stretch. One with more ends it.
    constexpr uint8_t kJunction = 2;
    std::vector<uint8_t> users(links_.size());
    users[0] = kJunction;
    for (const Moment* moment : live) {
        users[moment->link] = kJunction;
    }
    uint32_t causes = 0;
    for (size_t link = links_.size() - 1; link > 0; --link) {
        if (users[link] != 0) {
            users[links_[link].parent] += users[links_[link].parent] < kJunction;
            causes = std::max(causes, links_[link].cause + 1);
        }
    }

    std::vector<uint32_t> renumbered(links_.size());
    std::vector<uint32_t> placeOfCause(causes);
    spare_.assign(1, links_[0]);
    for (uint32_t end = 1; end < links_.size(); ++end) {
        if (users[end] < kJunction) {
            continue;
        }
        const uint32_t first = static_cast<uint32_t>(spare_.size());
        uint32_t link = end;
        do {
            uint32_t& place = placeOfCause[links_[link].cause];
            if (place < first) {
                place = static_cast<uint32_t>(spare_.size());
                spare_.push_back({0, place - 1, links_[link].cause});
            }
            spare_[place].ns += links_[link].ns;
            link = links_[link].parent;
        } while (users[link] < kJunction);
        spare_[first].parent = renumbered[link];
        renumbered[end] = static_cast<uint32_t>(spare_.size()) - 1;
    }
    for (Moment* moment : live) {
        moment->link = renumbered[moment->link];
    }
    links_.swap(spare_);
    limit_ = std::max(kMinLimit, 4 * links_.size());
}

std::vector<double> Chains::Totals(const Moment& moment) const {
    std::vector<double> totals;
    for (uint32_t link = moment.link; link != 0; link = links_[link].parent) {
        totals.resize(std::max<size_t>(totals.size(), links_[link].cause + 1));
        totals[links_[link].cause] += links_[link].ns;
    }
    return totals;
}

}  // namespace ascend_sim
