#include "core/ops/attention/problem.hpp"

#include "core/ops/attention/launch.hpp"
#include "core/runtime/queue.hpp"

namespace tandem::attention {
namespace {

constexpr int rank = 4;

/// Adds axes of length 1 in front, as NumPy does.
Tensor raised(const Tensor& tensor) {
    if (tensor.rank() >= rank) return tensor;
    Tensor result{tensor.type, Extents::filled(rank, 1), Extents::filled(rank, 0)};
    std::ranges::copy_backward(tensor.lengths, result.lengths.end());
    std::ranges::copy_backward(tensor.strides, result.strides.end());
    return result;
}

/// The lengths of each tensor, for a batch, key heads, heads for each of those, queries and keys.
Extents lengths_of(Slot place, const Problem& problem, const Extents& sizes) {
    const int64_t heads = sizes[1] * sizes[2];
    switch (place) {
        case slot::q:
        case slot::dq: return {sizes[0], heads, sizes[3], problem.key_size()};
        case slot::k:
        case slot::dk: return {sizes[0], sizes[1], sizes[4], problem.key_size()};
        case slot::v:
        case slot::dv: return {sizes[0], sizes[1], sizes[4], problem.value_size()};
        case slot::o:
        case slot::d_o: return {sizes[0], heads, sizes[3], problem.value_size()};
        case slot::lse: return {sizes[0], heads, sizes[3], 1};
        case slot::bias: return {sizes[0], heads, sizes[3], sizes[4]};
        case slot::key_lengths: return {sizes[0]};
        default: return {2};
    }
}

Extents lengths_of(Slot place, const Problem& problem) {
    return lengths_of(place, problem,
                      {problem.batch(), problem.key_heads(), problem.sharers(), problem.queries(),
                       problem.keys()});
}

}  // namespace

Problem::Problem(const Tensors& given, const Options& chosen) : tensors(given), options(chosen) {
    for (Slot place = 0; place < slot::count; ++place) {
        if (has(place) && tensors[place]->vector_length > 1)
            fail(miopenStatusNotImplemented, "{} is vectorised", names[place]);
    }
    if (!widens_to_float(type()))
        fail(miopenStatusNotImplemented, "there is no {} attention", name_of(type()));
    require_shapes();
    settle_optional_tensors();
}

void Problem::require_shapes() const {
    for (const Slot place : {slot::q, slot::v}) {
        require(tensors[place]->rank() == rank,
                "{} ({}) must have four axes: batch, head, position and element", names[place],
                tensors[place]->lengths);
    }
    require(heads() % key_heads() == 0, "the {} heads of v do not divide the {} of q", key_heads(),
            heads());
    for (const Slot place : data_slots) {
        if (!has(place)) continue;
        const Tensor& tensor = *tensors[place];
        require(tensor.type == type(), "q is {}, but {} is {}", name_of(type()), names[place],
                name_of(tensor.type));
        require(tensor.lengths == lengths_of(place, *this),
                "{} has the lengths {}, but q ({}) and v ({}) call for {}", names[place],
                tensor.lengths, tensors[slot::q]->lengths, tensors[slot::v]->lengths,
                lengths_of(place, *this));
    }
    if (head_size() > MAX_HEAD_SIZE)
        fail(miopenStatusNotImplemented, "a head has {} elements, but may have at most {}",
             head_size(), MAX_HEAD_SIZE);
    if (std::max({key_heads_of_batch(), query_rows(), keys()}) > kernel::max_narrow_index / 2)
        fail(miopenStatusNotImplemented,
             "the batch's key heads, and the keys and the queries of each, must number less than "
             "2^30");
}

void Problem::settle_optional_tensors() {
    if (auto& lse = tensors[slot::lse]) {
        const Extents lengths = lse->lengths;
        if (lse->rank() == rank - 1) {
            lse->lengths.push_back(1);
            lse->strides.push_back(0);
        }
        require(lse->type == miopenFloat && lse->lengths == lengths_of(slot::lse, *this),
                "lse must be fp32 with the lengths {}x{}x{}, but is {} with {}", batch(), heads(),
                queries(), name_of(lse->type), lengths);
    }
    if (auto& bias = tensors[slot::bias]) {
        require(bias->type == miopenFloat || bias->type == type(),
                "the bias is {}, but must be fp32 or of q's type", name_of(bias->type));
        const Tensor scores{.lengths = lengths_of(slot::bias, *this)};
        require(raised(*bias).broadcasts_to(scores),
                "the bias ({}) does not broadcast to the scores ({})", bias->lengths,
                scores.lengths);
        bias = raised(*bias);
    }
    if (const auto& lengths = tensors[slot::key_lengths]) {
        require(lengths->type == miopenInt32 && lengths->lengths == Extents{batch()},
                "keyLengths must be int32 with the length {}, but is {} with {}", batch(),
                name_of(lengths->type), lengths->lengths);
    }
    require(options.dropout >= 0 && options.dropout <= 1,
            "the dropout is {}, which is no probability", options.dropout);
    if (options.dropout == 0) tensors[slot::seed].reset();
    require(options.dropout == 0 || tensors[slot::seed] == Tensor::packed(miopenInt64, {2}),
            "dropout needs a seed of two neighbouring int64");
}

void Problem::describe(Key& key) const {
    key.operation("attention");
    int64_t present = 0;
    for (Slot place = 0; place < slot::count; ++place) present |= has(place) ? 1 << place : 0;
    key.field("tensors", present);
    for (Slot place = 0; place < slot::count; ++place) {
        if (has(place)) key.field(names[place], *tensors[place]);
    }
    key.field("causal", options.causal);
    key.field("dropout_bits", std::bit_cast<std::int32_t>(options.dropout));
    key.field("positive_scale", options.has_positive_scale ? 1 : 0);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list;
    for (Slot place = 0; place < slot::count; ++place) {
        if (!has(place)) continue;
        const bool is_result = is_backward() ? place >= slot::dq && place <= slot::dv
                                             : place == slot::o || place == slot::lse;
        // A sample's log-sum-exp is random, so small keys must keep its weights near 1.
        list.push_back({.slot = place,
                        .name = names[place],
                        .tensor = *tensors[place],
                        .access = is_result ? Access::write : Access::read,
                        .magnitude = place == slot::k && is_backward() ? 0.25F : 1});
    }
    return list;
}

std::vector<Problem::Size> Problem::sizes() const {
    // More than the largest tile, or the longest step.
    constexpr int64_t ample_length = 130;
    return {
        {batch()}, {key_heads()}, {sharers()}, {queries(), ample_length}, {keys(), ample_length}};
}

/// A sample's tolerance follows the size of a typical result, so a causal mask must not leave most
/// of its results as zeros.
std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    Extents kept = lengths;
    if (options.causal == tandemCausalTopLeft) kept[4] = std::min(kept[4], kept[3] * 3 / 2 + 1);
    if (options.causal == tandemCausalBottomRight) kept[3] = std::min(kept[3], kept[4] * 3 / 2 + 1);
    auto other = std::make_unique<Problem>(*this);
    for (Slot place = 0; place < slot::count; ++place) {
        if (has(place))
            other->tensors[place] = tensors[place]->resized(lengths_of(place, *this, kept));
    }
    return other;
}

Extents Problem::traits() const {
    return {options.causal, key_size(), value_size()};
}

double Problem::multiplications() const {
    const int64_t repeats = divide_up(head_size(), general_columns);
    return static_cast<double>(key_heads_of_batch() * query_rows()) * static_cast<double>(keys()) *
           static_cast<double>(head_size() * (is_backward() ? 7 * repeats + 3 : repeats + 1));
}

/// A sample's integers are 0 or 1, which as key lengths would leave a kernel nothing to do.
void Problem::complete_sample(Queue& queue, Call& call) const {
    if (!has(slot::key_lengths)) return;
    const Tensor& tensor = *tensors[slot::key_lengths];
    std::vector<std::int32_t> lengths(tensor.element_space());
    for (int64_t sequence = 0; sequence < batch(); ++sequence)
        lengths[sequence * tensor.strides[0]] = static_cast<int>(keys() - keys() / (sequence + 3));
    const auto [memory, offset] = call.buffers[slot::key_lengths];
    queue.write(const_cast<void*>(memory), offset, std::as_bytes(std::span(lengths)));
}

}  // namespace tandem::attention
