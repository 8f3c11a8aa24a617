// RUN: hidet-opt %s --hidet-task-pipeline=space=0 | FileCheck %s --check-prefix=ONE
// RUN: hidet-opt %s --hidet-task-pipeline="space=1 target=sm_86" | FileCheck %s --check-prefix=FEW

// With static sizes and nothing to measure, one candidate is enough.
// ONE: module attributes {htask.space = 0 : i64, htask.target = "sm_90a"
// ONE: htask.task @matmul_c0{{.*}} attributes {cost = {{.*}}, schedule = #htask.schedule<
// ONE: hplan.dispatch [@matmul_c0] ins

// A search ends with the plain schedule, which judges the others.
// FEW: module attributes {htask.space = 1 : i64, htask.target = "sm_86"
// FEW: htask.task @[[LAST:matmul_c[2-9]]]({{.*}} #htask.schedule<plain, {{.*}}>, trusted}
// FEW: hplan.dispatch [@matmul_c0, @matmul_c1, {{.*}}@[[LAST]]] ins
func.func @main(%a: tensor<512x512xf16>, %b: tensor<512x512xf16>) -> tensor<512x512xf16> {
  %c = hgraph.matmul %a, %b : (tensor<512x512xf16>, tensor<512x512xf16>) -> tensor<512x512xf16>
  return %c : tensor<512x512xf16>
}
