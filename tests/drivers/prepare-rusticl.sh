#!/bin/bash
# prepare-rusticl.sh PREFIX BUILD: unpacks Debian 13's rusticl, and fills PREFIX/build with copies of
# the tests' programs that can load it. Nothing is mounted, so an ordinary container will do. Run the
# copies with PREFIX/usr/lib/clc open as descriptor 8.
set -euo pipefail
prefix=$1 build=$2
libraries=$prefix/usr/lib/x86_64-linux-gnu
"$(dirname "$(realpath "$0")")/../../tools/install-debian" "$prefix" trixie mesa-opencl-icd

# The driver reads libclc from a fixed path, which is replaced by one of the same length. It seeks
# Clang's headers in ../lib from Clang's library.
LC_ALL=C sed -i --follow-symlinks 's|/usr/lib/clc/|/dev/fd/8////|g' "$libraries/libRusticlOpenCL.so.1"
ln -sfn llvm-19/lib "$prefix/usr/lib/lib"

# The driver needs its release's C library, and so that release's loader. The tests start themselves
# and the system's shell, so each program must name the loader itself.
copies=$prefix/build
rm -rf "$copies"
mkdir -p "$copies"/{bin,tests}
ln -s "$build/lib" "$copies"
ln -s "$build"/tests/{tandem,data,solitary} "$copies/tests"
for program in bin/tandem tests/tandem_tests tests/first_use; do
  cp "$build/$program" "$copies/$program"
  patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" --force-rpath \
    --set-rpath "$libraries:$build/lib" "$copies/$program"
done
