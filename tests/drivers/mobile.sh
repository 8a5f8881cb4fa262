#!/bin/bash
# mobile.sh BUILD: runs each problem of the sanitizers' list on a simulated GPU with groups of 128
# threads and 16 KB of local memory. The solver that the library chooses must verify, and a warning
# that it passed over another is a failure too.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
build=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# tests/sanitizers/oclgrind.sh gives the reasons for Oclgrind's settings.
run_line() {
  local output
  if ! output=$(MIOPEN_FIND_MODE=FAST MIOPEN_COMPILE_PARALLEL_LEVEL=1 MIOPEN_DISABLE_CACHE=1 \
    MIOPEN_USER_DB_PATH=$scratch oclgrind --max-wgsize 128 --local-mem-size 16384 \
    --build-options -Dalways_inline=noinline \
    "$build/bin/tandem" "${@:2}" --iter 1 --device opencl:0 2>&1) || [[ $output == *Warning* ]]; then
    echo "$output"
    return 1
  fi
}

export -f run_line
export build scratch
grep -v '^#' "$here/../sanitizers/kernels.txt" |
  xargs -L 1 -P "$(nproc)" bash -c 'run_line "$@"' run_line
echo "Every problem verified within a mobile GPU's limits"
