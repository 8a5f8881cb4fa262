#include "core/ops/fusion/chain.hpp"

#include "core/ops/fusion/reader.hpp"

namespace tandem::fusion {
namespace {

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
    return lower_from_any<Convolution, BatchNormInference, BatchNormTraining, BatchNormBackward>(
        chain, reader);
}

}  // namespace tandem::fusion
