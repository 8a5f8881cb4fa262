/** @file
 * The `conv` commands: a convolution and its gradients, with a bias if asked. */
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "driver/families/families.hpp"
#include "driver/families/parts/convolution_calls.hpp"
#include "driver/families/parts/convolution_shape.hpp"
#include "driver/number.hpp"
#include "driver/stopwatch.hpp"
#include "reference/batch_norm.hpp"

namespace tandem::driver {
namespace {

/** A direction, and the words that MIOpenDriver has for it. */
struct Pass {
    Direction direction;
    std::int64_t bit; /**< In the flag `forw`. */
    std::string_view name;
    std::string_view in_times;
    std::string_view in_stats;
    std::string_view in_verdict;
};

constexpr std::array<Pass, 3> all_passes{{
    {Direction::forward, 1, "fwd", "Forward", "fwd", "Forward Convolution"},
    {Direction::backward_data, 2, "bwd", "Backward Data", "bwdd", "Backward Convolution Data"},
    {Direction::backward_weights, 4, "wrw", "Backward Weights", "bwdw",
     "Backward Convolution Weights"},
}};

const Pass& pass_of(const Command& command) {
    return *std::ranges::find(all_passes, command.integer("forw"), &Pass::bit);
}

/** The id that the flag `solution` gives or names; none asks for Find. */
std::optional<std::uint64_t> requested_solver(const Command& command) {
    const std::string& text = command.text("solution");
    if (const auto number = parse_number<std::int64_t>(text)) {
        return *number < 0 ? std::nullopt : std::optional<std::uint64_t>(*number);
    }
    std::uint64_t id = 0;
    client::check(miopenGetSolverIdByName(text.c_str(), &id));
    if (id == 0) throw UsageError(fmt::format("--solution: no solver is named '{}'", text));
    return id;
}

class ConvolutionOperation final : public Operation {
public:
    ConvolutionOperation(const Handle& handle, const Command& command)
        : Operation(handle, command),
          pass_(pass_of(command)),
          shape_(command),
          descriptor_(shape_.descriptor()),
          x_(operand("x", shape_.x, Direction::backward_data, {}, command.text("in_data"))),
          w_(operand("w", shape_.w, Direction::backward_weights, shape_.weight_fill(),
                     command.text("weights"))),
          y_(operand("y", shape_.y, Direction::forward, {}, command.text("dout_data"))) {
        if (command.integer("bias") != 0 && !is(Direction::backward_data)) {
            bias_ = &operand("b", shape_.bias(), Direction::backward_weights, {},
                             command.text("in_bias"));
        }
        if (command.integer("statistics") != 0) {
            statistics_ = &output("statistics", statistics_description(shape_.y));
            return;
        }
        const ConvolutionArguments arguments{pass_.direction,
                                             handle,
                                             descriptor_,
                                             is(Direction::forward) ? x_ : y_,
                                             is(Direction::backward_weights) ? x_ : w_,
                                             result()};
        const Stopwatch stopwatch;
        const auto solver = requested_solver(command);
        launcher_ = solver ? launcher_by_solver(arguments, *solver)
                           : launcher_by_find(arguments, command.integer("search") != 0);
        choice_milliseconds_ = stopwatch.milliseconds();
        if (!solver) result().poison();  // Find may have left a right answer there.
    }

    void launch() override {
        if (statistics_ != nullptr) {
            const View bias = bias_ != nullptr ? View(*bias_) : View();
            descriptor_.forward_with_statistics(x_, w_, bias, y_, *statistics_);
            return record_call();
        }
        client::check(launcher_.launch(launcher_.workspace));
        record_call();
        if (bias_ == nullptr) return;
        const void* one = factor(shape_.y.type, 1);
        const void* zero = factor(shape_.y.type, 0);
        if (is(Direction::forward)) {
            // Unlike the convolutions, this call takes floats whatever the type.
            client::check(miopenConvolutionForwardBias(handle(), factor(miopenFloat, 1), *bias_,
                                                       bias_->data(), factor(miopenFloat, 0), y_,
                                                       y_.data()));
        } else {
            client::check(miopenConvolutionBackwardBias(handle(), one, y_, y_.data(), zero, *bias_,
                                                        bias_->data()));
        }
        record_call();
    }

    std::vector<Check> verify() const override {
        std::vector<Check> checks{check_output(pass_.in_verdict, result(), expected())};
        if (bias_ != nullptr && is(Direction::backward_weights)) {
            checks.push_back(
                check_output("Backward Convolution Bias", *bias_,
                             convolution_backward_bias(y_.initial(), bias_->description)));
        }
        if (statistics_ != nullptr)
            checks.push_back(
                check_output("Statistics", *statistics_, means_and_deviations(y_.values())));
        return checks;
    }

    void print_times(const Times& times) const override {
        if (command().integer("wall") != 0) {
            fmt::print(
                "Wall-clock Time {} Conv. Elapsed: {:f} ms, Auxiliary API calls: {:f} ms (GWSS: "
                "{:f})\n",
                pass_.in_times, times.wall_average, choice_milliseconds_,
                launcher_.query_milliseconds);
        }
        fmt::print("MIOpen {} Conv. Algorithm: {}, Solution: {}/{}\n", pass_.in_times,
                   launcher_.algorithm, solver(), solver_name(solver()));
        fmt::print("GPU Kernel Time {} Conv. Elapsed: {:f} ms (average)\n", pass_.in_times,
                   times.kernel_average);
        if (command().integer("printconv") != 0) print_stats(times.kernel_average);
    }

    void print_verdict(const Check& check) const override {
        if (check.comparison.passed()) {
            fmt::print("{} Verifies OK on CPU reference ({:g} < 1)\n", check.what,
                       check.comparison.worst);
        } else {
            fmt::print("{} FAILED: {:g} > 1\n", check.what, check.comparison.worst);
        }
    }

private:
    bool is(Direction direction) const { return pass_.direction == direction; }

    const Operand& result() const {
        if (is(Direction::forward)) return y_;
        return is(Direction::backward_data) ? x_ : w_;
    }

    /** A tensor that one direction writes and the others read. */
    const Operand& operand(std::string_view name, const reference::Description& description,
                           Direction writer, Fill fill, const std::string& file) {
        const std::string label = fmt::format("{}_{}", pass_.name, name);
        if (is(writer)) return output(label, description);
        if (description.type == miopenInt8) fill = {INT8_MIN, INT8_MAX};
        fill.file = file;
        return name == "w" ? weights(label, description, fill) : input(label, description, fill);
    }

    reference::Expected expected() const {
        const reference::Convolution convolution = shape_.as_computed_by(solver());
        if (is(Direction::backward_data))
            return convolution_backward_data(convolution, y_.initial(), w_.initial(), shape_.x);
        if (is(Direction::backward_weights))
            return convolution_backward_weights(convolution, y_.initial(), x_.initial(), shape_.w);
        reference::Expected y =
            convolution_forward(convolution, x_.initial(), w_.initial(), shape_.y);
        if (bias_ != nullptr) {
            pass_through_memory(y);
            add(y, bias_->initial());
        }
        return y;
    }

    /** Scripts read these rows by position, so MIOpenDriver's oddities stay: the data gradient's
     * columns do not follow the heading, and the weight gradient reports no bytes. */
    void print_stats(double milliseconds) const {
        const auto spatial = [](const reference::Description& tensor, const char* separator) {
            return reference::join({tensor.lengths.begin() + 2, tensor.lengths.end()}, separator);
        };
        const std::string image = spatial(shape_.y, ", ");
        const std::string filter =
            fmt::format("{}, {}", spatial(shape_.w, ", "), shape_.y.lengths[1]);
        const Summary summary = shape_.summary(pass_.name);
        const bool counts_bytes = !is(Direction::backward_weights);
        const double bytes = counts_bytes ? summary.bytes : 0;
        const double written = counts_bytes ? static_cast<double>(result().buffer().size()) : 0;
        const reference::Lengths& strides = shape_.geometry.strides;

        fmt::print(
            "stats: name, n, c, {}, k, flopCnt, bytesRead, bytesWritten, GFLOPs, GB/s, timeMs\n",
            strides.size() == 3 ? "do, ho, wo, z, y, x" : "ho, wo, x, y");
        fmt::print(
            "stats: {}-conv{}u{}, {}, {}, {}, {:.0f}, {:.0f}, {:.0f}, {:.0f}, {:.0f}, {:f}\n",
            pass_.in_stats, spatial(shape_.w, "x"), strides[strides.size() - 2],
            shape_.x.lengths[0], shape_.x.lengths[1],
            is(Direction::backward_data) ? filter + ", " + image : image + ", " + filter,
            summary.flops, bytes - written, written, summary.flops / milliseconds / 1e6,
            bytes / milliseconds / 1e6, milliseconds);
    }

    const Pass& pass_;
    ConvolutionShape shape_;
    client::Convolution descriptor_;
    const Operand& x_; /**< Each of the three is the tensor or its gradient, as the pass needs. */
    const Operand& w_;
    const Operand& y_;
    const Operand* bias_ = nullptr;
    const Operand* statistics_ = nullptr;

    ConvolutionLauncher launcher_;
    double choice_milliseconds_ = 0;
};

/** The same convolution, followed by a bias and a ReLU. */
Command fused(const Command& convolution) {
    Command command(fusion_family(), fusion_family().variants.front());
    command.set_type(convolution.type());
    for (const Flag& flag : convolution_flags(false)) {
        const bool unused = flag.name.ends_with("_d") && convolution.integer("spatial_dim") == 2;
        if (unused || convolution.text(flag.name) == "default") continue;
        command.set(flag.name, convolution.text(flag.name));
    }
    if (!convolution.is_default("tensor_vect"))
        throw UsageError("CBAInfer has no vectorised layouts");
    command.set("fusion_mode", 4);
    return command;
}

std::vector<Command> passes(Command command, const Choices& choices) {
    apply_choices(command, choices);
    if (choices.direction == Direction::fused) return {fused(command)};
    const std::int64_t mask = command.integer("forw");
    const bool as_written = choices.direction == Direction::as_written;
    const bool every = choices.direction == Direction::all || (as_written && mask == 0);

    std::vector<Command> commands;
    for (const Pass& pass : all_passes) {
        const bool exists = command.type() != miopenInt8 || pass.direction == Direction::forward;
        const bool named =
            as_written ? (mask & pass.bit) != 0 : choices.direction == pass.direction;
        if (named && !exists) throw UsageError("int8 convolution has no gradients");
        if (!named && !(every && exists)) continue;
        commands.emplace_back(command).set("forw", pass.bit);
        if (pass.direction == Direction::forward) continue;
        for (const char* flag : {"pack_weights", "statistics"}) commands.back().reset(flag);
    }
    return commands;
}

Summary summarize(const Command& pass) {
    if (pass.integer("search") != 0 && requested_solver(pass))
        throw UsageError("--search tunes in Find, which --solution leaves out");
    if (pass.integer("statistics") != 0 &&
        (pass.integer("search") != 0 || requested_solver(pass).value_or(0) != 0))
        throw UsageError("--statistics takes neither --search nor a --solution of its own");
    if (pass.integer("bias") == 0 && !pass.is_default("in_bias"))
        throw UsageError("--in_bias needs --bias 1");
    return ConvolutionShape(pass).summary(pass_of(pass).name);
}

Flags own_flags() {
    constexpr Refused no_casts{"tensors are computed in their own type"};
    return {
        {"tensor_vect", "Z", "0", boolean, "vectorise the channels"},
        {"vector_length", "L", "1", Word{{"1", "4", "8"}}, "channels in a vector"},
        {"forw", "F", "0", Integer{0, 7},
         "sum of 1 forward, 2 data and 4 weight gradient; 0 is all"},
        {"bias", "b", "0", Integer{}, "also add a bias, and find its gradient"},
        {"statistics", "", "0", boolean, "forward, also give the output's means and deviations"},
        {"in_cast_type", "U", "-1", no_casts},
        {"wei_cast_type", "R", "-1", no_casts},
        {"out_cast_type", "T", "-1", no_casts},
        {"solution", "S", "-1", Text{},
         "-1 for Find, 0 for the best guess, or a solver's id or name", Role::method},
        {"search", "s", "0", boolean, "let Find tune", Role::method},
        {"in_data", "d", "", Text{}, "file of x's bytes", Role::method},
        {"weights", "e", "", Text{}, "file of w's bytes", Role::method},
        {"in_bias", "a", "", Text{}, "file of the bias's bytes", Role::method},
        {"dout_data", "D", "", Text{}, "file of dy's bytes", Role::method},
        {"dump_output", "o", "0", boolean, "write each buffer to dump_*.bin", Role::method},
        {"init_output_nan", "N", "0", boolean, "no effect: outputs always start as NaN",
         Role::method},
        {"printconv", "P", "1", boolean, "with -t 1, print the stats lines", Role::method},
        {"verification_cache", "C", "", Text{}, "no effect: the reference is always computed",
         Role::method},
        {"gpualloc", "G", "0", boolean, "no effect: buffers are filled from the host",
         Role::method},
    };
}

}  // namespace

const Family& convolution_family() {
    static const Family family{
        .variants = {{"conv", miopenFloat},
                     {"convfp16", miopenHalf},
                     {"convbfp16", miopenBFloat16},
                     {"convfp64", miopenDouble},
                     {"convint8", miopenInt8}},
        .help = "Convolution and its gradients",
        .flags = convolution_flags(false) + own_flags() + common_flags("10") + device_flags(),
        .passes = passes,
        .summarize = summarize,
        .prepare = prepare<ConvolutionOperation>,
    };
    return family;
}

}  // namespace tandem::driver
