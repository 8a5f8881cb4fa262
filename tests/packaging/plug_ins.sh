#!/bin/bash
# A plug-in that does not load is explained by its cause.
source "$(dirname "$0")/common.sh"

mkdir -p "$scratch/bin" "$scratch/lib/tandem"
cp "$build/bin/tandem" "$scratch/bin"
cp "$build/lib/libtandem.so.1" "$scratch/lib"
plugin=$scratch/lib/tandem/libtandem_hip.so
expect_failure 'it was not built or installed' "$scratch/bin/tandem" devices

echo 'This is no library, and is long enough for the loader to read its header.' >"$plugin"
expect_failure 'install Tandem again' "$scratch/bin/tandem" devices

# An old driver lacks a call that a newer toolkit's headers ask for.
quietly "${CC:-cc}" -shared -fPIC -x c - -o "$plugin" \
  <<<'void newer_call(void); void start(void) { newer_call(); }'
expect_failure 'driver or library is older' "$scratch/bin/tandem" devices
