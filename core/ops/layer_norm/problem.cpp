#include "core/ops/layer_norm/problem.hpp"

#include "core/ops/common/tensors.hpp"
#include "core/solver/driver_command.hpp"

namespace tandem::layer_norm {
namespace {

struct Role {
    Slot slot;
    std::string_view name;
    Tensors::Optional Tensors::* tensor;
    bool is_statistic = false;
};

constexpr std::array<Role, 6> small_tensors{
    {{slot::weight, "weight", &Tensors::weight},
     {slot::bias, "bias", &Tensors::bias},
     {slot::mean, "mean", &Tensors::mean, true},
     {slot::rstd, "rstd", &Tensors::rstd, true},
     {slot::weight_gradient, "dw", &Tensors::weight_gradient},
     {slot::bias_gradient, "db", &Tensors::bias_gradient}}};

void require_valid_split(const Problem& problem) {
    const Tensor& x = problem.tensors.x;
    if (problem.kind == Kind::group) {
        require(x.rank() >= 2, "x has one axis, and so no channels");
        // The groups take an axis of their own.
        require(x.rank() < Extents::capacity, "x has {} axes, but a group norm takes at most {}",
                x.rank(), Extents::capacity - 1);
        require(problem.split > 0 && x.lengths[1] % problem.split == 0,
                "{} channels do not make {} equal groups", x.lengths[1], problem.split);
    } else {
        require(problem.split >= 0 && problem.split < x.rank(),
                "normalized_dim is {}, but x has rank {}", problem.split, x.rank());
    }
}

void require_same_type(const Tensors::Optional& first, const Tensors::Optional& second,
                       std::string_view names) {
    require(!first || !second || first->type == second->type, "{} differ in type", names);
}

}  // namespace

Problem::Problem(Kind of_kind, bool backward, int64_t split_at, const Tensors& given)
    : kind(of_kind), is_backward(backward), split(split_at), tensors(given) {
    require_valid_split(*this);
    streaming::require_supported(tensors.x, "x");
    streaming::require_alike(tensors.output, is_backward ? "dx" : "y", tensors.x, "x");
    if (tensors.second) {
        streaming::require_alike(*tensors.second, is_backward ? "dy" : "x2", tensors.x, "x");
    }
    for (const Role& role : small_tensors) {
        const Tensors::Optional& tensor = tensors.*role.tensor;
        if (!tensor) continue;
        const int64_t count =
            (role.is_statistic ? statistic_lengths() : parameter_lengths()).product();
        streaming::require_supported(*tensor, role.name);
        require(tensor->element_count() == count, "{} has {} elements, but x ({}) needs {}",
                role.name, tensor->element_count(), tensors.x.lengths, count);
        require(tensor->is_packed_channels_first(), "{} is not packed in row-major order",
                role.name);
    }
    require_same_type(tensors.weight, tensors.bias, "weight and bias");
    require_same_type(tensors.mean, tensors.rstd, "mean and rstd");
}

Tensor Problem::grouped(const Tensor& data) const {
    if (kind != Kind::group) return data;
    const int64_t members = data.lengths[1] / split;
    Tensor cut{data.type,
               {data.lengths[0], split, members},
               {data.strides[0], split > 1 ? members * data.strides[1] : 0,
                members > 1 ? data.strides[1] : 0}};
    for (int axis = 2; axis < data.rank(); ++axis) {
        cut.lengths.push_back(data.lengths[axis]);
        cut.strides.push_back(data.strides[axis]);
    }
    return cut;
}

Extents Problem::statistic_lengths() const {
    Extents lengths = grouped(tensors.x).lengths;
    std::fill(lengths.begin() + (kind == Kind::group ? 2 : split), lengths.end(), 1);
    return lengths;
}

Extents Problem::parameter_lengths() const {
    Extents lengths = grouped(tensors.x).lengths;
    std::fill_n(lengths.begin(), kind == Kind::group ? 1 : split, 1);
    if (kind == Kind::group) std::fill(lengths.begin() + 3, lengths.end(), 1);
    return lengths;
}

void Problem::describe(Key& key) const {
    key.operation(is_backward ? "layer norm backward" : "layer norm");
    key.field("kind", static_cast<int>(kind));
    key.field("split", split);
    key.field("x", tensors.x);
    key.field("output", tensors.output);
    key.field("has_second", tensors.second ? 1 : 0);
    if (tensors.second) key.field("second", *tensors.second);
    for (const Role& role : small_tensors) {
        const Tensors::Optional& tensor = tensors.*role.tensor;
        key.field(role.name, tensor ? tensor->type : -1);
    }
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list{
        {slot::x, "x", tensors.x, Access::read},
        {slot::output, is_backward ? "dx" : "y", tensors.output, Access::write}};
    if (tensors.second) {
        list.push_back({slot::second, is_backward ? "dy" : "x2", *tensors.second, Access::read});
    }
    for (const Role& role : small_tensors) {
        const bool is_written =
            role.is_statistic ? !is_backward : role.slot >= slot::weight_gradient;
        if (const Tensors::Optional& tensor = tensors.*role.tensor) {
            list.push_back(
                {role.slot, role.name, *tensor, is_written ? Access::write : Access::read});
        }
    }
    return list;
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    if (kind == Kind::group && lengths[1] % split != 0) return nullptr;
    auto other = std::make_unique<Problem>(*this);
    Tensors& others = other->tensors;
    others.x = tensors.x.resized(lengths);
    others.output = tensors.output.resized(lengths);
    if (tensors.second) others.second = tensors.second->resized(lengths);
    for (const Role& role : small_tensors) {
        if (Tensors::Optional& tensor = others.*role.tensor) {
            tensor = Tensor::packed(tensor->type, role.is_statistic ? other->statistic_lengths()
                                                                    : other->parameter_lengths());
        }
    }
    return other;
}

std::string Problem::driver_command() const {
    constexpr std::array<std::string_view, 3> names{"layernorm", "groupnorm", "t5layernorm"};
    const bool adds = tensors.second && !is_backward;
    DriverCommand command(adds ? "addlayernorm" : names[static_cast<int>(kind)], tensors.x.type);
    command.add("-X", to_string(tensors.x.lengths)).add_layout_of_list(tensors.x);
    command.add("-m", tensors.weight ? 1 : 0);
    if (kind != Kind::t5) command.add(kind == Kind::group ? "-g" : "-o", split);
    return command.add("-F", is_backward ? 2 : 1).text();
}

}  // namespace tandem::layer_norm
