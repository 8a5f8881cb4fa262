#!/bin/bash
# One HIP plug-in works on ROCm 5, 6 and 7, whether it finds the runtime or a framework has loaded
# its own. The stand-in poses as each release, with that release's files and symbols.
source "$(dirname "$0")/common.sh"

stand_in=$build/tests/hip_stand_in
export HIP_STAND_IN_DEVICES=gfx90a HIP_STAND_IN_CACHE=$stand_in/kernels
unset TANDEM_DEVICE TANDEM_MIOPEN_VERSION

linked=$(readelf --dynamic "$build/lib/tandem/libtandem_hip.so" | grep -E 'NEEDED.*(hip|amd)' || true)
[[ -z $linked ]] || fail "the plug-in links one release: $linked"

# make_wheel MAJOR: as in PyTorch's, the files have no version in their names.
make_wheel() {
  wheel=$scratch/wheel$1
  mkdir -p "$wheel"
  cp --dereference "$stand_in/rocm$1"/*.so "$wheel"
  ln -sf "$build/lib/libMIOpen.so.1" "$wheel/libMIOpen.so"
}

for pair in 5.2/2.17 5.7/2.20 6.0/3.0 6.4/3.4 7.0/3.5 7.12/3.5 7.13/3.6; do
  export HIP_STAND_IN_RELEASE=${pair%/*}
  major=${pair%%.*}
  LD_LIBRARY_PATH=$stand_in/rocm$major expect_example "$build/examples/portable" hip:0
  # Another runtime is on the loader's path, and would know nothing of the framework's stream.
  make_wheel "$major"
  expect "^MIOpen ${pair#*/} wrote 7$" "$build/tests/packaging/framework" "$wheel"
done
TANDEM_MIOPEN_VERSION=3.1 expect '^MIOpen 3.1 ' "$build/tests/packaging/framework" "$wheel"

# A copy of the library gives the command that makes it work.
cp --remove-destination "$build/lib/libMIOpen.so.1" "$wheel/libMIOpen.so"
expect_failure "ln -s PREFIX/lib/tandem $wheel/tandem" "$build/tests/packaging/framework" "$wheel"
ln -s "$build/lib/tandem" "$wheel/tandem"
expect ' wrote 7$' "$build/tests/packaging/framework" "$wheel"

# A folder that comes earlier wins over a later release, and ROCM_PATH serves when there is none.
mkdir "$scratch/rocm"
cp -r "$stand_in/rocm7" "$scratch/rocm/lib"
LD_LIBRARY_PATH='' ROCM_PATH=$scratch/rocm expect 'hip:0 .*Stand-in' "$build/bin/tandem" devices
rm "$scratch/rocm/lib"/libhiprtc*
LD_LIBRARY_PATH=$scratch/rocm/lib expect 'install libhiprtc.so.7' "$build/bin/tandem" devices
LD_LIBRARY_PATH=$stand_in/rocm6:$scratch/rocm/lib HIP_STAND_IN_RELEASE=6.4 \
  expect 'hip:0 .*Stand-in' "$build/bin/tandem" devices

# The release's own compiler says which GPUs it can build for.
export LD_LIBRARY_PATH=$stand_in/rocm6 HIP_STAND_IN_DEVICES=gfx1153
HIP_STAND_IN_RELEASE=6.3 expect 'HSA_OVERRIDE_GFX_VERSION=11.5.0' "$build/bin/tandem" devices
HIP_STAND_IN_RELEASE=6.4 expect '^\* hip:0' "$build/bin/tandem" devices

# A copy of the stand-in keeps its kernels beside itself.
unset HIP_STAND_IN_CACHE
HIP_STAND_IN_DEVICES=gfx90a MIOPEN_DISABLE_CACHE=1 \
  expect ' wrote 7$' "$build/tests/packaging/framework" "$wheel"
[[ -d $wheel/kernels ]] || fail "the stand-in in $wheel kept its kernels elsewhere"
