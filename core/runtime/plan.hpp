// A plan is what a solver makes of a problem: kernel launches, as plain data. It holds no device
// object, so it can be made, inspected and compiled for a device that is not there.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/runtime/call.hpp"
#include "core/tensor/data_type.hpp"
#include "core/tensor/extents.hpp"

namespace tandem {

/// A kernel file and the macros that specialise it. Sizes belong in arguments and not here, so that
/// a new shape rarely builds anything.
struct ProgramSpec {
    struct Definition {
        std::string_view name;
        int64_t value;

        bool operator==(const Definition&) const = default;
    };

    void define(std::initializer_list<Definition> more) {
        definitions.insert(definitions.end(), more);
    }

    /// The files and the definitions.
    [[nodiscard]] std::string text() const;

    bool operator==(const ProgramSpec&) const = default;

    std::string_view file;  ///< From the project's root, such as "kernels_cl/portable/softmax.cl".
    std::vector<Definition> definitions;
    /// Files that come before `file` and supply what it leaves open, such as an MMA atom.
    std::vector<std::string_view> parts;
    bool uses_warpgroup_unit = false;  ///< Must be built for sm_90a.
};

/// The buffer in one of the call's slots, which may be null. A kernel takes it as a BUFFER.
struct BufferArgument {
    [[nodiscard]] BufferArgument aligned(int bytes) const { return {slot, bytes, offset}; }
    [[nodiscard]] BufferArgument operator+(int64_t bytes) const {
        return {slot, alignment, offset + bytes};
    }

    /// Where the kernel's pointer is to point.
    [[nodiscard]] Buffer in(const Call& call) const { return call.buffers[slot] + offset; }

    Slot slot;
    int alignment = 1;   ///< In bytes. A call whose pointer misses it takes another plan.
    int64_t offset = 0;  ///< In bytes, on top of the call's own. It must keep the alignment.
};

/// A value fixed by the plan: a number, or a struct that host and kernel share.
struct ConstantArgument {
    std::vector<std::byte> bytes;
};

/// A range of the call's scalars, as one struct whose fields all have the given type.
struct ScalarsArgument {
    using Storage = std::array<std::byte, sizeof(Call::scalars)>;

    DataType type;  ///< fp32, fp64, int32 or int64.
    int count = 1;
    int first = 0;

    /// Converts the scalars into `storage`, and returns the part of it that they fill.
    std::span<const std::byte> pack(const Call& call, Storage& storage) const {
        switch (type) {
            case miopenDouble: return pack_as<double>(call, storage);
            case miopenInt32: return pack_as<std::int32_t>(call, storage);
            case miopenInt64: return pack_as<int64_t>(call, storage);
            default: return pack_as<float>(call, storage);
        }
    }

    template <class Field>
    std::span<const std::byte> pack_as(const Call& call, Storage& storage) const {
        for (int index = 0; index < std::min(count, Call::max_scalars); ++index) {
            const auto field = static_cast<Field>(call.scalars[first + index]);
            std::memcpy(&storage[index * sizeof(Field)], &field, sizeof(Field));
        }
        return std::span(storage).first(count * sizeof(Field));
    }
};

/// The recipe for a tiled tensor map of Hopper's TMA, which each backend makes in its own way. Axes
/// run from the innermost, which is contiguous; what lies outside them reads as zero.
struct TensorMapArgument {
    static constexpr int alignment = 16;

    BufferArgument buffer;
    DataType type = miopenHalf;  ///< fp16, bf16, or fp32, which a load rounds to TF32.
    Extents lengths;
    Extents byte_strides;     ///< Of every axis but the innermost.
    Extents box;              ///< How far one copy reaches along each axis.
    Extents steps;            ///< TMA's element strides: a copy takes every n-th element.
    int swizzle_bytes = 128;  ///< 0, 32, 64 or 128.
};

using Argument = std::variant<BufferArgument, ConstantArgument, ScalarsArgument, TensorMapArgument>;

template <class Value>
ConstantArgument constant(const Value& value) {
    static_assert(std::is_trivially_copyable_v<Value>);
    const auto bytes = std::as_bytes(std::span(&value, 1));
    return {{bytes.begin(), bytes.end()}};
}

/// All of a struct of scalars (see Call::set_scalars), for a kernel that computes in `type`.
template <class Scalars>
ScalarsArgument scalars_as(DataType type) {
    return {.type = type, .count = sizeof(Scalars) / sizeof(double)};
}

/// Groups are one-dimensional; their grid has up to three dimensions.
struct Grid {
    /// The least that any device allows. HIP also keeps a dimension's threads below 2^32.
    static constexpr int64_t max_outer_groups = 65535;
    static constexpr int64_t max_threads = (int64_t{1} << 32) - 1;

    int group_size = 1;
    std::array<int64_t, 3> groups{1, 1, 1};
};

/// A batch of GEMMs, c = a b + beta c, for the backend's library (DeviceFacts::has_gemm_library).
struct LibraryGemm {
    struct Matrix {
        BufferArgument buffer;
        int64_t leading_stride;  ///< In elements, as is the next.
        int64_t batch_stride;
        bool is_transposed = false;  ///< Otherwise it is row-major, as c always is.
    };

    DataType type;  ///< fp32 or fp64.
    int64_t batch, m, n, k;
    Matrix a, b, c;
    double beta;
};

struct Launch {
    ProgramSpec program;
    std::string_view kernel;
    Grid grid;
    std::vector<Argument> arguments;
    int large_local_bytes = 0;               ///< The size of the kernel's LARGE_LOCAL_STORAGE.
    std::vector<LibraryGemm> library_gemms;  ///< Queued before the kernel.
    /// Programmatic dependent launch: the kernel calls await_earlier_kernels() before it touches
    /// global memory, so a backend may start it while they still run.
    bool is_dependent_launch = false;
    /// The launch only turns packed weights into the plan's form of them, in `packed_slot`. It runs
    /// once for each object, and not in every call.
    bool is_set_up = false;
};

/// Calls `visit` on each BufferArgument of a Launch, those of its tensor maps and GEMMs included.
void for_each_buffer(auto& launch, const auto& visit) {
    for (auto& argument : launch.arguments) {
        if (auto* buffer = std::get_if<BufferArgument>(&argument)) visit(*buffer);
        if (auto* map = std::get_if<TensorMapArgument>(&argument)) visit(map->buffer);
    }
    for (auto& gemm : launch.library_gemms) {
        for (auto* matrix : {&gemm.a, &gemm.b, &gemm.c}) visit(matrix->buffer);
    }
}

struct Plan {
    /// Up to this much temporary memory comes from the handle's scratch arena, unseen by the
    /// caller.
    static constexpr int64_t max_scratch_bytes = int64_t{64} << 20;

    std::vector<Launch> launches;
    int64_t temporary_bytes = 0;
    int64_t reserved_bytes = 0;  ///< The part that outlasts a nested plan's own.
    int64_t packed_bytes = 0;    ///< What the set-up launches write.

    /// Sets aside part of the buffer in `temporary_slot`, and returns its offset in bytes.
    int64_t reserve(int64_t bytes);

    /// Where the buffers of a nested plan lie in this one, in the order of its slots.
    using Bindings = std::vector<BufferArgument>;

    /// Nests a plan in this one. Its temporary memory follows what has been reserved so far, and
    /// is free again afterwards. With `fixed` it takes that call's scalars, and not the caller's.
    void append(Plan child, const Bindings& bindings, const Call* fixed = nullptr);

    /// Whether bindings keep the alignments that this plan assumes.
    [[nodiscard]] bool accepts(const Bindings& bindings) const;

    [[nodiscard]] bool uses(Slot slot) const;
    [[nodiscard]] bool uses_gemm_library() const;

    /// Each program with a kernel of it that is launched, once.
    using Kernels = std::vector<std::pair<ProgramSpec, std::string_view>>;
    [[nodiscard]] Kernels kernels() const;
    /// The same for a message, with the programs' files.
    [[nodiscard]] std::string kernel_names() const;

    /// What the caller must provide: the temporary memory, if it is too much for the arena.
    [[nodiscard]] std::size_t workspace_bytes() const;

    /// About how much host memory the plan takes, and how much its kernel objects will.
    struct Footprint {
        std::size_t plan_bytes = 0;
        std::size_t kernel_bytes = 0;
    };
    [[nodiscard]] Footprint footprint() const;
};

}  // namespace tandem
