#!/bin/bash
# A project fetches the latest commit with FetchContent, and builds the library as part of itself.
source "$(dirname "$0")/common.sh"

copy_client
options=(-G Ninja -C "$build/tests/packaging/settings.cmake" -DFETCHCONTENT_BASE_DIR="$scratch"
  -DTANDEM_URL="file://$root" -DTANDEM_COMMIT="$(git -C "$root" rev-parse HEAD)"
  -DBUILD_TESTING=ON -DTANDEM_HIP=OFF)

# The first folder only makes the clone. The second lies in it as the build tree does in the
# checkout, and a link puts the generated header in its usual place. So the compiler is given the
# same relative paths, and ccache has the objects.
quietly cmake -S "$scratch/client" -B "$scratch/first" "${options[@]}"
mkdir "$scratch/tandem-src/build"
mv "$scratch/tandem-build/core" "$scratch/tandem-src/build"
ln -s "$scratch/tandem-src/build/core" "$scratch/tandem-build"
CCACHE_BASEDIR=$scratch build_client "$scratch/tandem-src/build" "${options[@]}"
[[ ! -e $scratch/tandem-build/tests ]] || fail "the client's BUILD_TESTING built Tandem's tests"
