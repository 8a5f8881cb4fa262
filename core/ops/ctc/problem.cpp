// The CTC loss and its one solver (kernels_cl/portable/ctc.cl).
#include "core/ops/ctc/problem.hpp"
#include <unordered_map>
#include <utility>
#include "core/ops/common/variants.hpp"
#include "core/solver/driver_command.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/ctc.h"
}  // namespace tandem::kernel

namespace tandem::ctc {
namespace {

constexpr int64_t logarithm_bytes = sizeof(kernel::CtcLogarithm);

void require_alignment(const Tensor& input, int sample, std::span<const int> labels, int steps,
                       miopenStatus_t refusal) {
    int64_t needed = std::ssize(labels);
    for (std::size_t place = 0; place < labels.size(); ++place) {
        if (labels[place] < 0 || labels[place] >= input.lengths[2]) {
            fail(refusal, "sample {} has the label {}, but there are {} classes", sample,
                 labels[place], input.lengths[2]);
        }
        if (place > 0 && labels[place] == labels[place - 1]) ++needed;
    }
    if (needed > steps) {
        fail(refusal,
             "the labels of sample {} need {} steps, with a blank between repeats, but it has {}",
             sample, needed, steps);
    }
}

/// The problem as the kernels see it, with the places of the workspace's parts.
kernel::Ctc lower(const Problem& problem) {
    const Extents& lengths = problem.input.lengths;
    kernel::Ctc job{.steps = static_cast<int>(lengths[0]),
                    .batch = static_cast<int>(lengths[1]),
                    .classes = static_cast<int>(lengths[2]),
                    .most_states = problem.most_states,
                    .type = problem.input.type,
                    .takes_logits = problem.ctc.takes_logits};
    std::ranges::copy(problem.input.strides, job.input_strides);
    std::ranges::copy(problem.gradients.value_or(problem.input).strides, job.gradient_strides);
    const int64_t batch = job.batch;
    job.states_at = batch * int64_t{sizeof(kernel::CtcSample)};
    job.normalizers_at =
        job.states_at + batch * job.most_states * int64_t{sizeof(kernel::CtcState)};
    job.arrivals_at =
        job.normalizers_at + batch * job.steps * int64_t{sizeof(kernel::CtcNormalizer)};
    const int64_t step_bytes = 2 * batch * job.most_states * logarithm_bytes;
    job.departures_at = job.arrivals_at + job.steps * step_bytes;
    job.likelihoods_at = job.departures_at + 2 * step_bytes;
    return job;
}

struct General {
    static Refusal refusal(const Problem& /*problem*/, const DeviceFacts& /*device*/) { return {}; }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        const kernel::Ctc job = lower(problem);
        const int threads =
            device.is_gpu ? std::min(streaming::independent_threads(device), 128) : 1;
        const Grid each_step = elementwise::grid_of(threads, int64_t{job.steps} * job.batch);
        const int element = size_of(problem.input.type);
        Plan plan;
        const auto add = [&](std::string_view kernel, const Grid& grid,
                             std::optional<Slot> output) {
            Launch& launch = plan.launches.emplace_back(Launch{
                ProgramSpec{"kernels_cl/portable/ctc.cl",
                            {{"THREADS", threads}, {"WIDE_INDEX", problem.needs_wide_index()}}},
                kernel,
                grid,
                {constant(job), BufferArgument{slot::input, element},
                 BufferArgument{slot::workspace, sizeof(float)}}});
            if (output) launch.arguments.emplace_back(BufferArgument{*output, element});
        };
        if (job.takes_logits) add("find_normalizers", each_step, {});
        add("align_labels", {threads, {job.batch, problem.gradients ? 2 : 1, 1}}, slot::losses);
        if (problem.gradients) add("differentiate_loss", each_step, slot::gradients);
        return plan;
    }
};

constexpr Solver general_solver = make_solver<General>({900, "CtcGeneral"});

}  // namespace

void require_axes(const Tensor& probabilities) {
    require(probabilities.rank() == 3, "probs has rank {}, and not the axes time, batch and class",
            probabilities.rank());
    require(std::ranges::max(probabilities.lengths) <= kernel::max_narrow_index / 4,
            "probs ({}) has an axis past 2^29", probabilities.lengths);
}

Problem::Problem(const Descriptor& descriptor, const Tensor& probabilities,
                 const std::optional<Tensor>& wanted_gradients, const Labels& labels,
                 miopenStatus_t refusal)
    : ctc(descriptor), input(probabilities), gradients(wanted_gradients) {
    require_axes(input);
    require(input.type == ctc.type, "probs is {}, but the descriptor says {}", name_of(input.type),
            name_of(ctc.type));
    streaming::require_supported(input, "probs");
    if (gradients) streaming::require_alike(*gradients, "gradients", input, "probs");

    const int* next = labels.labels.data();
    for (int sample = 0; sample < input.lengths[1]; ++sample) {
        const int steps = labels.input_lengths[sample];
        const int count = labels.label_lengths[sample];
        if (steps < 0 || steps > input.lengths[0]) {
            fail(refusal, "sample {} has {} steps, but probs has {}", sample, steps,
                 input.lengths[0]);
        }
        if (count < 0 || count > steps) {
            fail(refusal, "sample {} has {} labels for its {} steps", sample, count, steps);
        }
        require_alignment(input, sample, {next, next + count}, steps, refusal);
        next += count;
        longest_labels = std::max(longest_labels, count);
    }
    constexpr int granule = 32;
    most_states = static_cast<int>(round_up(2 * longest_labels + 1, granule));
}

void Problem::describe(Key& key) const {
    key.operation(gradients ? "ctc" : "ctc loss");
    key.field("input", input);
    if (gradients) key.field("gradients", *gradients);
    key.field("logits", ctc.takes_logits ? 1 : 0);
    key.field("states", most_states);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list{
        {slot::input, "probs", input, Access::read},
        {slot::losses, "losses", Tensor::packed(input.type, {input.lengths[1]}), Access::write},
        {slot::workspace, "workspace", Tensor::packed(miopenInt32, {workspace_bytes() / 4}),
         Access::read_write}};
    if (gradients) list.push_back({slot::gradients, "gradients", *gradients, Access::write});
    return list;
}

std::string Problem::driver_command() const {
    return DriverCommand("ctc", input.type)
        .add("-n", input.lengths[1])
        .add("-k", input.lengths[0])
        .add("-l", longest_labels)
        .add("-c", input.lengths[2] - 1)
        .add("-b", ctc.blank)
        .add("-m", ctc.takes_logits ? 1 : 0)
        .text();
}

int64_t Problem::workspace_bytes() const {
    return lower(*this).likelihoods_at + input.lengths[1] * logarithm_bytes;
}

std::vector<std::byte> Problem::table(const Labels& labels) const {
    const kernel::Ctc job = lower(*this);
    const int blank = std::clamp(ctc.blank, 0, job.classes - 1);
    std::vector<kernel::CtcSample> samples;
    std::vector<kernel::CtcState> states(int64_t{job.batch} * most_states);
    const int* next = labels.labels.data();
    for (int sample = 0; sample < job.batch; ++sample) {
        const int count = 2 * labels.label_lengths[sample] + 1;
        samples.push_back({labels.input_lengths[sample], count});
        kernel::CtcState* own = &states[int64_t{sample} * most_states];
        std::unordered_map<int, int> latest;
        for (int state = 0; state < count; ++state) {
            const int label = state % 2 == 1 ? *next++ : blank;
            const auto [found, is_first] = latest.try_emplace(label, state);
            if (!is_first) own[std::exchange(found->second, state)].next_alike = state;
            own[state] = {label, is_first ? 1 : 0, CTC_NO_STATE};
        }
    }
    std::vector<std::byte> bytes(job.normalizers_at);
    std::ranges::copy(std::as_bytes(std::span(samples)), bytes.begin());
    std::ranges::copy(std::as_bytes(std::span(states)), bytes.begin() + job.states_at);
    return bytes;
}

std::span<const Solver* const> solvers() {
    static constexpr std::array list{&general_solver};
    return list;
}

}  // namespace tandem::ctc
