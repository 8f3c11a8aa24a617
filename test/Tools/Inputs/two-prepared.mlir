!rows = tensor<?x2xf16, #hgraph.dims<rows>>

func.func @main(%x: !rows {hgraph.name = "x"}) -> !rows {
  %b = hgraph.parameter "b" : tensor<2xf16>
  %c = hgraph.parameter "c" : tensor<2xf16>
  %d = hgraph.parameter "d" : tensor<2xf16>
  %square = hgraph.mul %b, %b : tensor<2xf16>
  %product = hgraph.mul %c, %d : tensor<2xf16>
  %0 = hgraph.add %x, %square : (!rows, tensor<2xf16>) -> !rows
  %1 = hgraph.mul %0, %product : (!rows, tensor<2xf16>) -> !rows
  return %1 : !rows
}
