// Each kernel is held to the precision of its own ops, whatever --mma says.

// RUN: %setup
// RUN: hidet-run %s --device=sim --target=sm_80 --mma=simt --check --json report.json | FileCheck %s
// CHECK: check of step 0 (matmul at check-kernels.mlir:{{.*}}): passed: {{.*}}(tolerance 7.6e-06)
// CHECK: check of step 1 (matmul at check-kernels.mlir:{{.*}}): passed: {{.*}}(tolerance 9.8e-04)
// CHECK: check of output 0: passed: {{.*}}(tolerance 7.6e-06)
// CHECK: check of output 1: passed: {{.*}}(tolerance 1.4e-03)
// RUN: grep '"check_steps"' report.json

// A CPU has no tf32.
// RUN: hidet-run %s --device=cpu --check | FileCheck %s --check-prefix=CPU
// CPU: check of step 1 {{.*}}(tolerance 7.6e-06)

// The mock GPU leaves zeros, which only the first kernel is to blame for.
// RUN: %with_mock_gpu not hidet-run %s --check | FileCheck %s --check-prefix=WRONG
// WRONG: check of step 0 {{.*}}: FAILED
// WRONG: check of step 1 {{.*}}: passed: equal
// WRONG: check of output 1: FAILED

!m = tensor<32x32xf32>
func.func @main(%a: !m, %b: !m) -> (!m, !m) {
  %0 = hgraph.matmul %a, %b : !m
  %1 = hgraph.matmul %0, %b {mma = #hgraph.mma<tf32>} : !m
  return %0, %1 : !m, !m
}
