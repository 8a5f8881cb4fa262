#!/bin/bash
# oclgrind.sh BUILD: runs every portable kernel on Oclgrind's simulated GPU, which checks each
# access for its bounds and for races. It fails on any finding, wrong result or kernel left out.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
build=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Oclgrind crashes if two threads build at once, and lacks an intrinsic that inlining leaves behind.
# It logs what it finds, and leaves the exit status alone.
simulate() {
  local log
  log=$(mktemp -p "$scratch")
  if ! MIOPEN_COMPILE_PARALLEL_LEVEL=1 MIOPEN_DISABLE_CACHE=1 MIOPEN_USER_DB_PATH=$scratch \
    oclgrind --data-races --inst-counts --local-mem-size 65536 \
    --build-options "-Dalways_inline=noinline" \
    --log "$log.findings" "$@" >"$log.out" 2>&1 || [[ -s $log.findings ]]; then
    echo "Under Oclgrind, $* failed:"
    grep -hvE '^ +[0-9,]+ - |^$' "$log.out" "$log.findings" | head -n 60
    return 1
  fi
}

run_line() {
  MIOPEN_FIND_MODE=FAST MIOPEN_DEBUG_FIND_ONLY_SOLVER=$1 simulate "$build/bin/tandem" "${@:2}" \
    --iter 1 --device opencl:0
}

export -f simulate run_line
export build scratch
grep -v '^#' "$here/kernels.txt" | xargs -L 1 -P "$(nproc)" bash -c 'run_line "$@"' run_line

# No driver command reaches the tuner's kernels.
export TANDEM_TEST_DEVICES=opencl0
simulate "$build/tests/tandem_tests" --gtest_filter='Smoke/Tuner.RejectsAWrong*'

# A kernel's name follows its KERNEL(...), on that line or the next. The peak's kernel touches no
# memory, and those of narrow groups need matrix instructions, which Oclgrind lacks.
declared=$(find "$here/../../kernels_cl/portable" -name '*.cl' ! -name peak.cl ! -name 'narrow*.cl' \
  -exec cat {} + | tr '\n' ' ' |
  grep -oP '(?<!define TILE_)KERNEL\(\w+\) \K\w+(?=\()' | sort -u)
ran=$(grep -hoP "executed for kernel '\K\w+" "$scratch"/*.out | sort -u)
missed=$(comm -23 <(echo "$declared") <(echo "$ran"))
if [[ -n $missed ]]; then
  echo "No line of kernels.txt runs:" $missed
  exit 1
fi
echo "Oclgrind found nothing in $(wc -l <<<"$declared") kernels"
