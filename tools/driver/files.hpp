/** @file
 * Whole files in and out, with errors that name the file and the cause. */
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace tandem::driver {

/** Reads a file, or standard input for "-". One of more than `limit` bytes is refused. */
std::string read_file(const std::string& path, std::size_t limit);

/** Replaces a file by renaming a complete copy, so that a failure leaves the old one. */
void write_file(const std::string& path, std::span<const std::byte> contents);

}  // namespace tandem::driver
