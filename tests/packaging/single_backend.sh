#!/bin/bash
# On a machine with one backend's packages, Tandem chooses that backend, builds, offers the same
# functions, and runs its clients, which find it installed.
source "$(dirname "$0")/common.sh"

# check NAME SUMMARY OPTION TARGET...: a folder beside the first has the same paths, for ccache.
check() {
  local folder=$build-$1
  expect "Tandem: $2" cmake -S "$root" -B "$folder" -G Ninja --fresh \
    -C "$build/tests/packaging/settings.cmake" -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON "$3"
  quietly cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target MIOpen tandem_program example_portable "${@:4}"
  [[ $(exports_of "$folder/lib/libMIOpen.so") == "$(exports_of "$build/lib/libMIOpen.so")" ]] ||
    fail "$folder has other functions than $build"
  quietly ctest --test-dir "$folder" --output-on-failure --no-tests=error \
    --tests-regex '^example\.|^packaging\.installation'
  rm -rf "$folder"
}

check opencl-only 'OpenCL ON, HIP OFF, miopenCreate uses OpenCL' -DTANDEM_HIP_LIBRARY=OFF \
  example_miopen_opencl example_boost_compute tandem_tests
check hip-only 'OpenCL OFF, HIP ON \(amd\), miopenCreate uses HIP' \
  -DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON example_miopen_hip hip_stand_in
