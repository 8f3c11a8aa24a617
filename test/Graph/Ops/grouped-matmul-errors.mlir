// RUN: hidet-opt %s --split-input-file --verify-diagnostics

func.func @rank(%a: tensor<8x4xf32>, %b: tensor<4x5xf32>, %ends: tensor<2xi32>) {
  // expected-error @below {{operand `b` has rank 2; it must be 3}}
  %0 = hgraph.grouped_matmul %a, %b, %ends : (tensor<8x4xf32>, tensor<4x5xf32>, tensor<2xi32>) -> tensor<8x5xf32>
  return
}

// -----

func.func @elements(%a: tensor<8x4xf32>, %b: tensor<2x4x5xf16>, %ends: tensor<2xi32>) {
  // expected-error @below {{operand `b` has the element type 'f16'; it must be 'f32', as that of `a`}}
  %0 = hgraph.grouped_matmul %a, %b, %ends : (tensor<8x4xf32>, tensor<2x4x5xf16>, tensor<2xi32>) -> tensor<8x5xf32>
  return
}

// -----

func.func @booleans(%a: tensor<8x4xi1>, %b: tensor<2x4x5xi1>, %ends: tensor<2xi32>) {
  // expected-error @below {{operands have the unsupported element type 'i1'}}
  %0 = hgraph.grouped_matmul %a, %b, %ends : (tensor<8x4xi1>, tensor<2x4x5xi1>, tensor<2xi32>) -> tensor<8x5xi1>
  return
}

// -----

func.func @type_of_ends(%a: tensor<8x4xf32>, %b: tensor<2x4x5xf32>, %ends: tensor<2xf32>) {
  // expected-error @below {{operand `ends` has the element type 'f32'; it must be i32 or i64}}
  %0 = hgraph.grouped_matmul %a, %b, %ends : (tensor<8x4xf32>, tensor<2x4x5xf32>, tensor<2xf32>) -> tensor<8x5xf32>
  return
}

// -----

func.func @inner(%a: tensor<8x4xf32>, %b: tensor<2x4x5xf32>, %ends: tensor<2xi32>) {
  // expected-error @below {{sums over a dim of 4 in `a` and of 5 in `b`}}
  %0 = hgraph.grouped_matmul %a, %b, %ends {transpose_b} : (tensor<8x4xf32>, tensor<2x4x5xf32>, tensor<2xi32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @groups(%a: tensor<8x4xf32>, %b: tensor<2x4x5xf32>, %ends: tensor<3xi32>) {
  // expected-error @below {{has 3 ends and 2 matrices in `b`; they must be equal, and at least 1}}
  %0 = hgraph.grouped_matmul %a, %b, %ends : (tensor<8x4xf32>, tensor<2x4x5xf32>, tensor<3xi32>) -> tensor<8x5xf32>
  return
}
