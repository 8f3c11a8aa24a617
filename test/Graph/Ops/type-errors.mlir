// RUN: hidet-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<?x4xf32>) {
  // expected-error @below {{each `?` needs a name, as in tensor<?x768xf16, #hgraph.dims<seq>>}}
  %0 = hgraph.relu %a : tensor<?x4xf32>
  return
}

// -----

func.func @f(%a: tensor<*xf32>) {
  // expected-error @below {{a graph holds only ranked tensors}}
  %0 = hgraph.relu %a : tensor<*xf32>
  return
}

// -----

func.func @f(%a: tensor<4xf32, "other">) {
  // expected-error @below {{the only encoding is #hgraph.dims}}
  %0 = hgraph.relu %a : tensor<4xf32, "other">
  return
}

// -----

func.func @f(%a: tensor<4294967296x4294967296xf32>) {
  // expected-error @below {{its size overflows 64 bits}}
  %0 = hgraph.relu %a : tensor<4294967296x4294967296xf32>
  return
}

// -----

// expected-error @below {{#hgraph.dims names 1 dims, but the shape has 2 `?`}}
func.func private @f(tensor<?x?xf32, #hgraph.dims<n>>)

// -----

// expected-error @below {{expression #0 is the constant 4; write it in the shape}}
func.func private @f(tensor<?xf32, #hgraph.dims<n - n + 4>>)

// -----

// expected-error @below {{expression #0 is `lane`; it must be made of symbols and constants}}
func.func private @f(tensor<?xf32, #hgraph.dims<lane>>)

// -----

// expected-error @below {{argument #0 has hgraph.name = 3 : i64, expected a string}}
func.func private @f(tensor<4xf32> {hgraph.name = 3})

// -----

// expected-error @below {{has the unknown attribute "hgraph.nmae"}}
func.func private @f(tensor<4xf32> {hgraph.nmae = "x"})
