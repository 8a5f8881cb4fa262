// Any text is either passed over, or is a record that survives being written and read again.
#include "core/solver/tuning/record.hpp"

#include <cstdlib>

#include "core/runtime/store.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using tandem::Record;
    const std::string_view text(data, size);
    const bool is_newer = Record::is_newer(text);
    const std::optional<Record> record = Record::from_text(text);
    if (!record) return 0;
    if (is_newer) std::abort();

    const std::string written = record->to_text();
    const bool fits = written.size() <= tandem::Store::max_record_bytes;
    if (fits && Record::from_text(written) != record) std::abort();
    return 0;
}
