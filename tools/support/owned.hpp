/** @file
 * Ownership of the C API's objects. An owner converts to the plain pointer, so that the code that
 * uses it still reads as calls to that API. */
#pragma once

#include <memory>

#include "support/error.hpp"

namespace tandem::support {

template <class Object, miopenStatus_t (*destroy)(Object*)>
class Owned {
public:
    /** Calls `create(&object, arguments...)`. */
    template <class... Parameters, class... Arguments>
    explicit Owned(miopenStatus_t (*create)(Object**, Parameters...),
                   const Arguments&... arguments) {
        Object* object = nullptr;
        check(create(&object, arguments...));
        object_.reset(object);
    }

    operator Object*() const { return object_.get(); }

private:
    struct Destroy {
        void operator()(Object* object) const { destroy(object); }
    };

    std::unique_ptr<Object, Destroy> object_;
};

}  // namespace tandem::support
