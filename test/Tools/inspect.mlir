// Looking at the compiler's work needs no dims, no weights and no GPU.

// RUN: %setup
// RUN: hidet-run %linear --target=sm_80 --print-input-graph --dump-graph-ir new/ir | FileCheck %s
// RUN: grep -r hgraph.fusion new/ir
// CHECK: hgraph.matmul

// RUN: touch file
// RUN: not hidet-run %linear --target=sm_80 --dump-graph-ir file 2>&1 | FileCheck %s --check-prefix=FILE
// FILE: error: cannot dump the IR into 'file': Not a directory

// RUN: hidet-run --version | FileCheck %s --check-prefix=VERSION
// VERSION: hidet-run {{[0-9]+\.[0-9]+\.[0-9]+}}
