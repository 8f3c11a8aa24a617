// RUN: hidet-opt %s --split-input-file --hidet-task-pipeline=remarks=true -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: FileCheck %s --input-file=%t
// RUN: hidet-opt %s --split-input-file --hidet-task-pipeline -o %t 2>&1 | not grep remark

// REMARK: :[[@LINE+3]]:8: remark: matmul uses the plain schedule: the matmul templates take only f16, bf16, f32 and f64
// CHECK: htask.task @matmul_c0{{.*}}i32{{.*}} #htask.schedule<plain,
func.func @main(%a: tensor<64x64xi32>, %b: tensor<64x64xi32>) -> tensor<64x64xi32> {
  %c = hgraph.matmul %a, %b : (tensor<64x64xi32>, tensor<64x64xi32>) -> tensor<64x64xi32>
  return %c : tensor<64x64xi32>
}

// -----

// REMARK: remark: matmul uses the plain schedule: an operand is empty
// CHECK: htask.task @matmul_c0{{.*}}f16{{.*}} #htask.schedule<plain,
func.func @main(%a: tensor<64x0xf16>, %b: tensor<0x64xf16>) -> tensor<64x64xf16> {
  %c = hgraph.matmul %a, %b : (tensor<64x0xf16>, tensor<0x64xf16>) -> tensor<64x64xf16>
  return %c : tensor<64x64xf16>
}
