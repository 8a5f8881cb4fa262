// What a handle keeps of its recent problems: an LRU cache, bounded by the host memory that their
// plans and kernel objects take. Queued work and captured graphs need neither, so an entry can go
// at any time; its problem is planned again if it comes back.
#pragma once

#include <list>
#include <unordered_map>

#include "core/solver/buffer_rules.hpp"
#include "core/solver/shortlist.hpp"

namespace tandem {

class RecentProblems {
public:
    /// For all but the latest entry, which stays whatever it takes.
    static constexpr std::size_t max_bytes = std::size_t{64} << 20U;
    /// Several times the distinct problems of a large network's training step. This bounds what a
    /// driver may hold for each kernel beyond the estimate.
    static constexpr std::size_t max_entries = 2048;

    struct Entry {
        std::string key;
        Shortlist shortlist;
        BufferRules rules;
        std::size_t counted_bytes = 0;
    };

    /// Each gives an entry that is valid until either is called for another key. The first gives
    /// null if there is none.
    Entry* find(std::string_view key);
    Entry& insert(Entry entry);

    /// Null before the first.
    [[nodiscard]] const Entry* latest() const {
        return entries_.empty() ? nullptr : &entries_.front();
    }

private:
    /// Only the latest entry can grow, so it is trimmed and counted when another takes its place.
    void count_latest();
    void make_room();

    std::list<Entry> entries_;  ///< The latest first.
    std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
    std::size_t bytes_ = 0;
};

}  // namespace tandem
