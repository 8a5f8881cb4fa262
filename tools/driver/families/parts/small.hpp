/** @file
 * What the families of the small operators share, whose tensors' lengths are lists in flags. */
#pragma once

#include <fmt/core.h>

#include "driver/families/parts/plain.hpp"

namespace tandem::driver {

/** TANDEM_FLOAT_VARIANTS, and fp64. */
#define TANDEM_REAL_VARIANTS(name) \
    TANDEM_FLOAT_VARIANTS(name), { \
        name "fp64", miopenDouble  \
    }

/** The same and the integers, for an operator that only moves elements. */
#define TANDEM_ALL_VARIANTS(name)                                                         \
    TANDEM_REAL_VARIANTS(name), {name "int8", miopenInt8}, {name "int32", miopenInt32}, { \
        name "int64", miopenInt64                                                         \
    }

/** `Derived` is a PlainOperation with a static `summarize`. The flags must hold `forw`. */
template <class Derived>
Family small_family(const std::vector<Variant>& variants, std::string_view help, const Flags& own,
                    decltype(Family::passes) passes = forward_and_backward) {
    return {.variants = variants,
            .help = help,
            .flags = own + overriding_flags() + common_flags("10"),
            .passes = passes,
            .summarize = Derived::summarize,
            .prepare = prepare<Derived>};
}

/** `forw` for an operator without a gradient, and for one with. Both run forward by default. */
inline Flag forward_flag() {
    return {"forw", "F", "1", Integer{0, 1}, "0 or 1: forward"};
}
inline Flag either_direction_flag() {
    return {"forw", "F", "1", Integer{0, 2}, "0 both directions, 1 forward, 2 backward"};
}

/** The axis that a flag names, where a negative number counts from the last. */
inline std::size_t axis_in(const Command& pass, std::string_view flag,
                           const reference::Lengths& lengths) {
    const std::int64_t axis = pass.integer(flag);
    if (axis < -std::ssize(lengths) || axis >= std::ssize(lengths)) {
        throw UsageError(fmt::format("--{} is {}, but {} has no such axis", flag, axis,
                                     reference::join(lengths)));
    }
    return axis < 0 ? axis + lengths.size() : axis;
}

/** The same lengths and layout in another type. */
inline reference::Description retyped(reference::Description description, miopenDataType_t type) {
    description.type = type;
    return description;
}

}  // namespace tandem::driver
