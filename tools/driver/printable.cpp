#include "driver/printable.hpp"

#include <fmt/format.h>

namespace tandem::driver {

std::string printable(std::string_view text) {
    std::string shown;
    while (!text.empty()) {
        // fmt would escape these three too, and put the rest in quotes.
        const std::string_view run = text.substr(0, text.find_first_of("\n\"\\"));
        const std::string quoted = fmt::format("{:?}", run);
        const std::string_view kept = text.substr(run.size(), 1);
        shown.append(quoted, 1, quoted.size() - 2).append(kept);
        text.remove_prefix(run.size() + kept.size());
    }
    return shown;
}

}  // namespace tandem::driver
