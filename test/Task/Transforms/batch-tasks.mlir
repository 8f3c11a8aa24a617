// RUN: hidet-opt %s --split-input-file --hidet-convert-graph-to-task --hidet-batch-tasks | FileCheck %s

!v = tensor<64xf32>
!m = tensor<64x64xf32>

// CHECK: htask.task @batch(%in0: {{.*}}, %in1: {{.*}}) -> (%out0: {{.*}}, %out1:
// CHECK-COUNT-2: htask.compute
// CHECK-LABEL: func.func @main
// CHECK-NEXT: hgraph.reshape %arg2
// CHECK-NEXT: htask.call [@batch](%arg1, %
// CHECK-NEXT: htask.call [@add]
// CHECK-NEXT: htask.call [@mul]
func.func @main(%x: !m, %a: !v, %b: !v) -> !m {
  %0 = hgraph.exp %a : !v
  %1 = hgraph.add %x, %0 : (!m, !v) -> !m
  %2 = hgraph.reshape %b : (!v) -> tensor<64x1xf32>
  %3 = hgraph.sqrt %2 : tensor<64x1xf32>
  %4 = hgraph.mul %1, %3 : (!m, tensor<64x1xf32>) -> !m
  return %4 : !m
}

// -----

// What runs at load, what is large and what has a symbolic size stay by themselves.
!v = tensor<64xf32>
!large = tensor<1024x1024xf32>
!open = tensor<?xf32, #hgraph.dims<n>>

// CHECK-NOT: @batch
// CHECK-COUNT-4: htask.call
func.func @main(%a: !v, %b: !large, %c: !open) -> (!v, !v, !large, !open) {
  %w = hgraph.parameter "w" : !v
  %0 = hgraph.exp %a : !v
  %1 = hgraph.exp %w : !v
  %2 = hgraph.exp %b : !large
  %3 = hgraph.exp %c : !open
  return %0, %1, %2, %3 : !v, !v, !large, !open
}
