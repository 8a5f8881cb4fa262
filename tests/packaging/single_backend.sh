#!/bin/bash
# On a machine with one backend's packages, Tandem chooses that backend, builds with its tests, and
# offers the same functions.
source "$(dirname "$0")/common.sh"

# check NAME SUMMARY CMAKE_OPTION...: a folder beside the first has the same paths, for ccache.
check() {
  local folder=$build-$1
  expect "Tandem: $2" cmake -S "$root" -B "$folder" -G Ninja --fresh \
    -C "$build/tests/packaging/settings.cmake" -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON "${@:3}"
  quietly cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  [[ $(exports_of "$folder/lib/libMIOpen.so") == "$(exports_of "$build/lib/libMIOpen.so")" ]] ||
    fail "$folder has other functions than $build"
  quietly ctest --test-dir "$folder" --output-on-failure --no-tests=error --tests-regex '^example\.'
  rm -rf "$folder"
}

check opencl-only 'OpenCL ON, HIP OFF, miopenCreate uses OpenCL' -DTANDEM_HIP_LIBRARY=OFF
check hip-only 'OpenCL OFF, HIP ON \(amd\), miopenCreate uses HIP' \
  -DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON
