// RUN: hidet-opt %s --split-input-file --verify-diagnostics

func.func @rows(%sorted: tensor<3x9xf32>, %x: tensor<2x5xf32>) {
  // expected-error @+1 {{has sorted rows of the shape [3, 9]; it must have a last dim, and before that only the first dims of the values, [2, 5]}}
  %0 = hgraph.search %sorted, %x : (tensor<3x9xf32>, tensor<2x5xf32>) -> tensor<2x5xi64>
  return
}

// -----

func.func @types(%sorted: tensor<9xf32>, %x: tensor<5xf16>) {
  // expected-error @+1 {{'f16'}}
  %0 = hgraph.search %sorted, %x : (tensor<9xf32>, tensor<5xf16>) -> tensor<5xi64>
  return
}
