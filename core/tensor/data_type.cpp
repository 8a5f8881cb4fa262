#include "core/tensor/data_type.hpp"

#include "core/error.hpp"

namespace tandem {
namespace {

struct TypeFacts {
    std::string_view name;
    int bytes;
};

TypeFacts facts_of(DataType type) {
    switch (type) {
        case miopenHalf: return {"fp16", 2};
        case miopenFloat: return {"fp32", 4};
        case miopenInt32: return {"int32", 4};
        case miopenInt8: return {"int8", 1};
        case miopenBFloat16: return {"bf16", 2};
        case miopenDouble: return {"fp64", 8};
        case miopenFloat8_fnuz: return {"fp8", 1};
        case miopenBFloat8_fnuz: return {"bf8", 1};
        case miopenInt64: return {"int64", 8};
    }
    fail(miopenStatusBadParm, "{} is not a data type", static_cast<int>(type));
}

}  // namespace

int size_of(DataType type) {
    return facts_of(type).bytes;
}

std::string_view name_of(DataType type) {
    return facts_of(type).name;
}

}  // namespace tandem
