// RUN: hidet-opt %s --hidet-inline-calls | FileCheck %s --implicit-check-not=@twice

!T = tensor<4xf32>

// CHECK-LABEL: func.func private @apart
// CHECK-NEXT:    hgraph.add
func.func private @apart(%x: !T) -> !T attributes {no_inline} {
  %0 = call @twice(%x) : (!T) -> !T
  return %0 : !T
}

func.func private @twice(%x: !T) -> !T {
  %0 = hgraph.add %x, %x : !T
  return %0 : !T
}

// CHECK-LABEL: func.func @main
// CHECK-NEXT:    %[[Y:.*]] = hgraph.add %arg0, %arg0
// CHECK-NEXT:    call @apart(%[[Y]])
func.func @main(%x: !T) -> !T {
  %0 = call @twice(%x) : (!T) -> !T
  %1 = call @apart(%0) : (!T) -> !T
  return %1 : !T
}
