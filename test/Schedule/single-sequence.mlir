// With a symbolic batch and length, one short sequence finds the schedule that
// it would get with static sizes.

// RUN: sed 's/?x?x/1x128x/; s/, #hgraph.dims<batch, seq>//' %s \
// RUN:   | hidet-opt --hidet-task-pipeline > %t
// RUN: hidet-opt %s --hidet-task-pipeline >> %t
// RUN: FileCheck %s < %t

// CHECK: #htask.schedule<wgmma, [[KNOBS:[^>]*]]>
// CHECK: module attributes
// CHECK: #htask.schedule<wgmma, [[KNOBS]]>

!x = tensor<?x?x3072xf16, #hgraph.dims<batch, seq>>
!y = tensor<?x?x768xf16, #hgraph.dims<batch, seq>>
func.func @main(%x: !x) -> !y {
  %w = hgraph.parameter "w" : tensor<3072x768xf16>
  %y = hgraph.matmul %x, %w : (!x, tensor<3072x768xf16>) -> !y
  return %y : !y
}
