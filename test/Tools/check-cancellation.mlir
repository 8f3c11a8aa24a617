// Terms that cancel magnify the rounding to tf32. The kernel is not to blame, but the output is off.

// RUN: not hidet-run %s --device=sim --target=sm_80 --check | FileCheck %s
// CHECK: check of step {{.*}}matmul{{.*}}: passed: relative error {{.*}}e-0{{[12]}},
// CHECK: check of output 0: FAILED

!m = tensor<32x32xf32>
func.func @main(%a: !m, %b: !m) -> !m {
  %far = hgraph.constant dense<100.0> : !m
  %0 = hgraph.add %a, %far : !m
  %1 = hgraph.matmul %far, %b {mma = #hgraph.mma<simt>} : !m
  %2 = hgraph.matmul %0, %b {mma = #hgraph.mma<tf32>} : !m
  %3 = hgraph.sub %2, %1 : !m
  return %3 : !m
}
