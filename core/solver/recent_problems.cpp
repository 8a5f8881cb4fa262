#include "core/solver/recent_problems.hpp"

namespace tandem {

RecentProblems::Entry* RecentProblems::find(std::string_view key) {
    if (entries_.empty()) return nullptr;
    if (entries_.front().key == key) return &entries_.front();
    count_latest();
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    make_room();
    return &entries_.front();
}

RecentProblems::Entry& RecentProblems::insert(Entry entry) {
    // If the index cannot grow, the list is as it was.
    std::list<Entry> added;
    added.push_back(std::move(entry));
    by_key_.emplace(added.front().key, added.begin());
    entries_.splice(entries_.begin(), added);
    make_room();
    return entries_.front();
}

void RecentProblems::count_latest() {
    Entry& entry = entries_.front();
    entry.shortlist.drop_long_plans();
    bytes_ -= entry.counted_bytes;
    entry.counted_bytes =
        sizeof(Entry) + entry.key.size() + entry.rules.host_bytes() + entry.shortlist.host_bytes();
    bytes_ += entry.counted_bytes;
}

void RecentProblems::make_room() {
    while (entries_.size() > 1 && (bytes_ > max_bytes || entries_.size() > max_entries)) {
        bytes_ -= entries_.back().counted_bytes;
        by_key_.erase(entries_.back().key);
        entries_.pop_back();
    }
}

}  // namespace tandem
