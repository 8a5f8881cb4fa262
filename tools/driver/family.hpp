/** @file
 * A family is the commands of one operator, such as `conv` and `convfp16`. To add one, write a
 * file in families/ and list it in family.cpp; it then works alone, in workloads and in tuning. */
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/command.hpp"
#include "driver/flag.hpp"
#include "driver/library.hpp"

namespace tandem::driver {

class Operation;

enum class Direction : std::uint8_t {
    as_written,
    forward,
    fused,
    backward_data,
    backward_weights,
    all
};

/** What `run` asks of every command, besides the type and batch, which need no family's help. */
struct Choices {
    Direction direction = Direction::as_written;
    std::string layout; /**< Of two spatial axes, such as "NHWC"; empty means as written. */
    bool tf32 = false;
};

/** One pass, as a table shows it. */
struct Summary {
    std::string_view direction; /**< Such as "fwd". */
    std::string layout;
    std::string shape;
    double flops = 0; /**< Zero for an operator that is bound by memory. */
    double bytes = 0; /**< The least that must be read and written. */
    bool tf32 = false;
};

struct Family {
    std::vector<Variant> variants; /**< The first is the float one. */
    std::string_view help;
    Flags flags;

    /** Applies the choices, and splits a command into commands of one pass each. It gives none if
     * the operator has no such direction. */
    std::vector<Command> (*passes)(Command command, const Choices& choices);

    /** Describes one pass without a device. Flags that contradict each other are refused here. */
    Summary (*summarize)(const Command& pass);

    /** Makes the buffers of one pass, and chooses its solver. */
    std::unique_ptr<Operation> (*prepare)(const Handle& handle, const Command& pass);

    std::string_view name() const { return variants.front().name; }
};

std::span<const Family* const> families();

/** The command of that name, with every flag at its default. */
std::optional<Command> command_named(std::string_view name);

}  // namespace tandem::driver
