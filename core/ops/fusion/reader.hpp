// What lowers a chain: a reader of its stages, and a function for each stage that can come first.
#pragma once

#include "core/ops/activation/descriptor.hpp"
#include "core/ops/fusion/chain.hpp"

namespace tandem::fusion {

/// Takes a chain's stages from the front, each with its arguments.
class Reader {
public:
    Reader(const Chain& chain, const Arguments& arguments)
        : stages_(chain.stages), arguments_(arguments) {}

    template <class Kind>
    struct Taken {
        const Kind* stage;
        Kind::Arguments arguments;
    };

    /// The next stage, if it is of this kind.
    template <class Kind>
    std::optional<Taken<Kind>> take() {
        const Kind* stage = at_end() ? nullptr : std::get_if<Kind>(&stages_[position_]);
        if (stage == nullptr) return {};
        return Taken<Kind>{stage, arguments_at<Kind>(position_++)};
    }

    [[nodiscard]] bool is_for_run() const { return arguments_.purpose == Purpose::run; }

    /// Passes on a buffer that a run cannot do without.
    [[nodiscard]] Buffer needed(Buffer buffer, std::string_view name) const {
        require(buffer != nullptr || !is_for_run(), "the buffer of {} is null", name);
        return buffer;
    }
    [[nodiscard]] Buffer input() const { return needed(arguments_.input, "the input"); }
    [[nodiscard]] Buffer output() const { return needed(arguments_.output, "the output"); }

    /// The last stage, if it is an activation of this kind, and otherwise the identity. Fails if
    /// any other stage is left.
    template <class Kind>
    ActivationDescriptor take_last_activation() {
        const auto taken = take<Kind>();
        require_end();
        if (!taken) return {};
        const Activation::Arguments& given = taken->arguments;
        return {taken->stage->mode, given.alpha, given.beta, given.gamma};
    }

    void require_end() const {
        if (!at_end()) refuse();
    }

    [[noreturn]] void refuse() const {
        if (stages_.empty()) fail(miopenStatusUnsupportedOp, "the chain has no operators");
        fail(miopenStatusUnsupportedOp, "operator {} of the chain cannot be fused in that place",
             position_);
    }

private:
    [[nodiscard]] bool at_end() const { return position_ == stages_.size(); }

    template <class Kind>
    [[nodiscard]] Kind::Arguments arguments_at(std::size_t position) const {
        const auto* found =
            position < arguments_.stages.size()
                ? std::get_if<typename Kind::Arguments>(&arguments_.stages[position])
                : nullptr;
        if (found != nullptr) return *found;
        require(!is_for_run(), "the arguments of operator {} have not been set", position);
        return {};
    }

    std::span<const Stage> stages_;
    const Arguments& arguments_;
    std::size_t position_ = 0;
};

/// Each reads the rest of the chain.
Lowered lower_from(const Reader::Taken<Convolution>& first, const Chain& chain, Reader& reader);
Lowered lower_from(const Reader::Taken<BatchNormInference>& first, const Chain& chain,
                   Reader& reader);
Lowered lower_from(const Reader::Taken<BatchNormTraining>& first, const Chain& chain,
                   Reader& reader);
Lowered lower_from(const Reader::Taken<BatchNormBackward>& first, const Chain& chain,
                   Reader& reader);

}  // namespace tandem::fusion
