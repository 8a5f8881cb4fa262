// An Mha plan nests an attention's, between the launches of kernels_cl/portable/attention/mha.cl.
#include "core/ops/attention/launch.hpp"
#include "core/ops/mha/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/attention/mha.h"
}

namespace tandem::mha {
namespace {

static_assert(slot::scale_ds - slot::descale_q == MHA_SCALE_DS &&
              slot::scale_of_first - slot::descale_q == MHA_SCALE_OF_FIRST);

kernel::MhaRows rows_of(const Tensor& tensor) {
    const auto& [type, lengths, strides, block] = tensor;
    return {{strides[0], strides[1], strides[2], strides[3]},
            lengths[0] * lengths[1] * lengths[2],
            static_cast<int>(lengths[1]),
            static_cast<int>(lengths[2]),
            static_cast<int>(lengths[3]),
            type};
}

class Planner {
public:
    Planner(const Problem& problem, const DeviceFacts& device)
        : problem_(problem),
          threads_(std::min(static_cast<int>(std::bit_floor<unsigned>(device.max_group_size)), 64)),
          statistics_(statistics_of(problem.tensors[slot::q]->tensor)),
          factors_(reserve(sizeof(kernel::MhaFactors))),
          lse_(reserve(statistics_.bytes())),
          peaks_(reserve(statistics_.bytes())),
          maxima_(reserve(int64_t{most_groups} * size_of(miopenFloat))) {}

    Plan around(Plan attention) && {
        gather_factors();
        if (problem_.is_backward()) convert_statistics("join_statistics", {lse_});
        plan_.append(std::move(attention), bindings());
        if (problem_.is_backward()) {
            measure_result(MHA_FIRST, slot::dq, slot::amax_of_first);
            measure_result(MHA_DK, slot::dk, slot::amax_dk);
            measure_result(MHA_DV, slot::dv, slot::amax_dv);
        } else {
            convert_statistics("split_statistics",
                               {lse_, peaks_, constant(problem_.has(slot::m) ? 1 : 0)});
            measure_result(MHA_FIRST, slot::o, slot::amax_of_first);
        }
        if (problem_.has(slot::amax_of_scores))
            measure(MHA_SCORES, statistics_, peaks_, slot::amax_of_scores);
        return std::move(plan_);
    }

private:
    static constexpr int most_groups = 4096;

    BufferArgument reserve(int64_t bytes) { return {temporary_slot, 1, plan_.reserve(bytes)}; }

    [[nodiscard]] BufferArgument buffer(Slot place) const {
        return {problem_.has(place) ? place : empty_slot};
    }

    [[nodiscard]] Plan::Bindings bindings() const {
        namespace inner = attention::slot;
        Plan::Bindings bound(inner::count, {empty_slot});
        for (const auto& [own, place] : shared_tensors) bound[place] = buffer(own);
        bound[inner::lse] = lse_;
        bound[inner::peaks] = peaks_;
        bound[inner::seed] = factors_ + offsetof(kernel::MhaFactors, generator);
        bound[inner::factors] = factors_ + offsetof(kernel::MhaFactors, attention);
        return bound;
    }

    [[nodiscard]] int groups_for(const kernel::MhaRows& rows) const {
        return static_cast<int>(std::min<int64_t>(divide_up(rows.count, threads_), most_groups));
    }

    void launch(std::string_view kernel, Grid grid, std::vector<Argument> arguments) {
        plan_.launches.push_back(
            {{"kernels_cl/portable/attention/mha.cl", {{"THREADS", threads_}, {"WIDE_INDEX", 1}}},
             kernel,
             grid,
             std::move(arguments)});
    }

    [[nodiscard]] int given_scalars() const {
        int given = 0;
        for (int number = 0; number < MHA_SCALARS; ++number)
            given |= problem_.has(slot::descale_q + number) ? 1 << number : 0;
        return given;
    }

    void gather_factors() {
        std::vector<Argument> arguments{constant(given_scalars()),
                                        constant(problem_.is_backward() ? 1 : 0),
                                        ScalarsArgument{miopenFloat}};
        for (int number = 0; number < MHA_SCALARS; ++number)
            arguments.emplace_back(buffer(slot::descale_q + number));
        arguments.emplace_back(factors_);
        launch("gather_factors", {}, std::move(arguments));
    }

    void convert_statistics(std::string_view kernel, std::initializer_list<Argument> others) {
        const auto rows = [&](Slot place) {
            return rows_of(problem_.has(place) ? problem_.tensors[place]->tensor : statistics_);
        };
        std::vector<Argument> arguments{constant(rows(slot::m)), constant(rows(slot::z_inverse)),
                                        buffer(slot::m), buffer(slot::z_inverse)};
        arguments.insert(arguments.end(), others);
        launch(kernel, {threads_, {groups_for(rows(slot::m)), 1, 1}}, std::move(arguments));
    }

    void measure_result(int number, Slot result, Slot amax) {
        if (problem_.has(amax))
            measure(number, problem_.tensors[result]->tensor, buffer(result), amax);
    }

    void measure(int number, const Tensor& tensor, BufferArgument values, Slot amax) {
        const int groups = groups_for(rows_of(tensor));
        launch("measure_result", {threads_, {groups, 1, 1}},
               {constant(rows_of(tensor)), constant(number), values, factors_, maxima_});
        launch("take_largest", {threads_}, {constant(groups), maxima_, buffer(amax)});
    }

    const Problem& problem_;
    int threads_;
    Tensor statistics_;
    Plan plan_;
    BufferArgument factors_;
    BufferArgument lse_;
    BufferArgument peaks_;
    BufferArgument maxima_;
};

struct General {
    static Refusal refusal(const Problem& /*problem*/, const DeviceFacts& /*device*/) { return {}; }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        return Planner(problem, device)
            .around(attention::solvers().back()->plan(problem.nested(), device, {}));
    }
};

/// Nests the attention's first guess.
struct Tuned {
    struct Config {
        int is_last;  ///< Whether to take that solver's last configuration, which needs no
                      ///< alignment.
    };

    static const Solver* guess_for(const attention::Problem& nested, const DeviceFacts& device) {
        return *std::ranges::find_if(attention::solvers(), [&](const Solver* solver) {
            return solver->refusal(nested, device).empty() && solver->suits(nested, device);
        });
    }

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        return first_unmet({{guess_for(problem.nested(), device) != attention::solvers().back(),
                             "a device on which a tuned attention takes these tensors"}});
    }

    static std::vector<Config> configs(const Problem& /*problem*/, const DeviceFacts& /*device*/) {
        return {{0}, {1}};
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        const attention::Problem nested = problem.nested();
        const Solver& solver = *guess_for(nested, device);
        const std::vector<tandem::Config> guesses = solver.configs(nested, device);
        return Planner(problem, device)
            .around(solver.plan(nested, device, config.is_last != 0 ? guesses.back() : guesses[0]));
    }
};

constexpr Solver general_solver = make_solver<General>({2000, "MhaGeneral"});
constexpr Solver tuned_solver = make_solver<Tuned>({2001, "MhaTuned"});

}  // namespace

std::span<const Solver* const> solvers() {
    static constexpr std::array in_order_of_preference{&tuned_solver, &general_solver};
    return in_order_of_preference;
}

}  // namespace tandem::mha
