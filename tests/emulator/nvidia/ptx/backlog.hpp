// A group's copies and products are put off until a thread waits for them, so a missing wait shows.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "tests/emulator/hip/grid.hpp"

namespace stand_in::ptx {

/// Work that completes in the order in which it was started.
class Backlog {
public:
    Backlog() = default;
    Backlog(const Backlog&) = delete;
    Backlog& operator=(const Backlog&) = delete;
    ~Backlog() {
        if (!pending_.empty()) kernel_fault("a group ends before its copies or products do");
    }

    void start(std::function<void()> work) { pending_.push_back(std::move(work)); }

    [[nodiscard]] std::size_t started() const { return done_ + pending_.size(); }
    [[nodiscard]] bool is_done() const { return pending_.empty(); }

    void complete_next() {
        const std::function<void()> work = std::move(pending_.front());
        pending_.pop_front();
        ++done_;
        work();
    }

    void complete_first(std::size_t count) {
        while (done_ < count) complete_next();
    }

    /// Closes a batch, which PTX calls a group.
    void commit() { batch_ends_.push_back(started()); }

    void complete_batches_but(std::size_t latest) {
        for (; batch_ends_.size() > latest; batch_ends_.pop_front()) {
            complete_first(batch_ends_.front());
        }
    }

private:
    std::deque<std::function<void()>> pending_;
    std::deque<std::size_t> batch_ends_;
    std::size_t done_ = 0;
};

/// The running group's things of one kind, by a number: each is made at first use, and lasts until
/// the group ends.
template <class Thing>
Thing& of_group(unsigned number) {
    static auto& things = *new std::map<unsigned, Thing>;
    if (things.empty()) at_group_end([] { things.clear(); });
    return things[number];
}

}  // namespace stand_in::ptx
