// RUN: hidet-opt %s --split-input-file --verify-diagnostics

func.func @main(%x: tensor<4xf32>) {
  // expected-error @below {{asks for the first [5]; that must be one number from 0 to 4}}
  %0 = hgraph.sort %x first [5] {axis = 0}
      : (tensor<4xf32>) -> tensor<5xi64>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @below {{has the axis 1}}
  %0 = hgraph.sort %x first [4] {axis = 1}
      : (tensor<4xf32>) -> tensor<4xi64>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @below {{has the unsupported kind `mean`}}
  %0 = hgraph.cumulate mean %x {axis = 0}
      : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %i: tensor<2xi64>, %u: tensor<2xf32>) {
  // expected-error @below {{has an input of rank 1; it must be 3}}
  %0 = hgraph.accumulate sum %x, %i, %u
      : (tensor<4xf32>, tensor<2xi64>, tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<1x4x3xf32>, %i: tensor<1x2x1xi64>, %u: tensor<1x2x3xf32>) {
  // expected-error @below {{has the unsupported kind `product`}}
  %0 = hgraph.accumulate product %x, %i, %u
      : (tensor<1x4x3xf32>, tensor<1x2x1xi64>, tensor<1x2x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @main(%x: tensor<1x4x3xf32>, %i: tensor<1x2x2xi64>, %u: tensor<1x2x3xf32>) {
  // expected-error @below {{has `positions` of the shape [1, 2, 2]; it must be [1, 2, 3], perhaps with 1 at either end}}
  %0 = hgraph.accumulate sum %x, %i, %u
      : (tensor<1x4x3xf32>, tensor<1x2x2xi64>, tensor<1x2x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @main(%x: tensor<1x4x3xf32>, %t: tensor<1x9x3xf32>, %i: tensor<1x7x1xi64>, %b: tensor<1x4x1xi64>) {
  // expected-error @below {{has `bounds` of the shape [1, 4, 1]; it must be [1, 5, 3]}}
  %0 = hgraph.reduce_bags sum %x, %t, %i, %b
      : (tensor<1x4x3xf32>, tensor<1x9x3xf32>, tensor<1x7x1xi64>, tensor<1x4x1xi64>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @main(%x: tensor<1x4x3xf32>, %t: tensor<1x9x3xf32>, %i: tensor<1x7x1xf32>, %b: tensor<1x5x1xi64>) {
  // expected-error @below {{has `indices` of the element type 'f32'}}
  %0 = hgraph.reduce_bags sum %x, %t, %i, %b
      : (tensor<1x4x3xf32>, tensor<1x9x3xf32>, tensor<1x7x1xf32>, tensor<1x5x1xi64>) -> tensor<1x4x3xf32>
  return
}
