// A model beyond a limit is refused with that limit.

// RUN: %setup && %python %S/Inputs/make_large.py
// DEFINE: %{run} = hidet-run --device=cpu

// RUN: %{run} rank-32.mlir --check
// RUN: not %{run} rank-33.mlir 2>&1 | FileCheck %s --check-prefix=RANK
// RUN: not %{run} rank-32.mlir --input 0=rank.npy 2>&1 | FileCheck %s --check-prefix=RANK
// RANK: unsupported rank 33; the most is 32

// RUN: not %{run} elements.mlir 2>&1 | FileCheck %s --check-prefix=ELEMENTS
// ELEMENTS: elements.mlir:1:{{.*}}unsupported shape [72057594037927937]; the most is 2^56 elements

// RUN: not %{run} ops.mlir 2>&1 | FileCheck %s --check-prefix=OPS
// OPS: unsupported size: the graph has 1048577 ops; the most is 1048576

// RUN: %{run} quoted.mlir
// RUN: not %{run} brackets.mlir 2>&1 | FileCheck %s --check-prefix=BRACKETS
// RUN: not hidet-opt brackets.mlir 2>&1 | FileCheck %s --check-prefix=BRACKETS
// BRACKETS: brackets.mlir: unsupported nesting in line 2: brackets may be 256 deep
// RUN: not %{run} signs.mlir 2>&1 | FileCheck %s --check-prefix=SIGNS
// SIGNS: expression nests deeper than 256 levels

// RUN: not %{run} product.mlir 2>&1 | FileCheck %s --check-prefix=LONG
// RUN: not %{run} remainders.mlir 2>&1 | FileCheck %s --check-prefix=LONG
// RUN: not %{run} quotients.mlir 2>&1 | FileCheck %s --check-prefix=LONG
// LONG: expression overflows 64 bits, or is too long

// The depth of a graph has no limit of its own: no pass recurses over it.
// RUN: sh -c 'ulimit -s 256 && exec "$@"' sh %{run} chain.mlir
// RUN: rm ops.mlir
