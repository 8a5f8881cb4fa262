// Plans for the mainloop that any GPU has (kernels_cl/portable/gemm/mainloop.cl).
#pragma once

#include "core/ops/gemm/tile_layout.hpp"

namespace tandem::gemm {

struct TileConfig {
    int m;
    int n;
    int splits;
};

/// An operator's kernel, which holds its loader.
struct TileLoader {
    static constexpr int vector_bytes = 16;

    /// The widest access that the mainloop has, given an operand's access for each width of vector.
    static MatrixAccess widest(bool is_for_matrix_atom, DataType type, const auto& access_for) {
        const int vector = vector_bytes / size_of(type);
        const MatrixAccess whole = access_for(vector);
        return whole.width > 1 || vector <= 4 || !is_for_matrix_atom ? whole
                                                                     : access_for(vector / 2);
    }

    std::string_view file;
    std::string_view kernel;
    std::vector<Argument> arguments;  ///< Those before the mainloop's.
    MatrixAccess a;
    MatrixAccess b;
    std::array<Slot, 2> slots{slot::a, slot::b};
    std::vector<ProgramSpec::Definition> definitions;
    /// One launch computes so many GEMMs, of which the given one is the largest (tile_kernel.cl).
    /// That launch cannot split K.
    int phases = 1;
    double mean_share_of_k = 1;
};

/// The definitions of kernels_cl/portable/gemm/tile_store.cl for the folded epilogue, or for none.
void define_folded_store(ProgramSpec& program, const Gemm& gemm, const Atom& atom, bool folds);

/// A GEMM with its loader, on one of a device's atoms.
class TiledGemm {
public:
    using AtomFor = Atom (*)(const Gemm&, const DeviceFacts&);

    TiledGemm(AtomFor atom_for, const Gemm& gemm, TileLoader loader, const DeviceFacts& device);

    [[nodiscard]] Refusal refusal() const;
    [[nodiscard]] std::vector<TileConfig> configs() const;

    /// A configuration that was chosen for a similar GEMM may not fit this one's loads. Its tile is
    /// then replaced by the best that does.
    void append(Plan& plan, TileConfig config) const;

private:
    [[nodiscard]] TileLayout layout_of(const TileConfig& config) const;
    [[nodiscard]] std::vector<TileConfig> tiles() const;
    [[nodiscard]] std::vector<int> split_choices(const TileConfig& tile) const;
    [[nodiscard]] int64_t tile_count(const TileConfig& tile) const;
    [[nodiscard]] std::array<int64_t, 3> grid_of(int64_t tiles) const;
    [[nodiscard]] double estimated_time(const TileConfig& config) const;

    Atom atom_;
    Gemm gemm_;
    TileLoader loader_;
    const DeviceFacts& device_;
};

}  // namespace tandem::gemm
