// The folders on disk, the formats of their files, and the variables. No device is needed.
#include "core/runtime/store.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/runtime/environment.hpp"
#include "core/solver/tuning/record.hpp"
#include "tests/harness/on_device.hpp"
#include "tests/tuning/surroundings.hpp"

namespace tandem::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

class Stores : public testing::Test {
protected:
    /// Writes from a child whose files cannot grow past a few bytes, and gives its wait status.
    static int write_onto_a_full_disk(std::uint64_t key, bool is_killed) {
        const pid_t child = fork();
        if (child == 0) {
            const rlimit few_bytes{100, 100};
            const rlimit nothing{0, 0};
            setrlimit(RLIMIT_FSIZE, &few_bytes);
            setrlimit(RLIMIT_CORE, &nothing);
            close(STDERR_FILENO);
            static_cast<void>(std::signal(SIGXFSZ, is_killed ? SIG_DFL : SIG_IGN));
            Store::kernels().write(key, std::string(50'000, 'n'));
            _exit(0);
        }
        int status = 0;
        waitpid(child, &status, 0);
        return status;
    }

    fs::path parent = own_folder() / testing::UnitTest::GetInstance()->current_test_info()->name();
    fs::path folder = parent / "tandem";
    Variable cache{"MIOPEN_CUSTOM_CACHE_DIR", parent.c_str()};
};

TEST_F(Stores, StayUnderTheCapByDroppingWhatWasUsedLongestAgo) {
    const Variable limit("TANDEM_CACHE_LIMIT_MB", "1");
    const Store store = Store::kernels();
    const std::string entry(50'000, 'k');
    for (std::uint64_t key = 0; key < 100; ++key) {
        store.write(key, entry);
        // Files are stamped by a coarse clock, so time is made to pass.
        for (const fs::path& file : files_in(folder)) {
            fs::last_write_time(file, fs::last_write_time(file) - 1s);
        }
        ASSERT_EQ(store.read(0), entry) << "the one in constant use went, at " << key;
        ASSERT_LE(store.usage().bytes, 1U << 20U);
    }
    EXPECT_TRUE(store.read(99));
    EXPECT_TRUE(store.read(90));
    EXPECT_FALSE(store.read(1));
}

TEST_F(Stores, KeepRecordsUnderTheirCap) {
    const Store store = Store::records();
    const std::string entry(Store::max_record_bytes, 'r');
    constexpr std::size_t cap = std::size_t{128} << 20U;
    for (std::uint64_t key = 0; key < cap / entry.size() * 5 / 4; ++key) store.write(key, entry);
    EXPECT_LE(store.usage().bytes, cap);
    EXPECT_GT(store.usage().bytes, cap / 2);
}

TEST_F(Stores, KeepTheOldEntryWhenTheDiskIsFull) {
    Store::kernels().write(7, "old");
    EXPECT_EQ(write_onto_a_full_disk(7, false), 0);
    EXPECT_EQ(Store::kernels().read(7), "old");
    EXPECT_EQ(files_in(folder).size(), 1);
}

TEST_F(Stores, KeepTheOldEntryWhenKilledWhileWritingAndTidyUpLater) {
    const Variable limit("TANDEM_CACHE_LIMIT_MB", "1");
    Store::kernels().write(7, "old");
    EXPECT_TRUE(WIFSIGNALED(write_onto_a_full_disk(7, true)));
    EXPECT_EQ(Store::kernels().read(7), "old");
    ASSERT_EQ(files_in(folder).size(), 2);

    for (const fs::path& file : files_in(folder)) {
        fs::last_write_time(file, fs::last_write_time(file) - 2h);
    }
    Store::kernels().write(7, std::string(200'000, 'n'));
    EXPECT_EQ(files_in(folder).size(), 1);
}

TEST_F(Stores, AreCountedAndClearedWithoutTouchingOtherFiles) {
    Store::kernels().write(1, "abc");
    Store::kernels().write(2, "de");
    Store::records().write(1, "{}");
    overwrite(folder / "notes.kernel", "mine");

    const char* path = nullptr;
    std::size_t entries = 0;
    std::size_t bytes = 0;
    ASSERT_SUCCESS(tandemGetCacheUsage(tandemCacheKernels, &path, &entries, &bytes));
    EXPECT_EQ(path, folder);
    EXPECT_EQ(entries, 2);
    EXPECT_EQ(bytes, 5);

    ASSERT_SUCCESS(tandemClearCache(tandemCacheKernels));
    EXPECT_EQ(files_in(folder), std::vector{folder / "notes.kernel"});
    EXPECT_EQ(record_files().size(), 1);
    ASSERT_SUCCESS(tandemClearCache(tandemCacheRecords));
    EXPECT_TRUE(record_files().empty());
}

TEST_F(Stores, AreShownAndClearedWhileSwitchedOff) {
    Store::kernels().write(1, "abc");
    const Variable off("MIOPEN_DISABLE_CACHE", "1");
    EXPECT_FALSE(Store::kernels().read(1));
    std::size_t entries = 0;
    ASSERT_SUCCESS(tandemGetCacheUsage(tandemCacheKernels, nullptr, &entries, nullptr));
    EXPECT_EQ(entries, 1);
    ASSERT_SUCCESS(tandemClearCache(tandemCacheKernels));
    EXPECT_TRUE(files_in(folder).empty());
}

TEST_F(Stores, HoldNothingWhenSwitchedOffOrHomeless) {
    {
        const Variable off("MIOPEN_DISABLE_CACHE", "Yes");
        Store::kernels().write(1, "abc");
        EXPECT_FALSE(fs::exists(folder));
    }
    cache.set(nullptr);
    const Variable home("HOME", parent.c_str());
    EXPECT_EQ(Store::kernels().folder(), parent / ".cache/miopen/tandem");
    home.set(nullptr);
    Store::kernels().write(1, "abc");
    EXPECT_FALSE(Store::kernels().read(1));
    EXPECT_EQ(Store::kernels().usage().entries, 0);
}

TEST_F(Stores, RefuseAnOversizedEntryUnread) {
    Store::kernels().write(1, "abc");
    fs::resize_file(files_in(folder).at(0), Store::max_kernel_bytes + 1);
    EXPECT_FALSE(Store::kernels().read(1));
}

TEST(StoredFormats, OpenTheKernelOfVersion1AndNoDamagedCopy) {
    constexpr SealedEntry entry{SealedEntry::kernel_format, 0x0123456789abcdef};
    const std::string file = contents_of(data_path("stored/v1/0123456789abcdef.kernel"));
    EXPECT_EQ(entry.decode(file), "the binary, as the driver gave it\n");
    EXPECT_FALSE((SealedEntry{entry.format, entry.key + 1}).decode(file));
    for (std::size_t place = 0; place < file.size(); ++place) {
        std::string garbled = file;
        ++garbled[place];
        EXPECT_FALSE(entry.decode(garbled)) << place;
        EXPECT_FALSE(entry.decode(file.substr(0, place))) << place;
    }
}

std::string record_file() {
    return contents_of(data_path("stored/v1/166388d67bbc8836.json"));
}

/// As a person would edit it, without its checksum.
std::string record_with(std::string_view old, std::string_view replacement) {
    std::string text = record_file();
    text.erase(1, text.find(','));
    return text.replace(text.find(old), old.size(), replacement);
}

TEST(StoredFormats, PassOverARecordWithAnyValueGarbled) {
    const std::string file = record_file();
    for (std::size_t place = file.find(':'); place < file.size(); ++place) {
        std::string garbled = file;
        ++garbled[place];
        EXPECT_FALSE(Record::from_text(garbled)) << place;
    }
}

TEST(StoredFormats, OpenTheRecordOfVersion1) {
    const Record record = Record::from_text(record_file()).value_or(Record{});
    EXPECT_EQ(Record::from_text(record_with("", "")), record);
    EXPECT_EQ(record.device, "opencl/Example GPU//16");
    EXPECT_EQ(record.results,
              (std::vector<Record::Result>{{2, {64, 64, 1}, 0.125, true}, {1, {}, 1.5, false}}));
    EXPECT_EQ(record.rejected, std::vector<SolverId>{4});
    EXPECT_EQ(Record::from_text(record.to_text()), record);
}

TEST(StoredFormats, PassOverARecordThatIsOutOfRange) {
    for (const std::string& text : {
             record_with("\"solver\":2", "\"solver\":18446744073709551616"),
             record_with("\"solver\":2", "\"solver\":-2"),
             record_with("[64,", "[4294967360,"),
             record_with("0.125", "-1"),
             record_with("0.125", "1e300"),
             record_with("\"version\":1", "\"version\":4294967297"),
             record_with("{", std::string(Store::max_record_bytes, ' ') + "{"),
             std::string(Store::max_record_bytes / 2, '[').append(Store::max_record_bytes / 2, ']'),
         }) {
        EXPECT_FALSE(Record::from_text(text)) << text.substr(0, 400);
    }
}

TEST(StoredFormats, RefuseAnOversizedSolutionUnread) {
    const std::string padded =
        contents_of(data_path("solution-format-1.json")) + std::string(1 << 20, ' ');
    miopenSolution_t solution = nullptr;
    EXPECT_TRUE(fails_with(miopenStatusInvalidValue, "more than a solution's limit", [&] {
        return miopenLoadSolution(&solution, padded.data(), padded.size());
    }));
}

TEST(Variables, AreReadAsMIOpenReadsThem) {
    const Variable variable("TANDEM_TEST_VALUE", "");
    const auto given = [&](const char* text) {
        variable.set(text);
        return "TANDEM_TEST_VALUE";
    };
    EXPECT_EQ(environment::flag(given("")), std::nullopt);
    EXPECT_EQ(environment::flag(given("Enabled")), true);
    EXPECT_EQ(environment::flag(given("OFF")), false);
    EXPECT_THROW(environment::flag(given("2")), Error);
    EXPECT_EQ(environment::integer(given("0X1f")), 31);
    EXPECT_EQ(environment::integer(given("017")), 15);
    EXPECT_EQ(environment::integer(given("0")), 0);
    for (const char* text : {"-1", "1s", "0x", "18446744073709551616"}) {
        EXPECT_THROW(environment::integer(given(text)), Error) << text;
    }
}

TEST(DebugFlags, StartOffAndReadBack) {
    for (const miopenDebugFlag_t flag :
         {miopenDebugLoggingQuiet, miopenDebugFindEnforceDisable, miopenDebugIsWarmupOngoing,
          miopenDebugAlwaysEnableConvDirectNaive}) {
        for (const bool expected : {false, true}) {
            bool value = !expected;
            ASSERT_SUCCESS(miopenGetDebugFlag(flag, &value));
            EXPECT_EQ(value, expected);
            ASSERT_SUCCESS(miopenSetDebugFlag(flag, !expected));
        }
    }
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "4 is not a debug flag", [] {
        return miopenSetDebugFlag(std::bit_cast<miopenDebugFlag_t>(4), true);
    }));
}

}  // namespace
}  // namespace tandem::test
