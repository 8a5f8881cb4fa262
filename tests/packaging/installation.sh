#!/bin/bash
# An installation that has been moved serves clients through CMake and pkg-config, is small, and
# exports the public functions alone.
source "$(dirname "$0")/common.sh"

prefix=$scratch/moved
quietly cmake --install "$build" --prefix "$scratch/first" --strip
mv "$scratch/first" "$prefix"
libraries=$(dirname "$(find "$prefix" -name libtandem.so)")

megabytes=$(du --summarize --block-size=MB "$prefix" | cut -dM -f1)
((megabytes < 20)) || fail "the installation takes $megabytes MB"

declared=$(cat "$prefix"/include/*/*.h | grep -oE '\b(miopen|tandem)[A-Z]\w*\(' | tr -d '(' | sort -u)
for library in "$libraries"/lib{tandem,MIOpen}.so; do
  # MIGraphX links a few functions that it declares itself.
  difference=$(comm -3 <(echo "$declared") <(exports_of "$library" | grep -v '^miopenHidden'))
  [[ -z $difference ]] || fail "$library and the headers differ in:"$'\n'"$difference"
  runtime=$(readelf --dynamic "$library" | grep -E 'NEEDED.*(OpenCL|hip|cuda|nvrtc)' || true)
  [[ -z $runtime ]] || fail "$library links a runtime: $runtime"
done
for plugin in "$libraries"/tandem/*; do
  [[ $(exports_of "$plugin") == tandem_backend ]] || fail "$plugin exports more than its table"
done

expect '^\* ' "$prefix/bin/tandem" devices
expect '^\* ' "$prefix/bin/MIOpenDriver" devices

copy_client
build_client "$scratch/with-cmake" -DCMAKE_PREFIX_PATH="$prefix"

read -ra flags < <(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs tandem)
quietly "${CXX:-c++}" -std=c++20 "$scratch/client/portable.cpp" "${flags[@]}" -o "$scratch/portable"

# Through a link from another folder, the library still finds its backends.
mkdir "$scratch/links"
ln -s "$libraries/libtandem.so.1" "$scratch/links"
LD_LIBRARY_PATH=$scratch/links${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} expect_example "$scratch/portable"
