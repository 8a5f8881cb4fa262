#include "core/ops/fusion/chain.hpp"

#include "core/ops/fusion/reader.hpp"

namespace tandem::fusion {
namespace {

Lowered lower_from(const Reader::Taken<Softmax>& only, const Chain& chain, Reader& reader) {
    reader.require_end();
    const auto& [descriptor, gradient] = *only.stage;
    Call call;
    call.buffers[softmax::slot::input] = reader.input();
    call.buffers[softmax::slot::output] = reader.output();
    if (gradient) call.buffers[softmax::slot::dy] = reader.needed(only.arguments.gradient, "dy");
    call.set_scalars(descriptor.scalars);
    return {softmax::Problem(descriptor, chain.input, chain.output, gradient), call};
}

template <class First, class... Others>
Lowered lower_from_any(const Chain& chain, Reader& reader) {
    if (const auto first = reader.take<First>()) return lower_from(*first, chain, reader);
    if constexpr (sizeof...(Others) > 0) {
        return lower_from_any<Others...>(chain, reader);
    } else {
        reader.refuse();
    }
}

}  // namespace

Lowered lower(const Chain& chain, const Arguments& arguments) {
    Reader reader(chain, arguments);
    return lower_from_any<Convolution, BatchNormInference, BatchNormTraining, BatchNormBackward,
                          Softmax>(chain, reader);
}

}  // namespace tandem::fusion
