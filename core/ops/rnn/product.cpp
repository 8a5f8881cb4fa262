#include "core/ops/rnn/product.hpp"

#include "core/ops/convolution/solvers.hpp"

namespace tandem::rnn {
namespace {

Tensor as_images(const Matrix& matrix, DataType type) {
    Tensor tensor = matrix.located(type).tensor;
    for (int axis = 0; axis < 2; ++axis) {
        tensor.lengths.push_back(1);
        tensor.strides.push_back(0);
    }
    return tensor;
}

/// The first good guess among the solvers that honour a problem's origins.
Plan best_plan(const convolution::Problem& problem, const DeviceFacts& device,
               streaming::Variant variant) {
    const auto guess = [&](const Solver& solver) {
        return solver.plan(problem, device, solver.configs(problem, device).front());
    };
    const Solver& general = *problem.solvers().back();
    if (variant == streaming::Variant::general) return guess(general);

    const auto [x, w, y] = problem.origins;
    const bool can_be_mapped = std::ranges::all_of(std::array{x, w, y}, [&](int64_t origin) {
        return origin * size_of(problem.w.type) % TensorMapArgument::alignment == 0;
    });
    for (const std::string_view name :
         {"ConvCpuVector", "ConvHopper", "ConvHopperWeights", "ConvMatrixCore", "ConvTiled"}) {
        if (name.starts_with("ConvHopper") && !can_be_mapped) continue;
        const Solver& solver = **std::ranges::find(problem.solvers(), name, &Solver::name);
        if (!solver.refusal(problem, device).empty()) continue;
        Plan plan = guess(solver);
        if (plan.workspace_bytes() == 0) return plan;
    }
    return guess(general);
}

/// Makes an argument of the convolution's plan one of the enclosing plan.
struct Adopt {
    void operator()(BufferArgument& buffer) const { buffer.slot = slot_for(buffer.slot); }
    void operator()(TensorMapArgument& map) const { map.slot = slot_for(map.slot); }
    void operator()(const auto& /*other*/) const {}

    /// The epilogue reads none of its buffers, so the output can stand in for them.
    [[nodiscard]] Slot slot_for(Slot own) const {
        return own == temporary_slot ? own
                                     : roles[std::min<Slot>(own, convolution::slot::output)]->slot;
    }

    std::array<const Matrix*, 3> roles;
};

}  // namespace

streaming::Located Matrix::located(DataType type) const {
    return {
        slot, {type, {rows, columns}, {rows > 1 ? row_stride : 0, columns > 1 ? 1 : 0}}, origin};
}

void append_product(Plan& plan, convolution::Direction direction,
                    const convolution::ForwardNames<Matrix>& matrices, DataType type,
                    const DeviceFacts& device, streaming::Variant variant) {
    const auto& [x, w, y] = matrices;
    convolution::Problem problem({}, direction,
                                 {as_images(x, type), as_images(w, type), as_images(y, type)});
    problem.origins = {x.origin, w.origin, y.origin};
    // The call puts the matrices in the order of the convolution's slots, and has its scalars.
    const Call call = problem.call_on({&x, &w, &y});
    Adopt adopt{};
    for (std::size_t role = 0; role < adopt.roles.size(); ++role) {
        adopt.roles[role] = static_cast<const Matrix*>(call.buffers[role]);
    }

    Plan part = best_plan(problem, device, variant);
    // Launches run one after another, so the products can share their temporary memory.
    plan.temporary_bytes = std::max(plan.temporary_bytes, part.temporary_bytes);
    const bool reaches_far = std::ranges::any_of(adopt.roles, [&](const Matrix* matrix) {
        return matrix->located(type).needs_wide_index();
    });
    for (Launch& launch : part.launches) {
        for (auto& [name, value] : launch.program.definitions) {
            if (name == "WIDE_INDEX" && reaches_far) value = 1;
        }
        for (Argument& argument : launch.arguments) {
            if (const auto* scalars = std::get_if<ScalarsArgument>(&argument)) {
                ScalarsArgument::Storage storage{};
                const std::span<const std::byte> bytes = scalars->pack(call, storage);
                argument = ConstantArgument{{bytes.begin(), bytes.end()}};
            }
            std::visit(adopt, argument);
        }
        plan.launches.push_back(std::move(launch));
    }
}

}  // namespace tandem::rnn
