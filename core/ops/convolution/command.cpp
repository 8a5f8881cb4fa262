// A convolution as a driver command: `conv`, or `CBAInfer` if it has an epilogue.
#include "core/ops/convolution/problem.hpp"
#include "core/solver/driver_command.hpp"

namespace tandem::convolution {
namespace {

/// The driver's number for the chain that holds these steps. It has none with a residual, and none
/// with a bias and batch norm that lacks an activation, for which the identity stands in.
std::optional<int> fusion_mode(const Epilogue& epilogue) {
    enum { cbna, cna, na, cn, cba, ca, cb };
    const bool activates = epilogue.activation != miopenActivationPASTHRU;
    if (epilogue.statistics && epilogue.bias) return cbna;
    if (epilogue.statistics) return activates ? cna : cn;
    if (epilogue.bias) return activates ? cba : cb;
    return activates ? std::optional<int>(ca) : std::nullopt;
}

void add_geometry(DriverCommand& command, const Problem& problem) {
    command.add("-n", problem.x.lengths[0]).add("-c", problem.x.lengths[1]);
    command.add_axes({"--in_d", "-H", "-W"}, DriverCommand::spatial_lengths(problem.x));
    command.add("-k", problem.y.lengths[1]);
    command.add_axes({"--fil_d", "-y", "-x"}, DriverCommand::spatial_lengths(problem.w));
    command.add_axes({"--pad_d", "-p", "-q"}, problem.window.pads, 0);
    command.add_axes({"--conv_stride_d", "-u", "-v"}, problem.window.strides);
    command.add_axes({"--dilation_d", "-l", "-j"}, problem.window.dilations);
    if (problem.window.rank() == 3) command.add("--spatial_dim", 3);
    command.add_layout("--in_layout", problem.x);
    command.add_layout("--fil_layout", problem.w);
    command.add_layout("--out_layout", problem.y);
}

}  // namespace

/// A transposed convolution appears as the ordinary one that it is held as, which runs the same
/// kernels and shares its tuning record.
std::string Problem::driver_command() const {
    const std::optional<int> mode = fusion_mode(epilogue);
    const bool is_fused = mode && direction == Direction::forward;
    DriverCommand command(is_fused ? "CBAInfer" : "conv", w.type);
    add_geometry(command, *this);
    if (is_fused) {
        command.add("-g", groups).add("-J", *mode).add("-m", epilogue.activation);
        if (const auto& statistics = epilogue.statistics) {
            command.add("-M", statistics->element_count() == statistics->lengths[1] ? 1 : 0);
        }
    } else {
        command.add("-m", "conv").add("-g", groups).add("-F", 1 << static_cast<int>(direction));
        if (allows_tf32) command.add("-M", miopenMathDefault);
    }
    return command.text();
}

}  // namespace tandem::convolution
