// On the mock GPU, whatever is timed takes 250 us, so each of eight launches takes 31.25.
// A copy of 16 MiB thus moves 134 GB/s.

// RUN: %setup
// RUN: %with_mock_gpu hidet-run %s --random-weights --trace trace.json --json report.json \
// RUN:   | FileCheck %s
// CHECK: step us share TFLOP/s GB/s x floor ops: schedule

// RUN: FileCheck %s --check-prefix=JSON < report.json
// JSON: "profile": [
// JSON: "floor_us": 11.71875,
// JSON: "f16[512, 512]"
// JSON: "name": "matmul"
// JSON: "share": 0.5,

// RUN: FileCheck %s --check-prefix=TRACE < trace.json
// TRACE: "traceEvents":[{{.*}}"dur":31.25,{{.*}}"ph":"X",{{.*}}"ts":0},{{.*}}"ts":31.25}]

// A lowered file knows as much.
// RUN: hidet-opt %s --hidet-pipeline -o lowered.mlir
// RUN: %with_mock_gpu hidet-run lowered.mlir --random-weights --profile | FileCheck %s

!m = tensor<512x512xf16>
func.func @main(%x: !m, %rows: tensor<125xi64>) -> (!m, tensor<125x512xf16>) {
  // 2 * 512^3 flops and three matrices.
  // CHECK-NEXT: 0 31.25 50.0% 8.590 50.3 2.7 matmul at profile.mlir:[[@LINE+2]]:
  %w = hgraph.parameter "w" : !m
  %0 = hgraph.matmul %x, %w {transpose_b} : !m
  // Only the rows that are picked count.
  // CHECK-NEXT: 1 31.25 50.0% 0.000 8.2 16.3 gather
  %1 = hgraph.gather %x, %rows {axis = 0} : (!m, tensor<125xi64>) -> tensor<125x512xf16>
  return %0, %1 : !m, tensor<125x512xf16>
}
// CHECK-NEXT: profile: 62.50 us in 2 kernels
// CHECK-NEXT: memory: weights 524,288 bytes; arena 1,177,600, for live tensors of at most 1,177,600
