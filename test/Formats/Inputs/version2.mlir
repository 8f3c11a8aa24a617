!Row = tensor<4xf32>
!Number = tensor<f32>
!Some = tensor<?xf32, #hgraph.dims<count>>

// Doubles x until its sum is at least 75, and negates it if that sum is over 100. Writes the first
// row of x to the second of the state, and counts up to the greatest element of x.
func.func @main(%x: tensor<2x2xf16> {hgraph.name = "x"},
                %state: !hgraph.state<tensor<2x2xf16>> {hgraph.name = "state"}) -> (!Row, !Some) {
  %limit = hgraph.constant dense<75.0> : !Number
  %true = hgraph.constant dense<true> : tensor<i1>
  %wide = hgraph.cast %x : (tensor<2x2xf16>) -> tensor<2x2xf32>
  %flat = hgraph.reshape %wide : (tensor<2x2xf32>) -> !Row
  %grown:2 = hgraph.while %true (%flat, %limit) : (!Row, !Number) -> (!Row, !Number) {
  ^bb0(%a: !Row, %unused: !Number):
    %twice = hgraph.add %a, %a : !Row
    %sum = hgraph.reduce sum %twice [0] : (!Row) -> !Number
    %again = hgraph.less %sum, %limit : (!Number, !Number) -> tensor<i1>
    hgraph.yield %again, %twice, %sum : tensor<i1>, !Row, !Number
  }
  %hundred = hgraph.constant dense<100.0> : !Number
  %large = hgraph.greater %grown#1, %hundred : (!Number, !Number) -> tensor<i1>
  %y = hgraph.if %large -> !Row {
    %0 = hgraph.neg %grown#0 : !Row
    hgraph.yield %0 : !Row
  } else {
    hgraph.yield %grown#0 : !Row
  }

  %old = hgraph.read %state : tensor<2x2xf16>
  %row = hgraph.slice %x starts [0, 0] sizes [1, 2] : (tensor<2x2xf16>) -> tensor<1x2xf16>
  %new = hgraph.update %old, %row axes [] starts [1, 0] steps [1, 1]
      : (tensor<2x2xf16>, tensor<1x2xf16>) -> tensor<2x2xf16>
  hgraph.write %new to %state : tensor<2x2xf16>

  %most = hgraph.reduce max %flat [0] : (!Row) -> !Number
  %size = hgraph.cast %most : (!Number) -> tensor<i64>
  hgraph.define ["count"] = %size for "range" : tensor<i64>
  %range = hgraph.iota {axis = 0} : !Some
  return %y, %range : !Row, !Some
}
