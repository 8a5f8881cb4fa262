// A problem is a validated request: all that decides which kernels run, and nothing that may differ
// between two calls that could share them.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/call.hpp"
#include "core/tensor/tensor.hpp"

namespace tandem {

class Queue;
struct Solver;

/// Receives a problem's fields. One list of fields gives both the bytes that a warm call hashes and
/// the text that people and stored records read, so the two cannot drift apart.
class Key {
public:
    enum class Form { bytes, text };

    /// Appends to `storage`, which a caller can reuse to avoid allocating.
    Key(std::string& storage, Form form) : storage_(storage), form_(form) {}

    /// The first field of every problem.
    void operation(std::string_view name);
    void field(std::string_view name, int64_t value);
    void field(std::string_view name, const Extents& values);
    void field(std::string_view name, const Tensor& tensor);

private:
    std::string& storage_;
    Form form_;
};

enum class Access { read, write, read_write };

/// A buffer of a call, for code that handles buffers without knowing the operator.
struct Operand {
    Slot slot;
    std::string_view name;
    Tensor tensor;
    Access access;
    bool is_positive = false;  ///< Only such values make sense in it, as in a variance.
    float magnitude = 1;       ///< A power of two that bounds the values in a sample or a trial.
    /// If positive, a sample has only one such value in about so many elements, and otherwise 1 or
    /// -1.
    int64_t rarity = 0;
    bool is_opaque = false;  ///< It holds several types, so its elements are never examined.
    /// If set, this output may lie on no other input, whatever the problem lets outputs overwrite.
    std::optional<Slot> only_input = std::nullopt;
};

class Problem {
public:
    virtual ~Problem() = default;

    /// The operator's solvers, the likeliest to be fastest first. The last is its general solver,
    /// which takes any valid problem and needs no workspace.
    [[nodiscard]] virtual std::span<const Solver* const> solvers() const = 0;

    /// Lists every field. A field that is sometimes left out must follow one that says whether it
    /// is.
    virtual void describe(Key& key) const = 0;

    /// Every buffer that a plan may touch, but for temporary memory. The tuner and the checks of
    /// buffers and of numerics know a call's buffers by this list alone.
    [[nodiscard]] virtual std::vector<Operand> operands() const = 0;

    /// Whether an output may lie on the very elements of this input. It may not if a thread reads
    /// elements of the input that other threads write.
    [[nodiscard]] virtual bool may_overwrite(Slot /*input*/) const { return true; }

    /// The command that runs this problem again (driver_command.hpp); empty if there is none.
    [[nodiscard]] virtual std::string driver_command() const { return {}; }

    /// Whether every process must choose the same solver, so that no timing may count.
    [[nodiscard]] virtual bool is_deterministic() const { return false; }

    /// A length that a sample (sample.hpp) may shorten.
    struct Size {
        int64_t length;
        /// From this length on, kernels take all the paths that they take for any longer one.
        int64_t ample = 2;
    };

    /// By default, the lengths of the first operand.
    [[nodiscard]] virtual std::vector<Size> sizes() const;

    /// What kernels may branch on at run time, besides the sizes and the operands' types and
    /// layouts.
    [[nodiscard]] virtual Extents traits() const { return {}; }

    /// The same problem with other lengths for its sizes, or null if they do not suit it. Only an
    /// operator that has no tuned solver may leave this out.
    [[nodiscard]] virtual std::unique_ptr<Problem> resized(const Extents& /*lengths*/) const {
        return nullptr;
    }

    /// The general solver's multiplications, roughly, where they far outnumber the elements.
    [[nodiscard]] virtual double multiplications() const { return 0; }

    /// Does to a sample's call, whose buffers hold random values, what an entry point would have
    /// done.
    virtual void complete_sample(Queue& /*queue*/, Call& /*call*/) const {}

    /// The key as text.
    [[nodiscard]] std::string text() const;

    /// Whether some offset or count needs more than 32 bits (WIDE_INDEX in a kernel).
    [[nodiscard]] bool needs_wide_index() const;

    bool imitates_wide_index = false;  ///< Set in a sample of a problem that needs one.
};

/// The base of an operator's problem. `list` is the function that gives the operator's solvers.
template <auto list>
struct SolvedBy : Problem {
    [[nodiscard]] std::span<const Solver* const> solvers() const final { return list(); }
};

}  // namespace tandem
