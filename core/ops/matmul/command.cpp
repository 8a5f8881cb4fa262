// A matmul as a `gemm` command. The driver has one axis of batch and no gaps, so the command is the
// nearest that it can spell. A problem does not hold its factors, so any of the same kind stand for
// them.
#include "core/ops/matmul/problem.hpp"
#include "core/solver/driver_command.hpp"

namespace tandem::matmul {
namespace {

int64_t rows_of(const Tensor& tensor) {
    return tensor.lengths[Problem::row_axis];
}

int64_t columns_of(const Tensor& tensor) {
    return tensor.lengths[Problem::column_axis];
}

int64_t batch_of(const Tensor& tensor) {
    return tensor.element_count() / rows_of(tensor) / columns_of(tensor);
}

bool is_column_major(const Tensor& tensor) {
    return rows_of(tensor) > 1 && columns_of(tensor) > 1 &&
           tensor.strides[Problem::row_axis] < tensor.strides[Problem::column_axis];
}

std::string_view kind_of(const Tensor& bias) {
    if (rows_of(bias) == 1) return "columns";
    return columns_of(bias) == 1 ? "rows" : "full";
}

}  // namespace

std::string Problem::driver_command() const {
    DriverCommand command("gemm", a.type);
    command.add("-m", m()).add("-n", n()).add("-k", k()).add("-b", batch_of(c));
    command.add("-u", is_column_major(a) != is_column_major(c) ? 1 : 0)
        .add("-v", is_column_major(b) != is_column_major(c) ? 1 : 0);
    if (is_column_major(c)) command.add("-C", 1);
    if (batch_of(c) > 1 && std::min(batch_of(a), batch_of(b)) == 1)
        command.add("--broadcast", batch_of(b) == 1 ? "b" : "a");
    if (c.type != a.type || c.type == miopenInt8) command.add("--out_type", name_of(c.type));
    if (epilogue.blends) command.add("-B", 1);
    if (has_only_integers() && !has_integer_epilogue) command.add("-A", "0.5");
    if (epilogue.bias) command.add("--bias", kind_of(*epilogue.bias));
    if (epilogue.bias && epilogue.bias->type != c.type)
        command.add("--bias_type", name_of(epilogue.bias->type));
    if (epilogue.residual) command.add("--residual", 1);
    if (epilogue.activation != miopenActivationPASTHRU)
        command.add("--activMode", epilogue.activation);
    if (allows_tf32) command.add("--math_type", 0);
    if (has_packed_weights) command.add("--pack_weights", 1);
    return command.text();
}

}  // namespace tandem::matmul
