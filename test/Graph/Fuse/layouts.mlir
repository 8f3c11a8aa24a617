// RUN: hidet-opt %s --hidet-fuse=remarks -o /dev/null 2>&1 | FileCheck %s

!m = tensor<512x512xf16>
!narrow = tensor<512x64xf16>

// CHECK-DAG: hgraph.neg not fused with hgraph.matmul: the product loads a stored copy faster
func.func @each_tile_would_compute_b(%x: !m, %w: !m) -> !m {
  %0 = hgraph.neg %w : !m
  %1 = hgraph.matmul %x, %0 : !m
  return %1 : !m
}

// CHECK-DAG: hgraph.abs fused with hgraph.matmul as its prologue
func.func @one_tile_reads_a(%x: !m, %w: !narrow) -> !narrow {
  %0 = hgraph.abs %x : !m
  %1 = hgraph.matmul %0, %w : (!m, !narrow) -> !narrow
  return %1 : !narrow
}

// CHECK-DAG: :[[@LINE+2]]:{{.*}} not fused with hgraph.matmul: the product would load each element by itself
func.func @filter_has_its_taps_last(%x: !m, %w: tensor<512x128x4xf16>) -> !m {
  %0 = hgraph.transpose %w [0, 2, 1] : (tensor<512x128x4xf16>) -> tensor<512x4x128xf16>
  %1 = hgraph.reshape %0 : (tensor<512x4x128xf16>) -> !m
  %2 = hgraph.matmul %x, %1 {transpose_b} : !m
  return %2 : !m
}

// CHECK-DAG: :[[@LINE+2]]:{{.*}} fused with hgraph.matmul as a view
func.func @heads_keep_their_runs(%x: tensor<8x512x64xf16>, %w: !m) -> !m {
  %0 = hgraph.transpose %x [1, 0, 2] : (tensor<8x512x64xf16>) -> tensor<512x8x64xf16>
  %1 = hgraph.reshape %0 : (tensor<512x8x64xf16>) -> !m
  %2 = hgraph.matmul %1, %w : !m
  return %2 : !m
}

// CHECK-DAG: hgraph.transpose not fused with hgraph.matmul: each element would be stored by itself
func.func @large_result_is_turned(%x: !m) -> !m {
  %0 = hgraph.matmul %x, %x : !m
  %1 = hgraph.transpose %0 [1, 0] : (!m) -> !m
  return %1 : !m
}
