// Any bytes are either refused with a status, or are a solution that survives being saved again.
#include "core/ops/find/solution.hpp"

#include <cstdlib>

#include <nlohmann/json.hpp>

#include "core/runtime/store.hpp"

namespace {

void load(std::string_view bytes) {
    using namespace tandem;
    std::string saved;
    try {
        saved = fusion::save(fusion::load(bytes));
    } catch (const Error&) {
        return;
    }
    if (fusion::save(fusion::load(saved)) != saved) std::abort();
}

/// A fuzzer cannot guess a checksum, so its input is also tried as contents under a true one.
std::string sealed(std::string_view contents) {
    const nlohmann::json envelope{{"signature", "tandem solution"},
                                  {"version", 1},
                                  {"checksum", tandem::digest(contents)},
                                  {"contents", contents}};
    return envelope.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    load({data, size});
    load(sealed({data, size}));
    return 0;
}
