// The descriptor of MIOpen's attention. Its problem is made in find.cpp.
#include "core/api/mha.hpp"

using namespace tandem;
using namespace tandem::api;

miopenStatus_t miopenCreateMhaDescriptor(miopenMhaDescriptor_t* mhaDesc) {
    return guard(__func__, [&] { create(mhaDesc, "mhaDesc"); });
}

miopenStatus_t tandemDestroyMhaDescriptor(miopenMhaDescriptor_t mhaDesc) {
    return guard(__func__, [&] { destroy(mhaDesc); });
}

miopenStatus_t miopenSetMhaDescriptor(miopenMhaDescriptor_t mhaDesc, float scale) {
    return guard(__func__, [&] {
        const mha::Descriptor value{scale};
        value.validate();
        object(mhaDesc, "mhaDesc") = value;
    });
}

miopenStatus_t miopenGetMhaDescriptor(miopenMhaDescriptor_t mhaDesc, float* scale) {
    return guard(__func__, [&] { result(scale, "scale") = object(mhaDesc, "mhaDesc").scale; });
}
