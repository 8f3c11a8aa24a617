// No flag is dropped or taken for another.

// RUN: %setup
// RUN: not hidet-opt %linear --hidet-pipelin=target=cpu -o out 2>&1 | FileCheck %s
// RUN: not hidet-opt %linear -hidet-fuze 2>&1 | FileCheck %s
// RUN: not hidet-run %linear --half 2>&1 | FileCheck %s
// RUN: not hidet-translate --import-onnx m.onnx --hlep 2>&1 | FileCheck %s
// RUN: not hidet-lsp-server --hidet 2>&1 < /dev/null | FileCheck %s
// CHECK: Unknown command line argument '-{{-?}}h

// RUN: hidet-run -h | grep random-inputs
// RUN: hidet-opt -h | grep hidet-pipeline
// RUN: hidet-translate -h | grep import-onnx
// RUN: hidet-lsp-server -h | grep USAGE

// DEFINE: %{run} = hidet-run %linear --dim rows=1 --random-weights
// RUN: not %{run} --json a --json=b 2>&1 | FileCheck %s --check-prefix=TWICE
// RUN: not %{run} --fuse=0 --fuse 2>&1 | FileCheck %s --check-prefix=TWICE
// RUN: not hidet-opt %linear -o a -o b 2>&1 | FileCheck %s --check-prefix=TWICE
// RUN: not hidet-translate --import-onnx m.onnx -o a -o b 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: error: -{{.*}} is given twice

// A repeat that says the same loses nothing, and a pass may run twice.
// RUN: %{run} --device=cpu --device cpu
// RUN: hidet-opt %linear --canonicalize --canonicalize=top-down=false
