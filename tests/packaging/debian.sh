#!/bin/bash
# The Debian package names what it needs, apt can satisfy that, and its files serve a client.
source "$(dirname "$0")/common.sh"

quietly cpack --config "$build/CPackConfig.cmake" -B "$scratch/package"
package=$(echo "$scratch"/package/*.deb)
for needed in opencl-icd ocl-icd-libopencl1 libfmt libstdc; do
  expect "$needed" dpkg-deb --field "$package" Depends
done
# The package must not tie itself to the ROCm that it was built with.
expect 'libamdhip64-7 \| libamdhip64-6' dpkg-deb --field "$package" Recommends
[[ $(dpkg-deb --field "$package" Depends) != *amdhip* ]] || fail "the package depends on one ROCm"
expect '^Inst tandem ' apt-get install --simulate "$package"

dpkg-deb --extract "$package" "$scratch/system"
expect '^\* ' "$scratch/system/usr/bin/tandem" devices
copy_client
build_client "$scratch/with-cmake" -DCMAKE_PREFIX_PATH="$scratch/system/usr"
