// Convolutions follow `mma`, unless `conv-mma` sets them apart.

// RUN: hidet-opt %s --hidet-graph-pipeline | FileCheck %s -DCONV=mma -DPRODUCT=mma
// RUN: hidet-opt %s --hidet-graph-pipeline=mma=tf32 | FileCheck %s -DCONV=tf32 -DPRODUCT=tf32
// RUN: hidet-opt %s --hidet-graph-pipeline=conv-mma=tf32 | FileCheck %s -DCONV=tf32 -DPRODUCT=mma
// RUN: hidet-opt %s --hidet-graph-pipeline="mma=tf32 conv-mma=mma" | FileCheck %s -DCONV=mma -DPRODUCT=tf32
// CHECK: .matmul {{.*}}mma = #hgraph.mma<[[CONV]]>{{.*}}72
// CHECK: .matmul {{.*}}mma = #hgraph.mma<[[PRODUCT]]>{{.*}}128
func.func @main(%x: tensor<1x6x6x8xf32>, %w: tensor<16x3x3x8xf32>, %a: tensor<128x128xf32>)
    -> (tensor<1x4x4x16xf32>, tensor<128x128xf32>) {
  %0 = hgraph.conv %x, %w strides [1, 1] dilations [1, 1] before [0, 0] after [0, 0] {groups = 1}
      : (tensor<1x6x6x8xf32>, tensor<16x3x3x8xf32>) -> tensor<1x4x4x16xf32>
  %1 = hgraph.matmul %a, %a : tensor<128x128xf32>
  return %0, %1 : tensor<1x4x4x16xf32>, tensor<128x128xf32>
}
