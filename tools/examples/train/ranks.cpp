#include "examples/train/ranks.hpp"

#include <cstdlib>
#include <exception>
#include <stdexcept>

#ifdef WITH_MPI
#include <mpi.h>
#endif

namespace tandem::train {
namespace {

/** Open MPI's launcher sets the first, and MPICH's and Slurm's the second. */
bool was_launched_as_a_rank() {
    return std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr;
}

}  // namespace

#ifdef WITH_MPI

// MPI's calls end the program when they fail, so their results need no check.
Ranks::Ranks() : uses_mpi_(was_launched_as_a_rank()) {
    if (!uses_mpi_) return;
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, own_, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &own_on_machine_);
    MPI_Comm_free(&machine);
}

Ranks::~Ranks() {
    if (uses_mpi_ && std::uncaught_exceptions() == 0) MPI_Finalize();
}

void Ranks::sum(std::span<float> values) const {
    if (!uses_mpi_) return;
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT, MPI_SUM,
                  MPI_COMM_WORLD);
}

#else

Ranks::Ranks() : uses_mpi_(was_launched_as_a_rank()) {
    if (uses_mpi_) {
        throw std::runtime_error(
            "it was built without MPI; install libopenmpi-dev, run `cmake build`, and build again");
    }
}

Ranks::~Ranks() = default;

void Ranks::sum(std::span<float> /*values*/) const {}

#endif

}  // namespace tandem::train
