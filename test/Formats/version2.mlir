// Files of version 2, with state, a loop, a branch and a size from data. Inputs/version2.mlir is the
// graph of them all. Their code needs no more than SSE2, and they are never made again.

// REQUIRES: x86_64
// RUN: %setup
// RUN: %python -c "import struct; open('y.npy', 'wb').write( \
// RUN:   open('x.npy', 'rb').read()[:-8] + struct.pack('<4e', 7, 0, 1, 5))"
// DEFINE: %{file} =
// DEFINE: %{run} = hidet-run %S/Inputs/%{file} --device=cpu --input state=x.npy
// DEFINE: %{check} = %{run} --input x=x.npy | FileCheck %s --check-prefix=SMALL && \
// DEFINE:   %{run} --input x=y.npy | FileCheck %s --check-prefix=LARGE

// REDEFINE: %{file} = version2.mlir
// RUN: %{check}
// REDEFINE: %{file} = version2.mlirbc
// RUN: %{check}
// REDEFINE: %{file} = version2-lowered.mlir
// RUN: %{check}
// REDEFINE: %{file} = version2.hidet
// RUN: %{check}

// SMALL:      output 0: f32[4] 8 16 24 32
// SMALL-NEXT: output 1: f32[4] 0 1 2 3
// SMALL-NEXT: 'state': f16[2, 2] 1 2 1 2

// LARGE:      output 0: f32[4] -56 -0 -8 -40
// LARGE-NEXT: output 1: f32[7] 0 1 2 3
// LARGE-NEXT: 'state': f16[2, 2] 1 2 7 0
