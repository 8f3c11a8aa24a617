// RUN: hidet-run %s --target=sm_90a --cache-dir=%t.cache --emit-ptx=- | FileCheck %s

// Weights that fit in L2 may stay there.
// RUN: sed 's/65536/1024/' %s > %t.small.mlir
// RUN: hidet-run %t.small.mlir --target=sm_90a --cache-dir=%t.cache --emit-ptx=%t.ptx
// RUN: FileCheck %s --check-prefix=SMALL < %t.ptx
// SMALL: .entry hidet_matmul
// SMALL-NOT: ld.global.cs

// In 8 bits, it takes twice as many, and a load has half the bytes.
// RUN: sed 's/65536/131072/' %s > %t.large.mlir
// RUN: hidet-run %t.large.mlir --int8-weights --target=sm_90a --cache-dir=%t.cache --emit-ptx=%t.ptx
// RUN: FileCheck %s --check-prefix=NARROW < %t.ptx
// NARROW: ld.global.cs.v2.b32

// A short product lets the next kernel start at once. Its row is no weight.
// CHECK-LABEL: .entry hidet_matmul_c0
// CHECK:         griddepcontrol.launch_dependents
// CHECK:         ld.global.cs.v4
// CHECK:         griddepcontrol.wait
// CHECK-NOT:     ld.global.cs
// CHECK:         ld.global.v4

// A long one does so after its wait.
// CHECK-LABEL: .entry hidet_matmul_1_c0
// CHECK-NOT:     griddepcontrol.launch_dependents
// CHECK:         ld.global.cs.v4
// CHECK:         griddepcontrol.wait
// CHECK:         griddepcontrol.launch_dependents

!X = tensor<1x768xf16>
!Y = tensor<1x65536xf16>

func.func @main(%x: !X) -> !Y {
  %short = hgraph.parameter "short" : tensor<768x768xf16>
  %long = hgraph.parameter "long" : tensor<65536x768xf16>
  %0 = hgraph.matmul %x, %short {transpose_b} : (!X, tensor<768x768xf16>) -> !X
  %1 = hgraph.matmul %0, %long {transpose_b} : (!X, tensor<65536x768xf16>) -> !Y
  return %1 : !Y
}
