#include "driver/family.hpp"

#include <array>

#include "driver/families/families.hpp"

namespace tandem::driver {

std::span<const Family* const> families() {
    static const std::array large{
        &convolution_family(), &fusion_family(),     &pooling_family(),
        &softmax_family(),     &reduction_family(),  &lrn_family(),
        &dropout_family(),     &layer_norm_family(), &add_layer_norm_family(),
        &group_norm_family(),  &t5_norm_family(),    &ctc_family(),
        &rnn_family(),         &batch_norm_family(), &activation_family(),
        &tensor_op_family(),   &gemm_family(),       &attention_family(),
        &mha_family(),
    };
    static const auto all = [] {
        std::vector list(large.begin(), large.end());
        for (const auto small : {misc_families(), adam_families(), tensor_function_families()}) {
            for (const Family& family : small) list.push_back(&family);
        }
        return list;
    }();
    return all;
}

std::optional<Command> command_named(std::string_view name) {
    for (const Family* family : families()) {
        for (const Variant& variant : family->variants) {
            if (variant.name == name) return Command(*family, variant);
        }
    }
    return std::nullopt;
}

}  // namespace tandem::driver
