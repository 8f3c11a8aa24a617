// --entry chooses the function that is run, checked and saved.

// RUN: %setup
// RUN: hidet-run %s --device=cpu | FileCheck %s --check-prefix=MAIN
// RUN: hidet-run %s --device=cpu --entry main | FileCheck %s --check-prefix=MAIN
// MAIN: output 0: i32[2] -1 -2

// RUN: hidet-run %s --device=cpu --entry square --check --save square.hidet | FileCheck %s
// RUN: hidet-run square.hidet | FileCheck %s
// RUN: hidet-run %s --device=sim --entry square | FileCheck %s
// RUN: hidet-opt %s --hidet-pipeline=target=cpu -o lowered.mlir
// RUN: hidet-run lowered.mlir --device=cpu --entry square --check | FileCheck %s
// CHECK: output 0: i32[3] 9 16 25

// RUN: not hidet-run %s --device=cpu --entry cube 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: {{.*}}entry.mlir: there is no entry 'cube'; it has main, square

// RUN: not hidet-run square.hidet --entry main 2>&1 | FileCheck %s --check-prefix=SAVED
// SAVED: error: --entry is unsupported for a .hidet file

func.func @main() -> tensor<2xi32> {
  %x = hgraph.constant dense<[1, 2]> : tensor<2xi32>
  %0 = hgraph.neg %x : tensor<2xi32>
  return %0 : tensor<2xi32>
}

func.func @square(%zeros: tensor<3xi32>) -> tensor<3xi32> {
  %start = hgraph.constant dense<[3, 4, 5]> : tensor<3xi32>
  %x = hgraph.add %zeros, %start : tensor<3xi32>
  %0 = hgraph.mul %x, %x : tensor<3xi32>
  return %0 : tensor<3xi32>
}
