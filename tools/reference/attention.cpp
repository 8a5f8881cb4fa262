#include "reference/attention.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "reference/dropout.hpp"
#include "reference/number_format.hpp"
#include "reference/rows.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

using Row = std::span<const double>;

struct Bounded {
    double value;
    double error;
};

Row row_of(const HostTensor& tensor, std::size_t number) {
    const auto size = static_cast<std::size_t>(tensor.lengths().back());
    return Row(tensor.values).subspan(number * size, size);
}

Bounded dot(Row first, Row second, double roundoff) {
    double sum = 0;
    double magnitude = 0;
    for (std::size_t index = 0; index < first.size(); ++index) {
        sum += first[index] * second[index];
        magnitude += std::abs(first[index] * second[index]);
    }
    return {sum, roundoff * (summing_roundoffs(first.size()) + 4) * magnitude};
}

/** Equal terms all round the same way, so a chain of additions can also drift. */
double chain_roundoffs(std::size_t terms) {
    return summing_roundoffs(terms) + static_cast<double>(terms) / 4 + 8;
}

/** A sum of rows, each times a weight that a kernel rounds to the type. */
class WeightedSum {
public:
    explicit WeightedSum(const Description& result)
        : type_(result.type),
          underflow_(std::max(smallest_step(type_) / 2, 0x1p-124)),
          columns_(result.lengths.back()) {}

    void add(Bounded weight, Row row) {
        for (std::size_t index = 0; index < row.size(); ++index) {
            Column& column = columns_[index];
            const double term = weight.value * row[index];
            column.sum += term;
            column.magnitude += std::abs(term);
            column.squares += term * term;
            column.error += (weight.error + underflow_) * std::abs(row[index]);
        }
        ++terms_;
    }

    /** Sets a row of the result to the sum times a factor. */
    void store(Expected& result, std::size_t row, Bounded factor) const {
        const double of_chain = arithmetic_roundoff(type_) * chain_roundoffs(terms_);
        const double of_weight = unit_roundoff(type_);
        for (std::size_t index = row * columns_.size(); const Column& column : columns_) {
            // Equal weights round alike, and the roundings of the others have no common sign.
            const double rounded =
                std::min(column.magnitude, std::abs(column.sum) + 4 * std::sqrt(column.squares));
            const double error = column.error + of_chain * column.magnitude + of_weight * rounded;
            result.tensor.values[index] = factor.value * column.sum;
            result.error[index++] =
                std::abs(factor.value) * error + factor.error * (std::abs(column.sum) + error);
        }
    }

private:
    struct Column {
        double sum = 0;
        double magnitude = 0;
        double squares = 0;
        double error = 0;
    };

    miopenDataType_t type_;
    double underflow_;
    std::vector<Column> columns_;
    std::size_t terms_ = 0;
};

/** One row of q, with the keys that it sees. */
class Query {
public:
    Query(const Attention& attention, const AttentionInputs& inputs, std::size_t row)
        : attention_(attention), keys_(inputs.k.lengths()[2]), row_(row) {
        const std::int64_t heads = inputs.q.lengths()[1];
        const std::int64_t queries = inputs.q.lengths()[2];
        const auto number = static_cast<std::int64_t>(row);
        const std::int64_t sequence = number / queries / heads;
        first_key_ = number / queries / (heads / inputs.k.lengths()[1]) * keys_;

        std::int64_t length = keys_;
        if (!attention.key_lengths.empty())
            length = std::clamp<std::int64_t>(attention.key_lengths[sequence], 0, keys_);
        std::int64_t seen = length;
        if (attention.causal == tandemCausalTopLeft) seen = std::min(length, number % queries + 1);
        if (attention.causal == tandemCausalBottomRight) seen -= queries - 1 - number % queries;

        const double roundoff = arithmetic_roundoff(inputs.q.description.type);
        for (std::int64_t key = 0; key < seen; ++key) {
            const Bounded product =
                dot(row_of(inputs.q, row), row_of(inputs.k, key_row(key)), roundoff);
            const double bias =
                bias_at({sequence, number / queries % heads, number % queries, key});
            const double score = attention.scale * product.value + bias;
            scores_.push_back(
                {score, std::abs(attention.scale) * product.error + roundoff * std::abs(score)});
        }
    }

    const std::vector<Bounded>& scores() const { return scores_; }

    /** The number of a key's row in k and in v. */
    std::size_t key_row(std::size_t key) const { return first_key_ + key; }

    /** 1 if dropout keeps a key's weight, and otherwise 0. */
    double kept(std::size_t key) const {
        if (attention_.dropout == 0) return 1;
        const std::size_t draws_in_row = (keys_ + 3) / 4 * 4;
        return is_kept(row_ * draws_in_row + key, attention_.dropout, attention_.seed,
                       attention_.offset)
                   ? 1
                   : 0;
    }

private:
    double bias_at(const std::array<std::int64_t, 4>& place) const {
        if (!attention_.bias) return 0;
        std::int64_t index = 0;
        for (std::size_t axis = 0; axis < place.size(); ++axis) {
            const std::int64_t length = attention_.bias->lengths()[axis];
            index = index * length + place[axis] % length;
        }
        return attention_.bias->values[index];
    }

    const Attention& attention_;
    std::int64_t keys_;
    std::size_t row_;
    std::size_t first_key_;
    std::vector<Bounded> scores_;
};

/** e^(score - shift). The error of a score counts as a share of its weight. */
Bounded weight_of(Bounded score, Bounded shift, double roundoff) {
    if (score.value == -HUGE_VAL) return {0, 0};
    const double exponent = score.value - shift.value;
    const double weight = std::exp(exponent);
    const double slack = score.error + shift.error + roundoff * (8 + 4 * std::abs(exponent));
    return {weight, std::exp(exponent + slack) - weight};
}

double keep_scale(const Attention& attention) {
    return attention.dropout < 1 ? 1 / (1.0 - attention.dropout) : 0;
}

void raise_peak(Expected& peaks, std::size_t row, Bounded term, double factor) {
    double& peak = peaks.tensor.values[row];
    peak = std::max(peak, std::abs(factor * term.value));
    peaks.error[row] = std::max(peaks.error[row], std::abs(factor) * term.error);
}

Expected zeros(miopenDataType_t type, const Lengths& lengths) {
    return exactly(filled(packed(type, lengths), 0));
}

}  // namespace

Attended attention_forward(const Attention& attention, const AttentionInputs& inputs) {
    const miopenDataType_t type = inputs.q.description.type;
    const double roundoff = arithmetic_roundoff(type);
    const Lengths& lengths = inputs.q.lengths();
    Attended result{
        zeros(type, {lengths[0], lengths[1], lengths[2], inputs.v.lengths()[3]}),
        zeros(type == miopenDouble ? type : miopenFloat, {lengths[0], lengths[1], lengths[2]})};
    for_each_task(result.lse.error.size(), [&](std::size_t row) {
        const Query query(attention, inputs, row);
        double largest = -HUGE_VAL;
        for (const Bounded& score : query.scores()) largest = std::max(largest, score.value);

        WeightedSum sum(result.o.tensor.description);
        Bounded total{0, 0};
        for (std::size_t key = 0; key < query.scores().size(); ++key) {
            const auto [weight, error] = weight_of(query.scores()[key], {largest, 0}, roundoff);
            total = {total.value + weight, total.error + error};
            const double kept = query.kept(key);
            sum.add({kept * weight, kept * error}, row_of(inputs.v, query.key_row(key)));
        }
        const double lse = result.lse.tensor.values[row] = largest + std::log(total.value);
        if (total.value == 0) return;
        const double share =
            total.error / total.value + roundoff * chain_roundoffs(query.scores().size());
        const double factor = keep_scale(attention) / total.value;
        sum.store(result.o, row, {factor, factor * share});
        result.lse.error[row] = share + 4 * roundoff * (std::abs(largest) + std::abs(lse));
    });
    return result;
}

AttentionGradients attention_backward(const Attention& attention, const AttentionInputs& inputs,
                                      const HostTensor& o, const HostTensor& lse,
                                      const HostTensor& d_o) {
    const miopenDataType_t type = inputs.q.description.type;
    const double roundoff = arithmetic_roundoff(type);
    AttentionGradients result{zeros(type, inputs.q.lengths()), zeros(type, inputs.k.lengths()),
                              zeros(type, inputs.v.lengths()),
                              zeros(lse.description.type, lse.lengths())};
    const std::size_t key_heads = inputs.k.lengths()[0] * inputs.k.lengths()[1];
    const std::size_t keys = inputs.k.lengths()[2];
    const std::size_t rows = lse.values.size() / key_heads;
    for_each_task(key_heads, [&](std::size_t head) {
        std::vector dk(keys, WeightedSum(inputs.k.description));
        std::vector dv(keys, WeightedSum(inputs.v.description));
        for (std::size_t row = head * rows; row < (head + 1) * rows; ++row) {
            const Query query(attention, inputs, row);
            const Bounded shift{lse.values[row], 4 * roundoff * std::abs(lse.values[row])};
            const Bounded delta = dot(row_of(d_o, row), row_of(o, row), roundoff);
            WeightedSum dq(inputs.q.description);
            for (std::size_t key = 0; key < query.scores().size(); ++key) {
                const auto [weight, error] = weight_of(query.scores()[key], shift, roundoff);
                const double kept = query.kept(key);
                const double factor = kept * keep_scale(attention);
                const Bounded product =
                    dot(row_of(d_o, row), row_of(inputs.v, query.key_row(key)), roundoff);
                const double excess = factor * product.value - delta.value;
                const Bounded of_score{
                    weight * excess, error * std::abs(excess) +
                                         (weight + error) * (factor * product.error + delta.error)};
                raise_peak(result.peaks, row, of_score, attention.scale);
                dq.add(of_score, row_of(inputs.k, query.key_row(key)));
                dk[key].add(of_score, row_of(inputs.q, row));
                dv[key].add({kept * weight, kept * error}, row_of(d_o, row));
            }
            dq.store(result.dq, row, {attention.scale, 0});
        }
        for (std::size_t key = 0; key < keys; ++key) {
            dk[key].store(result.dk, head * keys + key, {attention.scale, 0});
            dv[key].store(result.dv, head * keys + key, {keep_scale(attention), 0});
        }
    });
    return result;
}

}  // namespace tandem::reference
