// Attention that writes a cache runs, although nothing uses its result.

// RUN: hidet-opt %s --hidet-task-pipeline=target=sm_80 | FileCheck %s
// CHECK: hplan.input "" : <state [1, 1, 8, 32], f16>
// CHECK: hplan.dispatch [@attention_c0] {{.*}} updates [1, 2]

!Row = tensor<1x1x1x32xf16>
!Cache = !hgraph.state<tensor<1x1x8x32xf16>>

func.func @main(%x: !Row, %keys: !Cache, %values: !Cache, %lengths: tensor<1xi32>, %slots: tensor<1xi32>) {
  %0 = hgraph.attention %x, %x, %x cache(%keys, %values, %lengths, %slots) {scale = 1.0}
      : (!Row, !Row, !Row, !Cache, !Cache, tensor<1xi32>, tensor<1xi32>) -> !Row
  return
}
