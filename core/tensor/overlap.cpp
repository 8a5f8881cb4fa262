// A byte's offset in a tensor is a sum of strides, each taken a bounded number of times. So a
// collision is a solution of one linear equation in bounded integers, which a depth-first search
// finds. From the largest stride down, nested layouts leave it a choice of one or two at each axis.
#include "core/tensor/tensor.hpp"

#include <numeric>
#include <span>

namespace tandem {
namespace {

/// Any multiple of `stride` from 0 to `most` times.
struct Term {
    int64_t stride;
    int64_t most;
};

/// The offsets of a tensor's bytes, or sums of such offsets. It allocates nothing, for warm calls.
class Offsets {
public:
    void add(const Tensor& tensor) {
        const int64_t element_bytes = size_of(tensor.type);
        add({1, element_bytes * tensor.vector_length - 1});
        for (int axis = 0; axis < tensor.rank(); ++axis) {
            add({tensor.strides[axis] * element_bytes, steps_along(tensor, axis)});
        }
    }

    bool includes(int64_t offset) {
        std::ranges::sort(terms(), {}, &Term::stride);
        merge_terms();
        return search(terms(), offset);
    }

    static int64_t steps_along(const Tensor& tensor, int axis) {
        return tensor.lengths[axis] / (axis == 1 ? tensor.vector_length : 1) - 1;
    }

private:
    void add(Term term) {
        if (term.stride > 0 && term.most > 0) terms_[count_++] = term;
    }

    std::span<Term> terms() { return std::span(terms_).first(count_); }

    /// Two terms whose sums leave out no multiple of the smaller stride are one term.
    void merge_terms() {
        std::size_t kept = 0;
        for (const Term term : terms()) {
            Term* inner = kept > 0 ? &terms_[kept - 1] : nullptr;
            if (inner != nullptr && term.stride % inner->stride == 0 &&
                term.stride / inner->stride <= inner->most + 1) {
                inner->most += term.stride / inner->stride * term.most;
            } else {
                terms_[kept++] = term;
            }
        }
        count_ = kept;
    }

    static bool search(std::span<const Term> terms, int64_t offset) {
        if (terms.empty()) return offset == 0;
        const auto [stride, most] = terms.back();
        const std::span<const Term> inner = terms.first(terms.size() - 1);
        int64_t inner_reach = 0;
        int64_t divisor = stride;
        for (const Term& term : inner) {
            inner_reach += term.stride * term.most;
            divisor = std::gcd(divisor, term.stride);
        }
        if (offset < 0 || offset % divisor != 0) return false;
        const int64_t least = divide_up(std::max<int64_t>(offset - inner_reach, 0), stride);
        for (int64_t times = std::min(most, offset / stride); times >= least; --times) {
            if (search(inner, offset - times * stride)) return true;
        }
        return false;
    }

    std::array<Term, 2 * (Extents::capacity + 1)> terms_;
    std::size_t count_ = 0;
};

}  // namespace

// Counted from its last byte, the second tensor's offsets are added and not subtracted.
bool overlap(const Tensor& first, const Tensor& second, int64_t distance) {
    Offsets sums;
    sums.add(first);
    sums.add(second);
    return sums.includes(distance + second.bytes() - 1);
}

// Two elements that collide first differ along some axis, so the first slice across that axis
// overlaps the rest.
bool overlaps_itself(const Tensor& tensor) {
    Tensor slice = tensor;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
        if (Offsets::steps_along(tensor, axis) == 0) continue;
        Tensor rest = slice;
        slice.lengths[axis] = axis == 1 ? tensor.vector_length : 1;
        rest.lengths[axis] -= slice.lengths[axis];
        if (overlap(slice, rest, tensor.strides[axis] * size_of(tensor.type))) return true;
    }
    return false;
}

}  // namespace tandem
