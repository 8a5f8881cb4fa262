/** @file
 * Runs the built programs as a user would, in a folder of their own. */
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

namespace tandem::test {

struct Outcome {
    int status;
    std::string out;
    std::string err;
};

class InShell : public testing::Test {
protected:
    InShell();
    ~InShell() override;

    /** Runs a line of shell in the folder, with the build's programs on the path. */
    Outcome run(const std::string& line) const;

    void write(const std::string& name, std::string_view contents) const;
    std::string read(const std::string& name) const;

private:
    std::string folder_;
};

testing::AssertionResult holds(const std::string& text, std::string_view part);

/** Like `holds`, for an extended regular expression. */
testing::AssertionResult matches(const std::string& text, const char* pattern);

/** The message of what `action` throws. */
template <class Action>
std::string refusal_of(Action action) {
    try {
        action();
    } catch (const std::exception& error) {
        return error.what();
    }
    return "nothing was refused";
}

}  // namespace tandem::test
