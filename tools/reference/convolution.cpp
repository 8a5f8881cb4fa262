/** @file
 * The geometry of a convolution is one table: which position of the image each tap of the filter
 * reads for each position of the result. Read forwards it gives the convolution and the weight
 * gradient, and inverted it gives the data gradient, so the loops know nothing of rank, stride,
 * padding or dilation. A transposed convolution exchanges the roles of x and y. */
#include "reference/convolution.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "reference/dot_products.hpp"
#include "reference/number_format.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

/** What a tap meets other than an element: the padding, or in a data gradient a gap of the stride.
 */
constexpr std::int64_t padding = -1;
constexpr std::int64_t gap = -2;

/** table[tap][position of the result] is a position of the source, `padding` or `gap`. */
using TapTable = std::vector<std::vector<std::int64_t>>;

/** A tensor's lengths, with the spatial axes as one and the channels counted in one group. */
struct Shape {
    Shape(const Lengths& lengths, std::size_t groups)
        : images(lengths[0]),
          channels(lengths[1] / groups),
          positions(product({lengths.begin() + 2, lengths.end()})) {}

    std::size_t images;
    std::size_t channels;
    std::size_t positions;
};

std::int64_t source_position(const Convolution& convolution, const Lengths& image,
                             const Lengths& filter, const Lengths& result, std::int64_t tap,
                             std::int64_t position) {
    std::int64_t source = 0;
    std::int64_t step = 1;
    for (std::size_t axis = image.size(); axis-- > 2;) {
        const std::int64_t coordinate = position % result[axis] * convolution.strides[axis - 2] -
                                        convolution.pads[axis - 2] +
                                        tap % filter[axis] * convolution.dilations[axis - 2];
        if (coordinate < 0 || coordinate >= image[axis]) return padding;
        source += coordinate * step;
        step *= image[axis];
        position /= result[axis];
        tap /= filter[axis];
    }
    return source;
}

TapTable tap_table(const Convolution& convolution, const Lengths& image, const Lengths& filter,
                   const Lengths& result) {
    TapTable table(Shape(filter, 1).positions);
    for (std::int64_t tap = 0; auto& sources : table) {
        sources.resize(Shape(result, 1).positions);
        for_each_index(sources.size(), [&](std::size_t position) {
            sources[position] = source_position(convolution, image, filter, result, tap,
                                                static_cast<std::int64_t>(position));
        });
        ++tap;
    }
    return table;
}

/** Whether a window would lay this tap on this position, if the result had no edges. */
bool is_on_stride(const Convolution& convolution, const Lengths& image, const Lengths& filter,
                  std::int64_t tap, std::int64_t position) {
    for (std::size_t axis = image.size(); axis-- > 2;
         position /= image[axis], tap /= filter[axis]) {
        const std::int64_t start = position % image[axis] + convolution.pads[axis - 2] -
                                   tap % filter[axis] * convolution.dilations[axis - 2];
        if (start % convolution.strides[axis - 2] != 0) return false;
    }
    return true;
}

/** Through one tap, no two positions read the same source. */
TapTable inverted_table(const Convolution& convolution, const Lengths& image, const Lengths& filter,
                        const Lengths& result) {
    TapTable table = tap_table(convolution, image, filter, result);
    for (std::int64_t tap = 0; auto& sources : table) {
        std::vector<std::int64_t> inverse(Shape(image, 1).positions);
        for_each_index(inverse.size(), [&](std::size_t position) {
            const bool is_met =
                is_on_stride(convolution, image, filter, tap, static_cast<std::int64_t>(position));
            inverse[position] = is_met ? padding : gap;
        });
        for (std::int64_t position = 0; const std::int64_t source : sources) {
            if (source >= 0) inverse[source] = position;
            ++position;
        }
        sources = std::move(inverse);
        ++tap;
    }
    return table;
}

/** Exchanges the input and output channels of each group's filters. */
std::vector<double> transposed_filters(const HostTensor& w, std::size_t groups) {
    const auto group_count = static_cast<std::int64_t>(groups);
    const auto taps = static_cast<std::int64_t>(Shape(w.lengths(), 1).positions);
    Description view =
        packed(miopenDouble, {group_count, w.lengths()[0] / group_count, w.lengths()[1], taps});
    std::swap(view.lengths[1], view.lengths[2]);
    std::swap(view.strides[1], view.strides[2]);
    std::vector<double> filters(w.values.size());
    for_each_element(view, [&](std::size_t to, std::size_t from) { filters[to] = w.values[from]; });
    return filters;
}

DotProductBound bound_for(const Convolution& convolution, std::size_t terms,
                          const Description& result) {
    const bool may_use_matrix_cores = size_of(result.type) == 2 || convolution.operand_roundoff > 0;
    DotProductBound bound(terms, arithmetic_roundoff(result.type), convolution.operand_roundoff,
                          may_use_matrix_cores ? matrix_core_drift : plain_drift);
    bound.per_norm = std::max(bound.per_norm, convolution.drift);
    return bound;
}

/** A sum that is formed term by term. The panels hold zeros where a tap meets no element, so they
 * cannot serve weights that are not finite. */
struct SparseSum {
    void add(const Convolution& convolution, double weight, const double* plane,
             std::int64_t source) {
        if (source == gap || (source == padding && !convolution.multiplies_padding)) return;
        const double value = source == padding ? 0 : plane[source];
        sum += weight * value;
        weight_squares += weight * weight;
        value_squares += value * value;
    }

    void store(Expected& result, std::size_t index, const DotProductBound& bound) const {
        result.tensor.values[index] = sum;
        result.error[index] = bound(sum, weight_squares, value_squares);
    }

    double sum = 0;
    double weight_squares = 0;
    double value_squares = 0;
};

/** Gathers, for up to `lane_count` positions from `first`, what each channel and tap reads. */
std::vector<Lanes> gather_patches(const double* image, const Shape& shape, const TapTable& table,
                                  std::size_t first, std::size_t lanes) {
    std::vector<Lanes> panel(shape.channels * table.size());
    for (std::size_t term = 0; term < panel.size(); ++term) {
        const double* channel = image + term / table.size() * shape.positions;
        const std::int64_t* sources = &table[term % table.size()][first];
        for (std::size_t lane = 0; lane < lanes; ++lane) {
            if (sources[lane] >= 0) panel[term][lane] = channel[sources[lane]];
        }
    }
    return panel;
}

/** result[n][k][p] = the sum over c and t of filters[k][c][t] * source[n][c][table[t][p]]. */
Expected apply_filters(const Convolution& convolution, const HostTensor& source,
                       std::span<const double> filters, const TapTable& table,
                       const Description& description) {
    const std::size_t groups = convolution.groups;
    const Shape in(source.lengths(), groups);
    const Shape out(description.lengths, groups);
    const std::size_t terms = in.channels * table.size();
    const DotProductBound bound = bound_for(convolution, terms, description);
    std::vector<double> filter_squares(groups * out.channels);
    for_each_index(filter_squares.size(), [&](std::size_t filter) {
        filter_squares[filter] = sum_of_squares(filters.subspan(filter * terms, terms));
    });

    Expected result = exactly(filled(description, 0));
    const std::size_t tiles = (out.positions + lane_count - 1) / lane_count;
    for_each_task(out.images * groups * tiles, [&](std::size_t task) {
        const std::size_t slice = task / tiles;  // One group of one image.
        const std::size_t first = task % tiles * lane_count;
        const std::size_t lanes = std::min(lane_count, out.positions - first);
        const auto panel = gather_patches(&source.values[slice * in.channels * in.positions], in,
                                          table, first, lanes);
        Lanes squares{};
        accumulate_squares(squares, panel);
        const std::size_t first_filter = slice % groups * out.channels;
        std::vector<Lanes> sums(out.channels);
        accumulate(sums, &filters[first_filter * terms], terms, panel);
        for (std::size_t channel = 0; channel < out.channels; ++channel) {
            const std::size_t start = (slice * out.channels + channel) * out.positions + first;
            for (std::size_t lane = 0; lane < lanes; ++lane) {
                result.tensor.values[start + lane] = sums[channel][lane];
                result.error[start + lane] = bound(sums[channel][lane], squares[lane],
                                                   filter_squares[first_filter + channel]);
            }
        }
    });
    for_each_task(out.images * groups * out.channels, [&](std::size_t plane) {
        const std::size_t filter = plane % filter_squares.size();
        if (std::isfinite(filter_squares[filter])) return;
        const double* image = &source.values[plane / out.channels * in.channels * in.positions];
        for (std::size_t position = 0; position < out.positions; ++position) {
            SparseSum sum;
            for (std::size_t term = 0; term < terms; ++term) {
                sum.add(convolution, filters[filter * terms + term],
                        image + term / table.size() * in.positions,
                        table[term % table.size()][position]);
            }
            sum.store(result, plane * out.positions + position, bound);
        }
    });
    return result;
}

Expected correlate(const Convolution& convolution, const HostTensor& image, const HostTensor& w,
                   const Description& result) {
    const TapTable table = tap_table(convolution, image.lengths(), w.lengths(), result.lengths);
    return apply_filters(convolution, image, w.values, table, result);
}

Expected scatter(const Convolution& convolution, const HostTensor& result, const HostTensor& w,
                 const Description& image) {
    const TapTable table =
        inverted_table(convolution, image.lengths, w.lengths(), result.lengths());
    return apply_filters(convolution, result, transposed_filters(w, convolution.groups), table,
                         image);
}

/** Fills `panel` with what up to `lane_count` weights of a filter, from `first`, read at the
 * positions from `position`. */
void gather_taps(std::span<Lanes> panel, const double* image, const Shape& shape,
                 const TapTable& table, std::size_t first, std::size_t position) {
    const std::size_t lanes = std::min(lane_count, shape.channels * table.size() - first);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
        const double* channel = image + (first + lane) / table.size() * shape.positions;
        const std::int64_t* sources = &table[(first + lane) % table.size()][position];
        for (std::size_t term = 0; term < panel.size(); ++term) {
            panel[term][lane] = sources[term] < 0 ? 0 : channel[sources[term]];
        }
    }
}

/** For each channel, `sum_of(its values in one image)` added up over the images. */
template <class Sum>
std::vector<double> channel_sums(const HostTensor& tensor, Sum sum_of) {
    const Shape shape(tensor.lengths(), 1);
    std::vector<double> sums(shape.channels);
    for_each_task(shape.channels, [&](std::size_t channel) {
        for (std::size_t image = 0; image < shape.images; ++image) {
            const std::size_t start = (image * shape.channels + channel) * shape.positions;
            sums[channel] += sum_of(std::span(tensor.values).subspan(start, shape.positions));
        }
    });
    return sums;
}

/** dw[k][c][t] = the sum over n and p of result[n][k][p] * image[n][c][table[t][p]]. */
Expected weight_gradient(const Convolution& convolution, const HostTensor& image,
                         const HostTensor& result, const Description& description) {
    constexpr std::size_t chunk = 256;  // Keeps a panel in the first-level cache.
    const TapTable table =
        tap_table(convolution, image.lengths(), description.lengths, result.lengths());
    const std::size_t groups = convolution.groups;
    const Shape in(image.lengths(), groups);
    const Shape out(result.lengths(), groups);
    const DotProductBound bound = bound_for(convolution, out.images * out.positions, description);
    const std::vector<double> result_squares = channel_sums(result, sum_of_squares);

    Expected dw = exactly(filled(description, 0));
    const std::size_t weights = in.channels * table.size();
    const std::size_t tiles = (weights + lane_count - 1) / lane_count;
    for_each_task(groups * tiles, [&](std::size_t task) {
        const std::size_t group = task / tiles;
        const std::size_t first = task % tiles * lane_count;
        std::vector<Lanes> sums(out.channels);
        std::vector<Lanes> panel;
        Lanes squares{};
        for (std::size_t slice = group; slice < out.images * groups; slice += groups) {
            for (std::size_t position = 0; position < out.positions; position += chunk) {
                panel.resize(std::min(chunk, out.positions - position));
                gather_taps(panel, &image.values[slice * in.channels * in.positions], in, table,
                            first, position);
                accumulate_squares(squares, panel);
                accumulate(sums, &result.values[slice * out.channels * out.positions + position],
                           out.positions, panel);
            }
        }
        for (std::size_t filter = group * out.channels; const Lanes& sum : sums) {
            for (std::size_t lane = 0; lane < std::min(lane_count, weights - first); ++lane) {
                const std::size_t index = filter * weights + first + lane;
                dw.tensor.values[index] = sum[lane];
                dw.error[index] = bound(sum[lane], squares[lane], result_squares[filter]);
            }
            ++filter;
        }
    });
    for_each_task(dw.error.size(), [&](std::size_t index) {
        const std::size_t filter = index / weights;
        if (std::isfinite(result_squares[filter])) return;
        const std::size_t channel =
            filter / out.channels * in.channels + index % weights / table.size();
        SparseSum sum;
        for (std::size_t n = 0; n < out.images; ++n) {
            const double* gradients =
                &result.values[(n * groups * out.channels + filter) * out.positions];
            const double* plane =
                &image.values[(n * groups * in.channels + channel) * in.positions];
            for (const std::int64_t source : table[index % table.size()])
                sum.add(convolution, *gradients++, plane, source);
        }
        sum.store(dw, index, bound);
    });
    return dw;
}

}  // namespace

Lengths output_lengths(const Convolution& convolution, const Lengths& x, const Lengths& w) {
    Lengths y{x[0], convolution.transposed ? w[1] * convolution.groups : w[0]};
    for (std::size_t axis = 0; axis + 2 < x.size(); ++axis) {
        const std::int64_t stride = convolution.strides[axis];
        const std::int64_t lost =
            convolution.dilations[axis] * (w[axis + 2] - 1) - 2 * convolution.pads[axis];
        const std::int64_t extra =
            convolution.output_pads.empty() ? 0 : convolution.output_pads[axis];
        const std::int64_t last = convolution.transposed ? (x[axis + 2] - 1) * stride + lost + extra
                                                         : (x[axis + 2] - 1 - lost) / stride;
        y.push_back(std::max<std::int64_t>(last + 1, 1));
    }
    return y;
}

Expected convolution_forward(const Convolution& convolution, const HostTensor& x,
                             const HostTensor& w, const Description& y) {
    return convolution.transposed ? scatter(convolution, x, w, y) : correlate(convolution, x, w, y);
}

Expected convolution_backward_data(const Convolution& convolution, const HostTensor& dy,
                                   const HostTensor& w, const Description& dx) {
    return convolution.transposed ? correlate(convolution, dy, w, dx)
                                  : scatter(convolution, dy, w, dx);
}

Expected convolution_backward_weights(const Convolution& convolution, const HostTensor& dy,
                                      const HostTensor& x, const Description& dw) {
    return convolution.transposed ? weight_gradient(convolution, dy, x, dw)
                                  : weight_gradient(convolution, x, dy, dw);
}

Expected convolution_backward_bias(const HostTensor& dy, const Description& db) {
    const auto sum = [](std::span<const double> values) {
        return std::accumulate(values.begin(), values.end(), 0.0);
    };
    Expected result{{db, channel_sums(dy, sum)}, channel_sums(dy, sum_of_squares)};
    // Each sum is a dot product with ones.
    const std::size_t terms = dy.values.size() / result.error.size();
    const DotProductBound bound(terms, arithmetic_roundoff(db.type), 0, plain_drift);
    for (double& error : result.error) error = bound(0, error, static_cast<double>(terms));
    return result;
}

}  // namespace tandem::reference
