// RUN: hidet-opt %s --split-input-file --hidet-task-pipeline=target=sm_80 \
// RUN:   | FileCheck %s --implicit-check-not=htask.check
// RUN: hidet-opt %s --split-input-file --hidet-pipeline=target=sm_90a \
// RUN:   | FileCheck %s --check-prefix=LOWERED

// The kernel that first uses the indices checks them, and no other.
// CHECK:      htask.task @gather
// CHECK-NEXT: htask.check index %in0 [100] for "gather"
// CHECK:      hplan.entry @main
// CHECK-COUNT-2: hplan.dispatch
// CHECK-NEXT: hplan.return
// LOWERED:      %[[REPORT:.*]] = htask.report index [100] for "gather"
// LOWERED-NEXT: htask.launch {{.*}}%[[REPORT]]
func.func @main(%x: tensor<100x8xf32>, %y: tensor<100x4xf32>, %i: tensor<3xi64>)
    -> (tensor<3x8xf32>, tensor<3x4xf32>) {
  %0 = hgraph.gather %x, %i {axis = 0} : (tensor<100x8xf32>, tensor<3xi64>) -> tensor<3x8xf32>
  %1 = hgraph.gather %y, %i {axis = 0} : (tensor<100x4xf32>, tensor<3xi64>) -> tensor<3x4xf32>
  return %0, %1 : tensor<3x8xf32>, tensor<3x4xf32>
}

// -----

// Indices that are weights are checked by a step that runs at load.
// CHECK:      htask.task @checked
// CHECK-NEXT: htask.check index
// CHECK:      htask.task @gather
func.func @main(%x: tensor<100x8xf32>) -> tensor<3x8xf32> {
  %i = hgraph.parameter "i" : tensor<3xi64>
  %0 = hgraph.gather %x, %i {axis = 0} : (tensor<100x8xf32>, tensor<3xi64>) -> tensor<3x8xf32>
  return %0 : tensor<3x8xf32>
}

// -----

// A check that stands alone gets a task.
// CHECK:      htask.task @checked
// CHECK-NEXT: htask.check index %in0 [1] for "an assertion"
func.func @main(%i: tensor<3xi32>) -> tensor<3xi32> {
  hgraph.check_indices %i within [1] for "an assertion" : tensor<3xi32>
  return %i : tensor<3xi32>
}
