#include "core/ops/matmul/problem.hpp"

namespace tandem::matmul {
namespace {

constexpr int rank = Problem::column_axis + 1;

bool is_integer(DataType type) {
    return type == miopenInt32 || type == miopenInt8;
}

void require_types(DataType a, DataType b, DataType c) {
    require(a == b, "a is {}, but b is {}", name_of(a), name_of(b));
    if (!is_real(a) && a != miopenInt8)
        fail(miopenStatusNotImplemented, "there is no {} matmul", name_of(a));
    require(a == miopenDouble ? c == a : widens_to_float(c) || (a == miopenInt8 && is_integer(c)),
            "a and b are {}, so c cannot be {}", name_of(a), name_of(c));
}

/// Adds axes of length 1 in front, as NumPy does.
Tensor raised(const Tensor& tensor, int target) {
    if (tensor.rank() >= target) return tensor;
    Tensor result{tensor.type, Extents::filled(target, 1), Extents::filled(target, 0)};
    std::ranges::copy_backward(tensor.lengths, result.lengths.end());
    std::ranges::copy_backward(tensor.strides, result.strides.end());
    return result;
}

void require_lengths(const Tensor& a, const Tensor& b, const Tensor& c) {
    require(std::min({a.rank(), b.rank(), c.rank()}) >= 2,
            "a ({}), b ({}) and c ({}) must each have at least two axes", a.lengths, b.lengths,
            c.lengths);
    const auto from_end = [](const Tensor& tensor, int back) {
        return back <= tensor.rank() ? tensor.lengths[tensor.rank() - back] : 1;
    };
    require(from_end(a, 1) == from_end(b, 2), "a ({}) has {} columns, but b ({}) has {} rows",
            a.lengths, from_end(a, 1), b.lengths, from_end(b, 2));
    require(from_end(c, 2) == from_end(a, 2) && from_end(c, 1) == from_end(b, 1),
            "c has the lengths {}, but a ({}) and b ({}) give matrices of {}x{}", c.lengths,
            a.lengths, b.lengths, from_end(a, 2), from_end(b, 1));
    for (const Tensor* operand : {&a, &b}) {
        for (int back = 3; back <= operand->rank(); ++back) {
            const int64_t length = from_end(*operand, back);
            require(back <= c.rank() && (length == 1 || length == from_end(c, back)),
                    "the batch of {} ({}) does not broadcast to that of c ({})",
                    operand == &a ? "a" : "b", operand->lengths, c.lengths);
        }
    }
}

/// The tensors of a problem, of which the first is c and the second b.
using Tensors = std::span<Tensor* const>;

/// Folds one axis into the next, if every tensor walks them as one. B has no rows, so it must
/// broadcast along an axis that joins those.
bool merge(Tensors tensors, int axis) {
    const Extents lengths = tensors[0]->lengths;
    const int next = axis + 1;
    const auto lacks_next = [&](const Tensor* tensor) {
        return next == lengths.size() - 2 && tensor == tensors[1];
    };
    const auto walks_as_one = [&](const Tensor* tensor) {
        if (lacks_next(tensor)) return tensor->lengths[axis] == 1;
        return lengths[axis] == 1 || lengths[next] == 1 ||
               (tensor->strides[axis] == tensor->strides[next] * lengths[next] &&
                (tensor->lengths[axis] == 1) == (tensor->lengths[next] == 1));
    };
    if (!std::ranges::all_of(tensors, walks_as_one) ||
        lengths[axis] * lengths[next] > kernel::max_narrow_index / 2)
        return false;
    for (Tensor* tensor : tensors) {
        Tensor merged{tensor->type};
        if (tensor->lengths[next] == 1) tensor->strides[next] = tensor->strides[axis];
        tensor->lengths[next] *= tensor->lengths[axis];
        for (int other = 0; other < tensor->rank(); ++other) {
            if (other == axis) continue;
            merged.lengths.push_back(tensor->lengths[other]);
            merged.strides.push_back(tensor->strides[other]);
        }
        *tensor = merged;
    }
    return true;
}

}  // namespace

Problem::Problem(const Tensor& of_a, const Tensor& of_b, const Tensor& of_c,
                 const gemm::Epilogue& fused)
    : a(of_a), b(of_b), c(of_c), epilogue(fused) {
    require_types(a.type, b.type, c.type);
    require_lengths(a, b, c);
    std::array<Tensor*, 5> all{&c, &b, &a};
    std::size_t count = 3;
    if (epilogue.residual) all[count++] = &*epilogue.residual;
    if (epilogue.bias) all[count++] = &*epilogue.bias;
    const Tensors tensors(all.data(), count);
    for (Tensor* tensor : tensors) {
        if (tensor->vector_length > 1)
            fail(miopenStatusNotImplemented, "matmul takes no vectorised tensor");
        *tensor = raised(*tensor, c.rank());
    }
    epilogue.require_fit(c);

    for (int axis = c.rank() - 3; axis >= 0; --axis) merge(tensors, axis);
    if (c.rank() > rank)
        fail(miopenStatusNotImplemented,
             "the batch of c ({}) has more than three axes that do not merge", of_c.lengths);
    for (Tensor* tensor : tensors) *tensor = raised(*tensor, rank);
    if (std::max({m(), n(), k(), c.element_count() / m() / n()}) > kernel::max_narrow_index / 2)
        fail(miopenStatusNotImplemented,
             "M, N, K and the batch of a ({}) and b ({}) must each be less than 2^30", of_a.lengths,
             of_b.lengths);
    if (a.type == miopenInt8 && k() >= 1 << 17)
        fail(miopenStatusNotImplemented,
             "K is {}, but from 2^17 on a sum of int8 products can overflow int32", k());
}

void Problem::describe(Key& key) const {
    key.operation("matmul");
    key.field("a", a);
    key.field("b", b);
    key.field("c", c);
    key.field("tf32", allows_tf32 ? 1 : 0);
    key.field("integers", has_integer_epilogue ? 1 : 0);
    key.field("packed", has_packed_weights ? 1 : 0);
    epilogue.describe(key);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list{{slot::a, "a", a, Access::read}, {slot::b, "b", b, Access::read}};
    epilogue.list(list, "c", c);
    return list;
}

/// The sizes are c's lengths, and then K.
std::vector<Problem::Size> Problem::sizes() const {
    // K stays long enough for three of a CPU's chunks, and for a GPU's pipeline to wrap.
    constexpr int64_t ample_k = 600;
    constexpr int64_t ample_side = 32;
    return {{c.lengths[0]},    {c.lengths[1]},    {c.lengths[2]},
            {m(), ample_side}, {n(), ample_side}, {k(), ample_k}};
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    const auto matrices = [&](int rows, int columns) {
        return Extents{lengths[0], lengths[1], lengths[2], lengths[rows], lengths[columns]};
    };
    auto other = std::make_unique<Problem>(*this);
    other->a = a.resized(matrices(row_axis, rank));
    other->b = b.resized(matrices(rank, column_axis));
    other->c = c.resized(matrices(row_axis, column_axis));
    other->epilogue.resize(other->c.lengths);
    return other;
}

double Problem::multiplications() const {
    return static_cast<double>(c.element_count()) * static_cast<double>(k());
}

bool Problem::has_only_integers() const {
    const auto is_whole = [](const auto& tensor) { return !tensor || is_integer(tensor->type); };
    return is_integer(c.type) && is_whole(epilogue.residual) && is_whole(epilogue.bias) &&
           (epilogue.activation == miopenActivationPASTHRU ||
            epilogue.activation == miopenActivationRELU);
}

}  // namespace tandem::matmul
