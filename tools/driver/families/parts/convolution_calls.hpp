/** @file
 * The convolution API, with its three directions made alike. In each, two tensors are read and
 * one is written, and the functions differ only in their names and the order of those tensors. */
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "driver/family.hpp"

namespace tandem::driver {

/** The tensors are in the order in which the direction's Find call takes them. */
struct ConvolutionArguments {
    Direction direction;
    const Handle& handle;
    const client::Convolution& convolution;
    const View& first;
    const View& second;
    const View& result;
};

struct ConvolutionLauncher {
    std::function<miopenStatus_t(const Buffer& workspace)> launch;
    Buffer workspace;
    int algorithm = 0;
    double query_milliseconds = 0; /**< What the workspace query took. */
};

/** Chooses with Find, which `search` also lets tune. It may overwrite the result. */
ConvolutionLauncher launcher_by_find(const ConvolutionArguments& arguments, bool search);

/** Chooses a solver by its id, or the library's best guess for 0. */
ConvolutionLauncher launcher_by_solver(const ConvolutionArguments& arguments, std::uint64_t solver);

}  // namespace tandem::driver
