#!/bin/bash
# A build with both backends works on a machine with either runtime, and says what the other lacks.
# It also works beside a GPU that is too new for the installed ROCm.
source "$(dirname "$0")/common.sh"

# without SONAME BACKEND_THAT_IS_LEFT: an empty file early on the loader's path hides a library.
without() {
  mkdir "$scratch/$1"
  touch "$scratch/$1/$1"
  local -x LD_LIBRARY_PATH=$scratch/$1:$LD_LIBRARY_PATH
  expect "its runtime is missing .*$1" "$build/bin/tandem" devices
  expect "^On $2:.*${output_of_example[portable]}" "$build/examples/portable"
}

unset TANDEM_DEVICE
without libamdhip64.so.6 opencl
without libOpenCL.so.1 hip

export HIP_STAND_IN_DEVICES=gfx950
expect "unusable: .*cannot compile for gfx950" "$build/bin/tandem" devices
expect "^On opencl:.*${output_of_example[portable]}" "$build/examples/portable"
HIP_STAND_IN_DEVICES=gfx950,gfx90a expect "^On hip:1" "$build/examples/portable"
