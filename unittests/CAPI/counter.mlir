!Some = tensor<?xf32, #hgraph.dims<count>>

func.func @main(%s: !hgraph.state<tensor<3xf32>>, %size: tensor<i64>) -> !Some {
  %one = hgraph.constant dense<1.0> : tensor<3xf32>
  %old = hgraph.read %s : tensor<3xf32>
  %new = hgraph.add %old, %one : tensor<3xf32>
  hgraph.write %new to %s : tensor<3xf32>
  %scaled = hgraph.call_outside "scale"(%new) : (tensor<3xf32>) -> tensor<3xf32>
  hgraph.define ["count"] = %size for "the slice" : tensor<i64>
  %y = hgraph.slice %scaled starts [0] sizes [count] : (tensor<3xf32>) -> !Some
  return %y : !Some
}
