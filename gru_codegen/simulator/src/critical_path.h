// Every modelled time remembers the chain of delays that led to it, so the critical path needs no second pass.
#pragma once

#include <cstdint>
#include <vector>

namespace ascend_sim {

struct Moment {
    double ns = 0;
    uint32_t link = 0;
};

inline const Moment& Later(const Moment& a, const Moment& b) {
    return b.ns > a.ns ? b : a;
}

// The chains form a tree whose root, link 0, is the start of time.
class Chains {
public:
    // `cause` is any small number.
    Moment After(const Moment& moment, uint32_t cause, double ns) {
        links_.push_back({ns, moment.link, cause});
        return {moment.ns + ns, static_cast<uint32_t>(links_.size()) - 1};
    }

    bool NeedsCompacting() const { return links_.size() >= limit_; }

    // Drops the links that no live moment depends on, and sums each unbranched stretch by cause.
    void Compact(const std::vector<Moment*>& live);

    // Indexed by cause.
    std::vector<double> Totals(const Moment& moment) const;

private:
    static constexpr size_t kMinLimit = 1 << 19;

    struct Link {
        double ns;
        uint32_t parent;  // always an earlier link
        uint32_t cause;
    };

    std::vector<Link> links_ = std::vector<Link>(1);
    std::vector<Link> spare_;
    size_t limit_ = kMinLimit;
};

}  // namespace ascend_sim
