/** @file
 * The processes that train together. Without mpirun there is one, and MPI is never started. */
#pragma once

#include <span>

namespace tandem::train {

class Ranks {
public:
    Ranks();
    Ranks(const Ranks&) = delete;
    Ranks& operator=(const Ranks&) = delete;
    /** After a failure it leaves MPI unfinished, so that mpirun ends the ranks that are waiting. */
    ~Ranks();

    int count() const { return count_; }
    int own() const { return own_; }
    /** Counted among the ranks of this machine. */
    int own_on_machine() const { return own_on_machine_; }

    /** Gives every rank the sums of all the ranks' values. */
    void sum(std::span<float> values) const;

private:
    bool uses_mpi_;
    int count_ = 1;
    int own_ = 0;
    int own_on_machine_ = 0;
};

}  // namespace tandem::train
