#!/usr/bin/env bash
# Packs the release archive into the build folder, and checks that it is small,
# needs only the C library, and runs from wherever it is unpacked.
set -euo pipefail
# shellcheck source=utils/setup.sh
source "$(dirname "$0")/setup.sh"

max_bytes=40000000

build_tools hidet-lsp-server HidetSharedRuntime
want_packages binutils xz-utils

say "Packing"
rm -rf "$build/release"
cpack --config "$build/CPackConfig.cmake" -B "$build/release"
archive=$(echo "$build"/release/*.tar.xz)
bytes=$(stat -c %s "$archive")
((bytes < max_bytes)) || fail "$archive has $bytes bytes; the limit is $max_bytes"

say "Checking $archive ($bytes bytes)"
unpacked=$(mktemp -d)
trap 'rm -rf "$unpacked"' EXIT
tar -xf "$archive" -C "$unpacked" --strip-components=1
cd "$unpacked"
if readelf -d bin/* lib/*.so | grep NEEDED | grep -vE '\[(libc\.so|libm\.so|ld-linux)'; then
  fail "the tools or the runtime need the shared libraries above"
fi
bin/hidet-opt examples/linear_relu.mlir --hidet-pipeline=target=sm_90a -o lowered.mlir
bin/hidet-run examples/linear_relu.mlir --dim rows=200 --check --cache-dir cache
