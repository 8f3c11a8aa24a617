// RUN: hidet-opt %s --split-input-file --verify-diagnostics

func.func @width(%x: tensor<4xf32>) {
  // expected-error @+1 {{reads 'f32' as 'i16'; they must have one width, of 8 to 64 bits}}
  %0 = hgraph.bitcast %x : (tensor<4xf32>) -> tensor<4xi16>
  return
}

// -----

func.func @shape(%x: tensor<4xf32>) {
  // expected-error @+1 {{result has the shape [2]; it must be [4]}}
  %0 = hgraph.bitcast %x : (tensor<4xf32>) -> tensor<2xi32>
  return
}
