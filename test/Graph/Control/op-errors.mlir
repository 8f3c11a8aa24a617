// RUN: hidet-opt %s --split-input-file --verify-diagnostics

func.func @main(%c: tensor<i1>, %x: tensor<4xf32>) {
  // expected-error @below {{but its results are}}
  %0 = hgraph.if %c -> tensor<2xf32> {
    hgraph.yield %x : tensor<4xf32>
  } else {
    hgraph.yield %x : tensor<4xf32>
  }
  return
}

// -----

func.func @main(%c: tensor<i1>, %x: tensor<4xf32>) {
  // expected-error @below {{lets `n` vary, but that is no dim of its results}}
  hgraph.if %c varying ["n"] {
    hgraph.yield
  } else {
    hgraph.yield
  }
  return
}

// -----

func.func @main(%c: tensor<i1>, %x: tensor<4xf32>) {
  // expected-error @below {{must first yield the next condition}}
  %0 = hgraph.while %c (%x) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%a: tensor<4xf32>):
    hgraph.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @main(%c: tensor<i1>, %x: tensor<4xf32>) {
  // expected-error @below {{has a body that takes ()}}
  %0 = hgraph.while %c (%x) : (tensor<4xf32>) -> tensor<4xf32> {
    hgraph.yield %c, %x : tensor<i1>, tensor<4xf32>
  }
  return
}

// -----

func.func @main(%c: tensor<i1>, %x: tensor<4xf32>) {
  // expected-error @below {{starts with}}
  %0 = hgraph.while %c (%x) : (tensor<4xf32>) -> tensor<?xf32, #hgraph.dims<n>> {
  ^bb0(%a: tensor<?xf32, #hgraph.dims<n>>):
    hgraph.yield %c, %a : tensor<i1>, tensor<?xf32, #hgraph.dims<n>>
  }
  return
}

// -----

func.func @main(%x: tensor<2xi64>) {
  // expected-error @below {{has 2 sizes for 1 symbols}}
  hgraph.define ["n"] = %x for "a test" : tensor<2xi64>
  return
}

// -----

func.func @main(%s: !hgraph.state<tensor<4xf32>>) {
  // expected-error @below {{a graph holds only ranked tensors}}
  %0 = "hgraph.neg"(%s) : (!hgraph.state<tensor<4xf32>>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %v: tensor<2xf32>) {
  // expected-error @below {{is out of bounds}}
  %0 = hgraph.update %x, %v axes [] starts [3] steps [1] : (tensor<4xf32>, tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %v: tensor<2xf32>) {
  // expected-error @below {{has a step of 0}}
  %0 = hgraph.update %x, %v axes [] starts [0] steps [0] : (tensor<4xf32>, tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %v: tensor<2xf32>) {
  // expected-error @below {{has 1 axes, but 0 tensors of positions}}
  %0 = hgraph.update %x, %v axes [0] starts [0] steps [1] : (tensor<4xf32>, tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %v: tensor<2xf32>, %p: tensor<2xi64>) {
  // expected-error @below {{must list the axis 0 once, with the start 0 and the step 1}}
  %0 = hgraph.update %x, %v at(%p) axes [0] starts [1] steps [1] : (tensor<4xf32>, tensor<2xf32>, tensor<2xi64>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %v: tensor<2xf32>, %p: tensor<2xf32>) {
  // expected-error @below {{has positions of the element type}}
  %0 = hgraph.update %x, %v at(%p) axes [0] starts [0] steps [1] : (tensor<4xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %v: tensor<2xf32>, %p: tensor<3xi64>) {
  // expected-error @below {{each dim must be 1 or that of [2]}}
  %0 = hgraph.update %x, %v at(%p) axes [0] starts [0] steps [1] : (tensor<4xf32>, tensor<2xf32>, tensor<3xi64>) -> tensor<4xf32>
  return
}
