// RUN: hidet-opt %s --hidet-hoist-invariants | FileCheck %s

!T = tensor<4xf32>
!C = tensor<i1>

// CHECK-LABEL: @what_could_fail_stays
// CHECK-NEXT:    hgraph.exp
// CHECK-NEXT:    hgraph.while
// CHECK:           hgraph.gather
func.func @what_could_fail_stays(%c: !C, %x: !T, %at: tensor<4xi64>) -> !T {
  %r = hgraph.while %c (%x) : (!T) -> !T {
  ^bb0(%a: !T):
    %0 = hgraph.exp %x : !T
    %1 = hgraph.gather %0, %at {axis = 0} : (!T, tensor<4xi64>) -> !T
    %2 = hgraph.add %a, %1 : !T
    hgraph.yield %c, %2 : !C, !T
  }
  return %r : !T
}

// CHECK-LABEL: @unless_a_turn_is_sure
// CHECK:         hgraph.gather
// CHECK-NEXT:    hgraph.while
func.func @unless_a_turn_is_sure(%c: !C, %x: !T, %at: tensor<4xi64>) -> !T {
  %true = hgraph.constant dense<true> : !C
  %r = hgraph.while %true (%x) : (!T) -> !T {
  ^bb0(%a: !T):
    %0 = hgraph.gather %x, %at {axis = 0} : (!T, tensor<4xi64>) -> !T
    hgraph.yield %c, %0 : !C, !T
  }
  return %r : !T
}

// CHECK-LABEL: @a_state_that_is_written_varies
// CHECK-NEXT:    hgraph.read %arg2
// CHECK-NEXT:    hgraph.while
// CHECK-NEXT:      hgraph.read %arg1
func.func @a_state_that_is_written_varies(%c: !C, %s: !hgraph.state<!T>, %t: !hgraph.state<!T>) {
  hgraph.while %c () : () -> () {
    %0 = hgraph.read %s : !T
    %1 = hgraph.read %t : !T
    %2 = hgraph.add %0, %1 : !T
    hgraph.write %2 to %s : !T
    hgraph.yield %c : !C
  }
  return
}

// CHECK-LABEL: @what_leads_to_nothing_goes
// CHECK-NEXT:    hgraph.define ["n"]
// CHECK-NEXT:    hgraph.evaluate
// CHECK-NEXT:    return
func.func @what_leads_to_nothing_goes(%c: !C, %k: tensor<i64>) -> tensor<i64> {
  hgraph.define ["m"] = %k for "a test" : tensor<i64>
  hgraph.define ["n"] = %k for "a test" : tensor<i64>
  %unused = hgraph.if %c -> tensor<i64> {
    %0 = hgraph.evaluate [m] : tensor<i64>
    hgraph.yield %0 : tensor<i64>
  } else {
    hgraph.yield %k : tensor<i64>
  }
  %1 = hgraph.evaluate [n] : tensor<i64>
  return %1 : tensor<i64>
}
