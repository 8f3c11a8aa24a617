// RUN: hidet-opt %s --split-input-file --hidet-convert-graph-to-task --hidet-batch-tasks --hidet-hoist-checks | FileCheck %s

!x = tensor<1x8xf32>
!i = tensor<1xi64>

// The positions follow from counters, so one kernel computes both.
// CHECK: htask.task @checks(%in0: {{.*}}, %in1: {{.*}}) ->
// CHECK-NEXT: htask.check position %in0 [1] for "first"
// CHECK-NEXT: htask.check position %in1 [1] for "second"
// CHECK-NOT: htask.check
// CHECK-LABEL: func.func @main
// CHECK: %[[AT:.*]]:2 = htask.call [@batch]
// CHECK-NEXT: htask.call [@checks](%[[AT]]#0, %[[AT]]#1)
func.func @main(%first: !hgraph.state<!i>, %second: !hgraph.state<!i>, %x0: !x) -> (!i, !i, !x) {
  %a = hgraph.read %first : !i
  %b = hgraph.read %second : !i
  %i = hgraph.neg %a : !i
  %x1 = hgraph.softmax %x0 {axis = 1} : (!x) -> !x
  %x2 = hgraph.softmax %x1 {axis = 1} : (!x) -> !x
  %x3 = hgraph.softmax %x2 {axis = 1} : (!x) -> !x
  %x4 = hgraph.softmax %x3 {axis = 1} : (!x) -> !x
  %x5 = hgraph.softmax %x4 {axis = 1} : (!x) -> !x
  %x6 = hgraph.softmax %x5 {axis = 1} : (!x) -> !x
  %x7 = hgraph.softmax %x6 {axis = 1} : (!x) -> !x
  %x8 = hgraph.softmax %x7 {axis = 1} : (!x) -> !x
  %j = hgraph.neg %b : !i
  %0 = hgraph.checked position %i [1] for "first" : !i
  %1 = hgraph.checked position %j [1] for "second" : !i
  return %0, %1, %x8 : !i, !i, !x
}

// -----

// The host must wait for the last index anyway.
!x = tensor<1x8xf32>
!i = tensor<1x8xi64>

// CHECK-NOT: @checks
// CHECK: func.func @main
// CHECK-NOT: @checks
func.func @main(%i: !i, %x0: !x) -> (!i, !i) {
  %x1 = hgraph.softmax %x0 {axis = 1} : (!x) -> !x
  %x2 = hgraph.softmax %x1 {axis = 1} : (!x) -> !x
  %x3 = hgraph.softmax %x2 {axis = 1} : (!x) -> !x
  %x4 = hgraph.softmax %x3 {axis = 1} : (!x) -> !x
  %x5 = hgraph.softmax %x4 {axis = 1} : (!x) -> !x
  %x6 = hgraph.softmax %x5 {axis = 1} : (!x) -> !x
  %x7 = hgraph.softmax %x6 {axis = 1} : (!x) -> !x
  %x8 = hgraph.softmax %x7 {axis = 1} : (!x) -> !x
  %x9 = hgraph.softmax %x8 {axis = 1} : (!x) -> !x
  %j = hgraph.cast %x9 : (!x) -> !i
  %0 = hgraph.checked position %i [1] for "early" : !i
  %1 = hgraph.checked position %j [1] for "late" : !i
  return %0, %1 : !i, !i
}
