// For what must hold from one process to the next. A test runs itself again, and the copy tells
// that it is one by finding a message:
//
//     if (const auto saved = message_from_parent()) { ...check it...; return; }
//     EXPECT_TRUE(passes_in_new_process(save()));
#pragma once

#include <optional>
#include <string>

#include <gtest/gtest.h>

namespace tandem::test {

/// Runs the current test alone in a new process, which inherits the environment.
testing::AssertionResult passes_in_new_process(const std::string& message);

std::optional<std::string> message_from_parent();

}  // namespace tandem::test
