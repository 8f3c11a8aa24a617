// RUN: hidet-opt %s --split-input-file --verify-diagnostics

func.func @inner(%a: tensor<2x3xf32>, %b: tensor<4x5xf32>) {
  // expected-error @below {{sums over a dim of 3 in `a` and of 4 in `b`}}
  %0 = hgraph.matmul %a, %b : (tensor<2x3xf32>, tensor<4x5xf32>) -> tensor<2x5xf32>
  return
}

// -----

func.func @symbolic_inner(%a: tensor<2x?xf32, #hgraph.dims<k>>, %b: tensor<4x5xf32>) {
  // expected-error @below {{sums over a dim of k in `a` and of 4 in `b`}}
  %0 = hgraph.matmul %a, %b : (tensor<2x?xf32, #hgraph.dims<k>>, tensor<4x5xf32>) -> tensor<2x5xf32>
  return
}

// -----

func.func @batch(%a: tensor<2x4x4xf32>, %b: tensor<3x4x4xf32>) {
  // expected-error @below {{cannot broadcast the batch dims [2] and [3]}}
  %0 = hgraph.matmul %a, %b : (tensor<2x4x4xf32>, tensor<3x4x4xf32>) -> tensor<3x4x4xf32>
  return
}

// -----

func.func @scalar(%a: tensor<f32>, %b: tensor<4xf32>) {
  // expected-error @below {{operand `a` has rank 0; it needs at least 1}}
  %0 = hgraph.matmul %a, %b : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @transposed_vector(%a: tensor<4x4xf32>, %b: tensor<4xf32>) {
  // expected-error @below {{operand `b` has rank 1; it needs at least 2 to be transposed}}
  %0 = hgraph.matmul %a, %b {transpose_b} : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @mixed(%a: tensor<4x4xf32>, %b: tensor<4x4xf16>) {
  // expected-error @below {{operand `b` has the element type 'f16'; it must be 'f32'}}
  %0 = hgraph.matmul %a, %b : (tensor<4x4xf32>, tensor<4x4xf16>) -> tensor<4x4xf32>
  return
}

// -----

func.func @booleans(%a: tensor<4x4xi1>) {
  // expected-error @below {{unsupported element type 'i1'}}
  %0 = hgraph.matmul %a, %a : tensor<4x4xi1>
  return
}

// -----

func.func @result(%a: tensor<4x4xf32>) {
  // expected-error @below {{has the result type 'tensor<4x5xf32>', but its operands give 'tensor<4x4xf32>'}}
  %0 = hgraph.matmul %a, %a : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x5xf32>
  return
}

// -----

func.func @mode_is_a_string(%a: tensor<4x4xf32>) {
  // expected-error @below {{attribute 'mma' failed to satisfy constraint}}
  %0 = hgraph.matmul %a, %a {mma = "simt"} : tensor<4x4xf32>
  return
}

// -----

func.func @one_operand(%a: tensor<4x4xf32>) {
  // expected-error @below {{expected 2 operands, but found 1}}
  %0 = hgraph.matmul %a : tensor<4x4xf32>
  return
}

// -----

func.func @odd_pairs(%a: tensor<4x8xf16>, %b: tensor<8x5xf16>) {
  // expected-error @below {{cannot pair the columns of 'tensor<4x5xf16>'}}
  %0 = hgraph.matmul %a, %b {hgraph.paired} : (tensor<4x8xf16>, tensor<8x5xf16>) -> tensor<4x2xi32>
  return
}
