// The flags of hidet-run and the options of the pipelines come from one table.

// RUN: hidet-run --help | FileCheck %s --check-prefix=HELP
// RUN: hidet-opt --help | FileCheck %s --check-prefix=HELP
// HELP: parallel-k{{.*}}: default, disabled, search or a number from 1 to 256 (default: default)

// RUN: not hidet-run %s --device=cpu --conv-mma=fast 2>&1 | FileCheck %s --check-prefix=VALUE
// VALUE: error: unsupported conv-mma 'fast', expected mma, tf32, tf32x3 or simt

// The divisor is made up as zeros.
// RUN: not hidet-run %s --device=cpu
// RUN: hidet-run %s --device=cpu --check-indices=0 --check | FileCheck %s --check-prefix=UNCHECKED
// UNCHECKED: output 0: {{.*}} 0 0 0 0

func.func @main(%x: tensor<4xi32>, %y: tensor<4xi32>) -> tensor<4xi32> {
  %0 = hgraph.checked divisor %y [] for "div" : tensor<4xi32>
  %1 = hgraph.div %x, %0 : tensor<4xi32>
  return %1 : tensor<4xi32>
}
