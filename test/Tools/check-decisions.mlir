// A right run passes --check though its close decisions fall otherwise than on ref.

// RUN: %setup && %models
// RUN: hidet-run %s --device=cpu --check | FileCheck %s
// RUN: hidet-run %s --device=sim --target=sm_80 --check | FileCheck %s
// RUN: hidet-opt %s --hidet-graph-pipeline=target=cpu -o fused.mlir
// RUN: hidet-run fused.mlir --device=cpu --check | FileCheck %s
// CHECK-COUNT-5: check of output {{.}}: passed: equal (tolerance {{.*}}), where ref follows

// RUN: hidet-run encoder.onnx --device=cpu --check | FileCheck %s --check-prefix=ENCODER
// ENCODER: check of output 0: passed: {{.*}}, where ref follows the close decisions of the run

// Code that decides wrongly, or on a wrong operand, still fails. Here the graph of a lowered file
// is changed, and its code is not.
// RUN: hidet-opt %s --hidet-pipeline=target=cpu -o lowered.mlir
// RUN: sed 's/hgraph.round/hgraph.ceil/' lowered.mlir > other-op.mlir
// RUN: not hidet-run other-op.mlir --device=cpu --check | FileCheck %s --check-prefix=WRONG
// RUN: sed 's/hgraph.constant dense<1.0*e+04>/hgraph.constant dense<10001.0>/' lowered.mlir > other-scale.mlir
// RUN: not hidet-run other-scale.mlir --device=cpu --check | FileCheck %s --check-prefix=WRONG
// The mock GPU leaves zeros, on which its decisions agree with its outputs.
// RUN: %with_mock_gpu not hidet-run %s --check | FileCheck %s --check-prefix=WRONG
// WRONG: check of output 0: FAILED

!m = tensor<64x64xf32>
!two = tensor<2x64x64xf32>
!one = tensor<1x64x64xf32>
func.func @main(%a: !m, %b: !m)
    -> (!m, tensor<64x64xi32>, tensor<64x64xi1>, tensor<64x64xi64>, tensor<1x64x64xi64>) {
  %scale = hgraph.constant dense<1.0e4> : !m
  %product = hgraph.matmul %a, %b : !m
  %large = hgraph.mul %product, %scale : !m
  %rounded = hgraph.round %large : !m
  %integers = hgraph.cast %large : (!m) -> tensor<64x64xi32>
  %parity = hgraph.constant dense<2.0> : !m
  %odd = hgraph.mod %rounded, %parity : !m

  // The same product, but for its roundings.
  %scaled = hgraph.mul %a, %scale : !m
  %again = hgraph.matmul %scaled, %b : !m
  %less = hgraph.less %large, %again : (!m, !m) -> tensor<64x64xi1>
  %0 = hgraph.reshape %large : (!m) -> !one
  %1 = hgraph.reshape %again : (!m) -> !one
  %both = hgraph.concat %0, %1 {axis = 0} : (!one, !one) -> !two
  %best = hgraph.reduce arg_max %both [0] : (!two) -> tensor<64x64xi64>
  %top = hgraph.top_k %both {axis = 0, k = 1} : (!two) -> tensor<1x64x64xi64>
  return %odd, %integers, %less, %best, %top
      : !m, tensor<64x64xi32>, tensor<64x64xi1>, tensor<64x64xi64>, tensor<1x64x64xi64>
}
