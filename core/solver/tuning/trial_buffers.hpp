// The buffers on which candidates are tried, so that a trial never disturbs the caller's data.
#pragma once

#include <optional>

#include "core/solver/inspector.hpp"
#include "core/solver/problem.hpp"

namespace tandem {

class TrialBuffers {
public:
    explicit TrialBuffers(Executor& executor, const Problem& problem, const Call& callers);
    TrialBuffers(const TrialBuffers&) = delete;
    TrialBuffers& operator=(const TrialBuffers&) = delete;
    ~TrialBuffers();

    /// The caller's call, until buffers are replaced.
    [[nodiscard]] const Call& call() const { return call_; }

    /// Whether the call has all its buffers, and running it would lose nothing that it reads.
    [[nodiscard]] bool can_repeat() const;

    /// Replaces the caller's buffers by ones filled with random values.
    void use_own_buffers();
    void use_own_workspace(std::size_t bytes);

    /// Both follow use_own_buffers(). Each runs a candidate once, from the same inputs.
    void take_as_reference(const Executable& executable);
    [[nodiscard]] bool agrees_with_reference(const Executable& executable);

private:
    struct Buffer {
        Operand operand;
        /// Where the caller has the tensor, if anywhere: a region's base and start.
        std::optional<std::pair<const void*, std::uintptr_t>> place;
        DeviceBuffer own;
        DeviceBuffer reference;
    };

    static bool is_same_memory(const Buffer& first, const Buffer& second);
    DeviceBuffer memory_for(const Buffer& buffer);
    void fill(const Buffer& buffer);
    void run_afresh(const Executable& executable);

    Executor& executor_;
    Inspector inspector_;
    Call call_;
    std::vector<Buffer> buffers_;
    DeviceBuffer workspace_;
};

}  // namespace tandem
