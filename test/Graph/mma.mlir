// RUN: hidet-opt %s --hidet-resolve-mma | FileCheck %s -DMODE=mma
// RUN: hidet-opt %s --hidet-resolve-mma=mma=simt | FileCheck %s -DMODE=simt
// RUN: hidet-opt %s --hidet-convert-graph-to-task | FileCheck %s -DMODE=mma
// RUN: hidet-opt %s | hidet-opt --hidet-resolve-mma=mma=simt --hidet-fuse \
// RUN:   --hidet-convert-graph-to-task | FileCheck %s -DMODE=simt
// RUN: not hidet-opt %s --hidet-resolve-mma=mma=fast 2>&1 | FileCheck %s --check-prefix=BAD

// The default is `mma` in the op, the task and the option. An op's own value
// wins over the option, even if it is the default.
// CHECK: .matmul {{.*}}mma = #hgraph.mma<[[MODE]]>
// CHECK: .matmul {{.*}}mma = #hgraph.mma<mma>
// CHECK: .matmul {{.*}}mma = #hgraph.mma<tf32x3>
// BAD: the option `mma` is 'fast'; it must be mma, tf32, tf32x3 or simt
func.func @main(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = hgraph.matmul %x, %x : tensor<4x4xf32>
  %1 = hgraph.matmul %0, %x {mma = #hgraph.mma<mma>} : tensor<4x4xf32>
  %2 = hgraph.matmul %1, %x {mma = #hgraph.mma<tf32x3>} : tensor<4x4xf32>
  return %2 : tensor<4x4xf32>
}
