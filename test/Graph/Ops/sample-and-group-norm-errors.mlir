// RUN: hidet-opt %s --split-input-file --verify-diagnostics

func.func @main(%x: tensor<4x4xf32>, %a: tensor<4x4xf32>) {
  // expected-error @+1 {{has 2 axes and 1 tensors of coordinates; it needs 1 to 3 of both}}
  %0 = hgraph.sample linear %x at(%a) axes [0, 1] outside edge
      : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @main(%x: tensor<4x4xf32>, %a: tensor<4x4xf32>, %b: tensor<4x4xf32>) {
  // expected-error @+1 {{has the axis 1 more than once}}
  %0 = hgraph.sample linear %x at(%a, %b) axes [1, 1] outside edge
      : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @main(%x: tensor<4x4xf32>, %a: tensor<4x4xf32>) {
  // expected-error @+1 {{has the axis 2}}
  %0 = hgraph.sample linear %x at(%a) axes [2] outside edge
      : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf16>, %a: tensor<4xf16>) {
  // expected-error @+1 {{they must be f32 or f64, of rank 1}}
  %0 = hgraph.sample linear %x at(%a) axes [0] outside edge
      : (tensor<4xf16>, tensor<4xf16>) -> tensor<4xf16>
  return
}

// -----

func.func @main(%x: tensor<4xi32>, %a: tensor<4xf32>) {
  // expected-error @+1 {{blends elements of the type 'i32'; it must be a float}}
  %0 = hgraph.sample cubic %x at(%a) axes [0] outside zeros
      : (tensor<4xi32>, tensor<4xf32>) -> tensor<4xi32>
  return
}

// -----

func.func @main(%x: tensor<4x4xf32>, %a: tensor<4x3xf32>) {
  // expected-error @+1 {{dim #1 must be 1 or 4}}
  %0 = hgraph.sample nearest %x at(%a) axes [0] outside zeros
      : (tensor<4x4xf32>, tensor<4x3xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %a: tensor<4xf32>) {
  // expected-error @+1 {{has an input of rank 1; it needs a batch and channels}}
  %0 = hgraph.group_norm %x, %a {groups = 2, epsilon = 0.0}
      : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<2x4xf32>, %a: tensor<4xf32>) {
  // expected-error @+1 {{has 3 groups; they must divide the 4 channels}}
  %0 = hgraph.group_norm %x, %a {groups = 3, epsilon = 0.0}
      : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @main(%x: tensor<2x4xf32>, %a: tensor<2xf32>) {
  // expected-error @+1 {{operand #1 has the shape [2]; it must be [4]}}
  %0 = hgraph.group_norm %x, %a {groups = 2, epsilon = 0.0}
      : (tensor<2x4xf32>, tensor<2xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @main(%x: tensor<2x4xf32>, %a: tensor<4xi8>) {
  // expected-error @+1 {{operand #1 has the element type 'i8'; it must be a float}}
  %0 = hgraph.group_norm %x, %a {groups = 2, epsilon = 0.0}
      : (tensor<2x4xf32>, tensor<4xi8>) -> tensor<2x4xf32>
  return
}

// -----

func.func @main(%x: tensor<2x4xf32>, %a: tensor<4xf32>) {
  // expected-error @+1 {{it must be finite and at least 0}}
  %0 = hgraph.group_norm %x, %a {groups = 2, epsilon = -1.0}
      : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return
}
