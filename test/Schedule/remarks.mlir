// RUN: hidet-opt %s --split-input-file --hidet-task-pipeline="target=sm_90a remarks" -o %t.with 2>&1 \
// RUN:   | FileCheck %s
// RUN: hidet-opt %s --split-input-file --hidet-task-pipeline="target=cpu remarks" -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CPU --implicit-check-not="tensor cores"

// Remarks build kernels to look at them, and leave none behind.
// RUN: hidet-opt %s --split-input-file --hidet-task-pipeline=target=sm_90a | diff - %t.with

// CHECK: :[[@LINE+7]]:8: remark: hgraph.relu fused with hgraph.matmul as its epilogue
// CHECK: remark: matmul_relu ranks schedules by their estimated time: {{[0-9]+}} of wgmma, {{[0-9]+}} of mma_sync{{$}}
// CHECK: remark: matmul_relu has the candidate 'wgmma {{.*}}', on tensor cores{{$}}
// CPU: remark: {{.*}} has the candidate 'cpu_matmul
!T = tensor<2048x2048xf16>
func.func @main(%a: !T, %b: !T) -> !T {
  %0 = hgraph.matmul %a, %b : !T
  %1 = hgraph.relu %0 : !T
  return %1 : !T
}

// -----

// CHECK: remark: {{.*}} has the candidate '{{.*}}', on tensor cores, in tf32{{$}}
// CHECK: remark: {{.*}} has the candidate '{{.*}}', on tensor cores, as three tf32 products{{$}}
// CHECK: remark: {{.*}} has the candidate 'simt {{.*}}', without tensor cores: its mma is simt{{$}}
!T = tensor<512x512xf32>
func.func @main(%a: !T, %b: !T) -> !T {
  %0 = hgraph.matmul %a, %b {mma = #hgraph.mma<tf32>} : !T
  %1 = hgraph.matmul %0, %b : !T
  %2 = hgraph.matmul %1, %b {mma = #hgraph.mma<simt>} : !T
  return %2 : !T
}

// -----

// CHECK: remark: matmul has the candidate 'plain{{.*}}', without tensor cores: they take only f16, bf16, f32 and f64
func.func @main(%a: tensor<64x64xi32>) -> tensor<64x64xi32> {
  %0 = hgraph.matmul %a, %a : tensor<64x64xi32>
  return %0 : tensor<64x64xi32>
}

// -----

// CHECK: has the candidate 'skinny {{.*}}' for rows at_most 1, without tensor cores: its template does not use them
// CHECK: has the trusted candidate 'plain
!X = tensor<?x1024xf16, #hgraph.dims<rows>>
func.func @main(%x: !X, %w: tensor<1024x1024xf16>) -> !X {
  %0 = hgraph.matmul %x, %w {transpose_b} : (!X, tensor<1024x1024xf16>) -> !X
  return %0 : !X
}

// -----

// CHECK: remark: attention has the candidate 'attention_wgmma {{.*}}', on tensor cores{{$}}
!T = tensor<1x8x1024x64xf16>
func.func @main(%q: !T, %k: !T, %v: !T) -> !T {
  %0 = hgraph.attention %q, %k, %v {scale = 0.125} : (!T, !T, !T) -> !T
  return %0 : !T
}

// -----

// CHECK: remark: {{.*}} has the candidate 'lines {{[^']*}}'{{$}}
func.func @main(%x: tensor<64x512xf32>) -> tensor<64x512xf32> {
  %0 = hgraph.softmax %x {axis = 1} : (tensor<64x512xf32>) -> tensor<64x512xf32>
  return %0 : tensor<64x512xf32>
}
