// Changes to the process's surroundings that end with their scope.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

namespace tandem::test {

class Variable {
public:
    /// Null unsets it.
    Variable(const char* name, const char* value) : name_(name) {
        if (const char* old = std::getenv(name)) old_ = old;
        set(value);
    }
    Variable(const Variable&) = delete;
    Variable& operator=(const Variable&) = delete;
    ~Variable() { set(old_ ? old_->c_str() : nullptr); }

    void set(const char* value) const {
        if (value != nullptr) {
            setenv(name_, value, 1);
        } else {
            unsetenv(name_);
        }
    }

private:
    const char* name_;
    std::optional<std::string> old_;
};

/// A folder that the harness removes after each test.
inline std::filesystem::path own_folder() {
    const char* folder = std::getenv("MIOPEN_USER_DB_PATH");
    return folder != nullptr ? folder : "";
}

inline std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder) {
    std::error_code missing;
    return {std::filesystem::directory_iterator(folder, missing), {}};
}

inline std::vector<std::filesystem::path> record_files() {
    return files_in(own_folder() / "tandem");
}

inline std::string contents_of(const std::filesystem::path& file) {
    return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

inline void overwrite(const std::filesystem::path& file, std::string_view contents) {
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << contents;
}

}  // namespace tandem::test
