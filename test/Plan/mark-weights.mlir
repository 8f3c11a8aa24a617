// RUN: hidet-opt %s --hidet-convert-graph-to-task --hidet-convert-task-to-plan --hidet-mark-weights \
// RUN:   | FileCheck %s

!m = tensor<64x64xf16>

// The first kernel has nothing to overlap. The second may read its input early, but not a state.
// CHECK: htask.task @exp(
// CHECK-NOT: htask.weights
// CHECK: htask.task @matmul({{.*}}htask.weights = array<i32: 1>
// CHECK: htask.task @add(
// CHECK-NOT: htask.weights
// CHECK: hplan.entry
func.func @main(%x: !m, %w: !m, %state: !hgraph.state<!m>) -> !m {
  %0 = hgraph.exp %x : !m
  %1 = hgraph.matmul %0, %w : !m
  %2 = hgraph.read %state : !m
  %3 = hgraph.add %1, %2 : !m
  return %3 : !m
}
