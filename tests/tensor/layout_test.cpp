// The layouts inferred for a convolution's tensors, for each row of data/layout-cases.tsv.
#include "core/tensor/layout.hpp"

#include <fstream>
#include <map>
#include <sstream>

#include "core/ops/convolution/descriptor.hpp"
#include "tests/harness/on_device.hpp"

namespace tandem::test {
namespace {

/// By the names of the columns.
using Row = std::map<std::string, std::string>;

std::vector<std::string> split(const std::string& text, char separator) {
    std::istringstream stream(text);
    std::vector<std::string> parts;
    for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
    return parts;
}

std::vector<Row> read_rows() {
    std::ifstream file(data_path("layout-cases.tsv"));
    std::vector<std::string> columns;
    std::vector<Row> rows;
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with('#')) continue;
        const std::vector<std::string> cells = split(line, '\t');
        if (columns.empty()) {
            columns = cells;
            continue;
        }
        Row& row = rows.emplace_back();
        for (std::size_t index = 0; index < cells.size(); ++index)
            row[columns[index]] = cells[index];
    }
    return rows;
}

std::optional<Extents> extents_of(const std::string& cell) {
    if (cell == "-") return {};
    Extents extents;
    for (const std::string& number : split(cell, ',')) extents.push_back(std::stoll(number));
    return extents;
}

TensorDescriptor descriptor_of(const Row& row, const std::string& tensor) {
    static const std::map<std::string, std::optional<Layout>> layouts{
        {"-", std::nullopt},
        {"NCHW", miopenTensorNCHW},
        {"NHWC", miopenTensorNHWC},
        {"CHWN", miopenTensorCHWN},
        {"NCDHW", miopenTensorNCDHW},
        {"NDHWC", miopenTensorNDHWC},
        {"NCHWc4", miopenTensorNCHWc4},
        {"NCHWc8", miopenTensorNCHWc8},
        {"CHWNc4", miopenTensorCHWNc4},
        {"CHWNc8", miopenTensorCHWNc8}};
    EXPECT_EQ(row.at(tensor + "_type"), "miopenHalf");
    return {miopenHalf, *extents_of(row.at(tensor + "_lengths")),
            layouts.at(row.at(tensor + "_layout")), extents_of(row.at(tensor + "_strides"))};
}

/// Like fits(), but the strides of axes of length 1 count too.
bool fits_strictly(const TensorDescriptor& descriptor, std::string_view letters) {
    if (!fits(descriptor, letters)) return false;
    if (letters.ends_with('c')) letters.remove_suffix(1);
    return std::ranges::is_sorted(letters, std::ranges::greater{}, [&](char letter) {
        return descriptor.strides()[axis_of(letter, descriptor.rank())];
    });
}

struct ConvolutionLayouts {
    std::string input;
    std::string weights;
    std::string output;
};

/// One layout for all three tensors if there is one that they all fit, else each tensor's own.
ConvolutionLayouts infer_layouts(const TensorDescriptor& input, const TensorDescriptor& weights,
                                 const TensorDescriptor& output) {
    const auto all_fit = [&](std::string_view letters, auto fit) {
        return fit(input, letters) && fit(weights, letters) && fit(output, letters);
    };
    ConvolutionLayouts own{own_letters(input), own_letters(weights), own_letters(output)};
    const bool agree = own.input == own.weights && own.input == own.output;
    if (agree && own_layout(input) && all_fit(own.input, fits_strictly)) return own;

    for (const auto fit : {fits_strictly, fits}) {
        for (const char* letters : {"NCHW", "NHWC", "CHWN", "NCDHW", "NDHWC"}) {
            if (all_fit(letters, fit)) return {letters, letters, letters};
        }
    }
    return own;
}

class LayoutCase : public testing::TestWithParam<Row> {};

TEST_P(LayoutCase, InfersLayoutsAndOutput) {
    const Row& row = GetParam();
    const TensorDescriptor input = descriptor_of(row, "in");
    const TensorDescriptor weights = descriptor_of(row, "weights");
    const ConvolutionLayouts inferred = infer_layouts(input, weights, descriptor_of(row, "out"));
    EXPECT_EQ(inferred.input, row.at("expect_in"));
    EXPECT_EQ(inferred.weights, row.at("expect_weights"));
    EXPECT_EQ(inferred.output, row.at("expect_out"));

    const auto descriptor = convolution::Descriptor::make(
        miopenConvolution, {*extents_of(row.at("pads")), *extents_of(row.at("conv_strides")),
                            *extents_of(row.at("dilations"))});
    try {
        const TensorDescriptor derived = derive_output(descriptor, input, weights);
        EXPECT_EQ(own_letters(derived), own_letters(input));
        EXPECT_EQ(derived.label(), own_layout(input));
        EXPECT_TRUE(derived.tensor().is_packed());
    } catch (const Error& error) {
        EXPECT_NE(row.at("direction"), "Forward") << error.what();
        EXPECT_EQ(error.status(), miopenStatusInvalidValue);
    }
}

INSTANTIATE_TEST_SUITE_P(Smoke, LayoutCase, testing::ValuesIn(read_rows()),
                         [](const auto& named) { return "row" + named.param.at("case"); });

TEST(LayoutCases, AreAllRead) {
    EXPECT_EQ(read_rows().size(), 32U);
}

TEST(LayoutLabel, MustFitTheStridesGivenWithIt) {
    EXPECT_THROW(TensorDescriptor(miopenFloat, {2, 3, 4, 5}, miopenTensorNHWC, {{60, 20, 5, 1}}),
                 Error);
}

}  // namespace
}  // namespace tandem::test
