/** @file
 * The results of `run`: a table for people, printed as it grows, and JSON for programs. */
#pragma once

#include <span>
#include <string>

#include <tandem/solvers.h>
#include <tandem/tandem.h>

#include "driver/workload.hpp"

namespace tandem::driver {

struct Result {
    const Problem* problem;
    std::string solver;
    tandemChoice_t choice = tandemChoiceFixed;
    double milliseconds = 0; /**< Zero if it could not be run. */
    bool verified = false;
    std::string failure; /**< The error or the mismatch, if there was one. */

    /** "ok", "FAILED", or "-" if it was not verified. */
    std::string_view verdict() const;
};

/** The sums over the problems that ran, each counted as often as the workload holds it. */
struct Totals {
    explicit Totals(std::span<const Result> results);

    double milliseconds = 0;
    double flops = 0;
    double bytes = 0;
    std::size_t failures = 0;
};

/** The columns that say which problem a row is about, as wide as a workload needs them. */
class ProblemColumns {
public:
    explicit ProblemColumns(const Workload& workload);

    std::string heading() const;
    std::string row(const Problem& problem) const;

    /** A label that fills the columns, for a row of totals. */
    std::string label(std::string_view text) const;

private:
    std::size_t shape_width_ = 0;
    std::size_t layout_width_ = 0;
};

/** The time, GFLOP/s and GB/s. */
std::string speed_columns(double milliseconds, double flops, double bytes);

/** Such as "opencl:0 (NVIDIA H100)". */
std::string device_text(const tandemDevice_t& device);

void print_heading(const ProblemColumns& columns, const tandemDevice_t& device);
void print_row(const ProblemColumns& columns, const Result& result);
void print_totals(const ProblemColumns& columns, std::span<const Result> results);

/** The last line, which says whether all was right. */
void print_summary(std::span<const Result> results);

void print_json(const tandemDevice_t& device, std::span<const Result> results,
                std::span<const LeftOut> left_out);

}  // namespace tandem::driver
