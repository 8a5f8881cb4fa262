#include "tests/emulator/hip/host_compiler.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

#include <fmt/core.h>

#include "core/runtime/embedded_files.hpp"
#include "tests/emulator/nvidia/ptx/translation.hpp"

namespace stand_in {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

fs::path choose_cache_folder() {
    if (const char* chosen = std::getenv("HIP_STAND_IN_CACHE")) return fs::absolute(chosen);
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&choose_cache_folder), &library);
    return fs::absolute(library.dli_fname).parent_path() / "kernels";
}

/// Chosen as the library is loaded, since its path may be relative to the working folder.
const fs::path& cache_folder = *new fs::path(choose_cache_folder());

/// A thread's own files for one run of the compiler.
class Workbench {
public:
    Workbench() { fs::create_directories(folder_); }
    Workbench(const Workbench&) = delete;
    Workbench& operator=(const Workbench&) = delete;
    ~Workbench() {
        std::error_code ignored;
        fs::remove_all(folder_, ignored);
    }

    /// Gives the path of the output.
    [[nodiscard]] fs::path compile(const std::string& text, const char* file_name,
                                   Words options) const {
        const fs::path input = folder_ / file_name;
        fs::path output = folder_ / "output";
        std::ofstream(input) << text;
        options.insert(options.begin(), {HOST_COMPILER, "-std=c++17", "-w", input, "-o", output});
        if (!run(options)) throw BuildFailure(read(log_));
        return output;
    }

    /// Writes out the files of kernel/, and gives the path of the one that includes the others.
    [[nodiscard]] fs::path builtins() const {
        for (const auto& [path, text] : tandem::embedded_files()) {
            std::ofstream(folder_ / fs::path(path).filename()) << text;
        }
        return folder_ / "builtins.hip";
    }

    static std::string read(const fs::path& file) {
        std::ostringstream text;
        text << std::ifstream(file).rdbuf();
        return text.str();
    }

private:
    bool run(Words& command) const {
        std::vector<char*> words;
        for (std::string& word : command) words.push_back(word.data());
        words.push_back(nullptr);

        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log_.c_str(),
                                         O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
        pid_t child = 0;
        const int error = posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ);
        posix_spawn_file_actions_destroy(&actions);
        if (error != 0) throw BuildFailure("cannot run " + command[0]);
        int status = 0;
        return waitpid(child, &status, 0) == child && status == 0;
    }

    fs::path folder_ = cache_folder / fmt::format("thread-{}", gettid());
    fs::path log_ = folder_ / "log";
};

fs::path cached(std::string_view prefix, const std::string& text, std::string_view extension) {
    return cache_folder /
           fmt::format("{}{:016x}{}", prefix, std::hash<std::string>{}(text), extension);
}

/// Defines an Entry for each function that kernel/builtins.hip marked as a kernel.
std::string entries_for(std::string_view text) {
    constexpr std::string_view mark = "[[stand_in::kernel]]";
    std::string entries;
    for (auto at = text.find(mark); at != std::string_view::npos; at = text.find(mark, at + 1)) {
        const std::size_t start = text.find("void", at) + std::string_view("void").size();
        std::string name;
        std::istringstream(std::string(text.substr(start, text.find('(', start) - start))) >> name;
        entries += fmt::format(R"(extern "C" __attribute__((visibility("default"))) const )"
                               "stand_in::Entry {0}_entry = stand_in::Signature<{0}>::entry;\n",
                               name);
    }
    return entries;
}

}  // namespace

std::string make_code_object(const std::string& source, std::string_view architecture) {
    const Workbench workbench;
    // Kept for tools/check-kernels, which gives it to the real compilers.
    std::ofstream(cached(fmt::format("{}-", architecture), source, ".hip")) << source;
    Words options{"-E",
                  "-P",
                  "-nostdinc",
                  "-include",
                  workbench.builtins(),
                  fmt::format("-D__{}__", architecture)};
    if (architecture.starts_with("gfx1")) {
        options.push_back(fmt::format("-D__GFX{}__", architecture.substr(3, 2)));
    }
    const std::string text = Workbench::read(workbench.compile(source, "kernel.cpp", options));
    return (architecture.starts_with("sm_") ? ptx::translate(text) : text) + entries_for(text);
}

std::string build_library(const std::string& code_object) {
    const fs::path library = cached("", code_object, ".so");
    if (!fs::exists(library)) {
        const Workbench workbench;
        // The few functions that a kernel calls, such as expf, are in the process already.
        fs::rename(workbench.compile(code_object, "kernel.ii",
                                     {"-O1", "-march=native", "-fno-exceptions", "-fno-math-errno",
                                      "-fno-strict-aliasing", "-fvisibility=hidden", "-fPIC",
                                      "-pipe", "-shared", "-nostdlib", "-lgcc"}),
                   library);
    }
    return library;
}

}  // namespace stand_in
