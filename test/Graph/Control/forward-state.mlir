// RUN: hidet-opt %s --hidet-forward-state | FileCheck %s

!T = tensor<4xf32>

// CHECK-LABEL: @one_read_and_one_write
// CHECK-NEXT:    %[[OLD:.*]] = hgraph.read
// CHECK-NEXT:    %[[A:.*]] = hgraph.exp %[[OLD]]
// CHECK-NEXT:    %[[B:.*]] = hgraph.neg %[[A]]
// CHECK-NEXT:    hgraph.abs
// CHECK-NEXT:    hgraph.write %[[B]]
// CHECK-NEXT:    hgraph.call_outside
// CHECK-NEXT:    hgraph.read
// CHECK-NEXT:    return
func.func @one_read_and_one_write(%s: !hgraph.state<!T>) -> !T {
  %0 = hgraph.read %s : !T
  %1 = hgraph.exp %0 : !T
  hgraph.write %1 to %s : !T
  %2 = hgraph.read %s : !T
  %3 = hgraph.neg %2 : !T
  hgraph.write %3 to %s : !T
  %4 = hgraph.abs %0 : !T
  hgraph.call_outside "ends_the_run"(%4) : (!T) -> ()
  %5 = hgraph.read %s : !T
  hgraph.write %5 to %s : !T
  return %5 : !T
}
