#include "core/tensor/extents.hpp"

namespace tandem {

std::string to_string(const Extents& extents) {
    std::string text;
    for (const int64_t value : extents) {
        if (!text.empty()) text += 'x';
        text += std::to_string(value);
    }
    return text;
}

}  // namespace tandem
