// Reads that are padded, joined or picked stay whole vectors, with one predicate for each.

// RUN: hidet-opt %s --split-input-file --hidet-task-pipeline=target=sm_80 --hidet-apply-schedule \
// RUN:   --hidet-inline-virtual-buffers | FileCheck %s --implicit-check-not=xindex

!Image = tensor<8x14x14x64xf16>

// The copy has a predicate, and so needs no clamps.
// CHECK-LABEL: htask.task @matmul_c0
// CHECK:       htask.copy_async %in0[
// CHECK-NOT:   max(
// CHECK-SAME:  lanes 8 if
func.func @main(%x: !Image, %w: tensor<64x3x3x64xf16>) -> !Image {
  %0 = hgraph.conv %x, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1] {groups = 1}
      : (!Image, tensor<64x3x3x64xf16>) -> !Image
  return %0 : !Image
}

// -----

// CHECK-LABEL: htask.task @pad_matmul_c0
// CHECK:       htask.copy_async %in0[{{.*}} lanes 8 if
func.func @main(%x: tensor<250x48xf16>, %w: tensor<64x64xf16>) -> tensor<256x64xf16> {
  %0 = hgraph.pad constant %x before [1, 8] after [5, 8] : (tensor<250x48xf16>) -> tensor<256x64xf16>
  %1 = hgraph.matmul %0, %w : (tensor<256x64xf16>, tensor<64x64xf16>) -> tensor<256x64xf16>
  return %1 : tensor<256x64xf16>
}

// -----

// CHECK-LABEL: htask.task @neg_concat_c0
// CHECK:       htask.load {{.*}}, lane + min({{.*}}) * 8] {{.*}} -> vector<8xf16>
// CHECK:       htask.load {{.*}}, lane + max({{.*}}) * 8] {{.*}} -> vector<8xf16>
func.func @main(%x: tensor<256x24xf16>, %y: tensor<256x40xf16>) -> tensor<256x64xf16> {
  %0 = hgraph.neg %y : tensor<256x40xf16>
  %1 = hgraph.concat %x, %0 {axis = 1}
      : (tensor<256x24xf16>, tensor<256x40xf16>) -> tensor<256x64xf16>
  return %1 : tensor<256x64xf16>
}

// -----

// CHECK-LABEL: htask.task @gather_c0
// CHECK:       htask.load %in0[{{.*}} -> i64
// CHECK-NOT:   htask.load
// CHECK:       htask.load %in1[%{{[0-9]+}}, {{.*}} -> vector<{{4|8}}xf16>
func.func @main(%table: tensor<999x768xf16>, %ids: tensor<128xi64>) -> tensor<128x768xf16> {
  %0 = hgraph.gather %table, %ids {axis = 0}
      : (tensor<999x768xf16>, tensor<128xi64>) -> tensor<128x768xf16>
  return %0 : tensor<128x768xf16>
}
