#include "reference/tensor_functions.hpp"

#include "reference/axis.hpp"
#include "reference/estimate.hpp"
#include "reference/number_format.hpp"

namespace tandem::reference {
namespace {

/** An input's values at each row-major index of the result that it broadcasts to. */
class Broadcast {
public:
    Broadcast(const HostTensor& input, const Description& result) : input_(input) {
        Lengths lengths = input.lengths();
        lengths.insert(lengths.begin(),
                       std::max(result.lengths.size(), lengths.size()) - lengths.size(), 1);
        view_ = broadcast(lengths, result.lengths);
    }

    double operator[](std::size_t index) const { return input_.values[offset_of(view_, index)]; }

private:
    const HostTensor& input_;
    Description view_;
};

/** A function that OpenCL computes to within so many units in the last place. */
Estimate within(double units, double value) {
    return {value, 0, 2 * units};
}

Estimate evaluate(tandemUnaryOp_t operation, double x) {
    switch (operation) {
        case tandemUnaryAbs: return std::abs(x);
        case tandemUnaryNeg: return -x;
        case tandemUnarySign: return x == 0 || std::isnan(x) ? x : std::copysign(1, x);
        case tandemUnaryFloor: return std::floor(x);
        case tandemUnaryCeil: return std::ceil(x);
        case tandemUnaryRound: return std::nearbyint(x);
        case tandemUnaryReciprocal: return Estimate(1) / x;
        case tandemUnarySqrt: return square_root(x);
        case tandemUnaryExp: return within(3, std::exp(x));
        case tandemUnaryLog: return within(3, std::log(x));
        case tandemUnarySin: return within(4, std::sin(x));
        case tandemUnaryCos: return within(4, std::cos(x));
        case tandemUnaryErf: return within(16, std::erf(x));
    }
    return NAN;
}

Estimate evaluate(tandemBinaryOp_t operation, double a, double b) {
    switch (operation) {
        case tandemBinaryAdd: return Estimate(a) + b;
        case tandemBinarySub: return Estimate(a) - b;
        case tandemBinaryMul: return Estimate(a) * b;
        case tandemBinaryDiv: return Estimate(a) / b;
        case tandemBinaryPow: return within(16, std::pow(a, b));
        case tandemBinaryMin: return std::isunordered(a, b) ? NAN : std::min(a, b);
        case tandemBinaryMax: return std::isunordered(a, b) ? NAN : std::max(a, b);
        case tandemBinaryPRelu: return a < 0 ? Estimate(a) * b : a;
        case tandemBinaryEqual: return a == b ? 1 : 0;
        case tandemBinaryLess: return a < b ? 1 : 0;
        case tandemBinaryLessOrEqual: return a <= b ? 1 : 0;
    }
    return NAN;
}

/** Changes the lengths one axis at a time. `sample(axis, position, line)` gives an element, where
 * `line(p)` is the element at the position p of that axis before the change. */
template <class Sample>
Expected along_each_axis(const HostTensor& x, const Lengths& lengths, Sample sample) {
    const miopenDataType_t type = x.description.type;
    Expected result = exactly(x);
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
        const Lengths next = with_length(result.tensor.lengths(), axis, lengths[axis]);
        const Axis from(result.tensor.lengths(), axis);
        const Axis to(next, axis);
        result = tabulate(type, next, [&](std::size_t index) {
            const auto line = [&](std::int64_t position) {
                const std::size_t source = from.index_of(to.line_of(index), position);
                Estimate element = result.tensor.values[source];
                element.error = result.error[source] / Estimate::scale_for(type);
                return element;
            };
            return sample(axis, static_cast<std::int64_t>(to.position_of(index)), line);
        });
    }
    return result;
}

/** Brings a position back between `first` and `last`. */
std::int64_t folded(tandemPadMode_t mode, std::int64_t position, std::int64_t first,
                    std::int64_t last) {
    if (mode == tandemPadEdge || first == last) return std::clamp(position, first, last);
    while (position < first || position > last) {
        if (mode == tandemPadReflect) {
            position = 2 * (position < first ? first : last) - position;
        } else {
            position += (position < first ? 1 : -1) * (last - first + 1);
        }
    }
    return position;
}

/** A long double holds every tie exactly, since the one division is rounded correctly. */
long double source_position(const Resizing& resizing, std::size_t axis, long double position,
                            long double from, long double to) {
    const auto unscaled = [&](long double distance) {
        return resizing.scales.empty() ? distance * from / to : distance / resizing.scales[axis];
    };
    switch (resizing.coordinates) {
        case tandemResizeAsymmetric: return unscaled(position);
        case tandemResizeAlignCorners: return to == 1 ? 0 : position * (from - 1) / (to - 1);
        case tandemResizePytorchHalfPixel: return to == 1 ? 0 : unscaled(position + 0.5) - 0.5;
        default: return unscaled(position + 0.5) - 0.5;
    }
}

bool takes_next(tandemResizeMode_t mode, long double fraction) {
    switch (mode) {
        case tandemResizeNearestTiesDown: return fraction > 0.5;
        case tandemResizeNearestTiesUp: return fraction >= 0.5;
        case tandemResizeCeil: return fraction > 0;
        default: return false;
    }
}

}  // namespace

Expected cast(const HostTensor& x, const Description& result) {
    const Broadcast values(x, result);
    const bool truncates = unit_roundoff(result.type) == 0 && unit_roundoff(x.description.type) > 0;
    const double largest = largest_finite(result.type);
    return tabulate(result.type, result.lengths, [&](std::size_t index) {
        const double value = values[index];
        if (!truncates) return round_to(result.type, value);
        return std::isnan(value) ? 0 : std::clamp(std::trunc(value), -largest - 1, largest);
    });
}

Expected unary(tandemUnaryOp_t operation, const HostTensor& x, const Description& result) {
    const Broadcast values(x, result);
    return tabulate(result.type, result.lengths,
                    [&](std::size_t index) { return evaluate(operation, values[index]); });
}

Expected binary(tandemBinaryOp_t operation, const HostTensor& a, const HostTensor& b,
                const Description& result) {
    const Broadcast first(a, result);
    const Broadcast second(b, result);
    return tabulate(result.type, result.lengths, [&](std::size_t index) {
        return evaluate(operation, first[index], second[index]);
    });
}

Expected where(const HostTensor& condition, const HostTensor& a, const HostTensor& b,
               const Description& result) {
    const Broadcast holds(condition, result);
    const Broadcast first(a, result);
    const Broadcast second(b, result);
    return tabulate(result.type, result.lengths,
                    [&](std::size_t index) { return (holds[index] != 0 ? first : second)[index]; });
}

Lengths gathered_lengths(const Lengths& x, const Lengths& indices, std::size_t axis) {
    Lengths lengths = x;
    const auto next = lengths.erase(lengths.begin() + static_cast<std::ptrdiff_t>(axis));
    lengths.insert(next, indices.begin(), indices.end());
    return lengths;
}

Expected gather(const HostTensor& x, const HostTensor& indices, std::size_t axis) {
    const Axis from(x.lengths(), axis);
    const Axis to(with_length(x.lengths(), axis, std::ssize(indices.values)), axis);
    const auto length = static_cast<double>(from.length());
    const Lengths lengths = gathered_lengths(x.lengths(), indices.lengths(), axis);
    return tabulate(x.description.type, lengths, [&](std::size_t index) {
        const double position = indices.values[to.position_of(index)];
        if (position < -length || position >= length) return 0.0;
        const auto wrapped = static_cast<std::size_t>(position < 0 ? position + length : position);
        return x.values[from.index_of(to.line_of(index), wrapped)];
    });
}

Expected pad(const Padding& padding, const HostTensor& x, const Lengths& lengths) {
    return along_each_axis(x, lengths, [&](std::size_t axis, std::int64_t position, auto line) {
        // The positions of x that cropping leaves.
        const std::int64_t before = padding.before[axis];
        const std::int64_t first = std::max<std::int64_t>(-before, 0);
        const std::int64_t last = std::min(x.lengths()[axis], lengths[axis] - before) - 1;
        position -= before;
        if (position >= first && position <= last) return line(position);
        if (padding.mode == tandemPadConstant) return Estimate(padding.value);
        return line(folded(padding.mode, position, first, last));
    });
}

Expected resize(const Resizing& resizing, const HostTensor& x, const Lengths& lengths) {
    return along_each_axis(x, lengths, [&](std::size_t axis, std::int64_t position, auto line) {
        const long double from = x.lengths()[axis];
        const long double exact = std::clamp(
            source_position(resizing, axis, position, from, lengths[axis]), 0.0L, from - 1);
        const auto below = static_cast<std::int64_t>(exact);
        const long double fraction = exact - below;
        if (resizing.mode != tandemResizeLinear || fraction == 0)
            return line(below + (takes_next(resizing.mode, fraction) ? 1 : 0));
        const Estimate weight(static_cast<double>(fraction), 0, 8);
        return (1 - weight) * line(below) + weight * line(below + 1);
    });
}

}  // namespace tandem::reference
