#include "core/solver/sample.hpp"

#include <numeric>

namespace tandem {
namespace {

/// A problem of size 1 takes about 10 ms to check: the host fills and compares its elements, and
/// the general solver does its multiplications.
double size_of(const Problem& problem, const DeviceFacts& device) {
    constexpr double elements_of_size_1 = 0x1p18;
    constexpr double multiplications_a_unit = 0x1p19;
    double elements = 0;
    for (const Operand& operand : problem.operands()) {
        elements += static_cast<double>(operand.tensor.element_space());
    }
    return std::max(elements / elements_of_size_1,
                    problem.multiplications() / (multiplications_a_unit * device.compute_units));
}

/// Removes between a quarter and a half. Removing a power of two keeps a length's alignment.
int64_t shortened(int64_t length) {
    return length - static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(length / 2)));
}

class Search {
public:
    Search(const Problem& problem, const Solver& solver, Config config, const DeviceFacts& device)
        : problem_(problem),
          solver_(solver),
          device_(device),
          config_(std::move(config)),
          sizes_(problem.sizes()),
          size_(size_of(problem, device)) {}

    /// Shrinks as far as these kernels and ample lengths allow, or if no kernels are given, as far
    /// as it must. Says whether that was enough.
    bool shrink(const std::optional<Plan::Kernels>& kernels) {
        constexpr double largest_bearable_size = 512;
        std::vector<std::size_t> open(sizes_.size());
        std::iota(open.begin(), open.end(), 0);
        const auto excess = [&](std::size_t axis) {
            return static_cast<double>(sizes_[axis].length) /
                   static_cast<double>(sizes_[axis].ample);
        };
        while (size_ > 1 && !open.empty()) {
            const auto axis = std::ranges::max_element(open, {}, excess);
            std::vector<Problem::Size> sizes = sizes_;
            int64_t& length = sizes[*axis].length;
            length = shortened(length);
            if (length < (kernels ? sizes[*axis].ample : 2) || !try_sizes(sizes, kernels))
                open.erase(axis);
        }
        return size_ <= largest_bearable_size && (sample_.problem || try_sizes(sizes_, kernels));
    }

    Sample take() {
        if (!sample_.problem && !try_sizes(sizes_, std::nullopt)) {
            fail(miopenStatusInternalError, "there is no sample of {}", problem_.text());
        }
        return std::move(sample_);
    }

private:
    bool try_sizes(const std::vector<Problem::Size>& sizes,
                   const std::optional<Plan::Kernels>& kernels) {
        Extents lengths;
        for (const Problem::Size& size : sizes) lengths.push_back(size.length);
        std::unique_ptr<Problem> smaller = problem_.resized(lengths);
        if (!smaller) return false;
        smaller->imitates_wide_index = kernels && problem_.needs_wide_index();
        std::optional<Plan> plan = plan_with(kernels, *smaller);
        if (!plan) return false;
        size_ = size_of(*smaller, device_);
        sample_ = {std::move(smaller), std::move(*plan)};
        sizes_ = sizes;
        return true;
    }

    /// On a device with fewer compute units, a solver makes the choices that it made for the large
    /// problem, and a persistent kernel still has several tiles for each group.
    std::optional<Plan> plan_with(const std::optional<Plan::Kernels>& kernels,
                                  const Problem& problem) {
        DeviceFacts device = device_;
        for (int units = 2;; units += units / 2) {
            device.compute_units = std::min(units, device_.compute_units);
            std::optional<Plan> plan = plan_with(kernels, problem, device);
            if (plan || units >= device_.compute_units) return plan;
        }
    }

    /// Tries the few configurations that are most like the latest.
    std::optional<Plan> plan_with(const std::optional<Plan::Kernels>& kernels,
                                  const Problem& problem, const DeviceFacts& device) {
        constexpr std::size_t most_configs = 4;
        if (!solver_.refusal(problem, device).empty()) return std::nullopt;
        std::vector<Config> configs = solver_.configs(problem, device);
        std::ranges::stable_sort(configs, {}, [&](const Config& config) {
            return std::inner_product(config.begin(), config.end(), config_.begin(), 0, std::plus{},
                                      std::not_equal_to{});
        });
        configs.resize(std::min(configs.size(), most_configs));
        for (const Config& config : configs) {
            Plan plan = solver_.plan(problem, device, config);
            if (kernels && !std::ranges::is_permutation(plan.kernels(), *kernels)) continue;
            config_ = config;
            return plan;
        }
        return std::nullopt;
    }

    const Problem& problem_;
    const Solver& solver_;
    const DeviceFacts& device_;
    /// These describe the smallest sample so far.
    Config config_;
    std::vector<Problem::Size> sizes_;
    double size_;
    Sample sample_;
};

}  // namespace

Sample Sample::of(const Problem& problem, const Solver& solver, const Config& config,
                  const Plan& plan, const DeviceFacts& device) {
    Search search(problem, solver, config, device);
    if (!search.shrink(plan.kernels())) search.shrink(std::nullopt);
    return search.take();
}

}  // namespace tandem
