# Sourced by the scripts here, each of which takes a finished build tree as its first argument.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
root=$(realpath "$here/../..")
build=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export MIOPEN_CUSTOM_CACHE_DIR=$build/tests/cache MIOPEN_USER_DB_PATH=$scratch/records

declare -A output_of_example=(
  [portable]='corner 0, edge 3, inside 12$'
  [boost_compute]='sum to 10$'
  [miopen_opencl]=' is 54$'
  [miopen_hip]=' is 12$'
)

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

# quietly COMMAND...: shows what it printed only if it fails.
quietly() {
  "$@" >"$scratch/log" 2>&1 || fail "$* failed:"$'\n'"$(<"$scratch/log")"
}

# expect PATTERN COMMAND...: it must succeed, and print a line that matches.
expect() {
  quietly "${@:2}"
  grep -qE -- "$1" "$scratch/log" || fail "${*:2} did not print '$1':"$'\n'"$(<"$scratch/log")"
}

# expect_failure TEXT COMMAND...: it must fail, and print the text.
expect_failure() {
  ! "${@:2}" >"$scratch/log" 2>&1 || fail "${*:2} succeeded"
  grep -qF -- "$1" "$scratch/log" || fail "${*:2} did not print '$1':"$'\n'"$(<"$scratch/log")"
}

# expect_example PROGRAM [ARGUMENT...]
expect_example() {
  expect "${output_of_example[$(basename "$1")]}" "$@"
}

# The client is a project of its own, outside the checkout.
copy_client() {
  cp -r "$here/client" "$scratch"
  cp "$root"/tools/examples/short/*.{c,cpp} "$scratch/client"
}

# build_client FOLDER [CMAKE_OPTION...]: builds the client there, and runs its programs.
build_client() {
  quietly cmake -S "$scratch/client" -B "$@"
  quietly cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  local program
  for program in "$1"/programs/*; do expect_example "$program"; done
}

# exports_of LIBRARY: the names alone, without their versions.
exports_of() {
  nm --dynamic --defined-only "$1" | awk '$2 != "A" { sub("@.*", "", $3); print $3 }' | sort
}
