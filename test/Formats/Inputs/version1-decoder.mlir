module {
  func.func @main(%arg0: tensor<?x?xi64, #hgraph.dims<batch, seq>> {hgraph.name = "tokens"}, %arg1: tensor<?xi32, #hgraph.dims<batch>> {hgraph.name = "cache.selection"}, %arg2: tensor<?xi32, #hgraph.dims<slots>> {hgraph.name = "cache.lengths"}, %arg3: tensor<?x1x?x8xf32, #hgraph.dims<slots, capacity>> {hgraph.name = "cache.keys.0"}, %arg4: tensor<?x1x?x8xf32, #hgraph.dims<slots, capacity>> {hgraph.name = "cache.values.0"}) -> tensor<?x260xf32, #hgraph.dims<batch>> {
    %0 = hgraph.gather %arg2, %arg1 {axis = 0 : i64} : (tensor<?xi32, #hgraph.dims<slots>>, tensor<?xi32, #hgraph.dims<batch>>) -> tensor<?xi32, #hgraph.dims<batch>>
    %1 = hgraph.cast %0 : (tensor<?xi32, #hgraph.dims<batch>>) -> tensor<?xi64, #hgraph.dims<batch>>
    %2 = hgraph.parameter "embedding" : tensor<260x8xf32>
    %3 = hgraph.parameter "positions" : tensor<16x8xf32>
    %4 = hgraph.parameter "layer0_1_scale" : tensor<8xf32>
    %5 = hgraph.parameter "layer0_1_bias" : tensor<8xf32>
    %6 = hgraph.parameter "layer0_q" : tensor<8x8xf32>
    %7 = hgraph.parameter "layer0_q_bias" : tensor<8xf32>
    %8 = hgraph.parameter "layer0_k" : tensor<8x8xf32>
    %9 = hgraph.parameter "layer0_k_bias" : tensor<8xf32>
    %10 = hgraph.parameter "layer0_v" : tensor<8x8xf32>
    %11 = hgraph.parameter "layer0_v_bias" : tensor<8xf32>
    %12 = hgraph.parameter "layer0_out" : tensor<8x8xf32>
    %13 = hgraph.parameter "layer0_out_bias" : tensor<8xf32>
    %14 = hgraph.parameter "layer0_2_scale" : tensor<8xf32>
    %15 = hgraph.parameter "layer0_2_bias" : tensor<8xf32>
    %16 = hgraph.parameter "layer0_up" : tensor<8x8xf32>
    %17 = hgraph.parameter "layer0_up_bias" : tensor<8xf32>
    %18 = hgraph.parameter "layer0_down" : tensor<8x8xf32>
    %19 = hgraph.parameter "layer0_down_bias" : tensor<8xf32>
    %20 = hgraph.parameter "final_scale" : tensor<8xf32>
    %21 = hgraph.parameter "final_bias" : tensor<8xf32>
    %22 = hgraph.gather %2, %arg0 {axis = 0 : i64} : (tensor<260x8xf32>, tensor<?x?xi64, #hgraph.dims<batch, seq>>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %23 = hgraph.iota {axis = 0 : i64} : tensor<?xi64, #hgraph.dims<seq>>
    %24 = hgraph.reshape %1 : (tensor<?xi64, #hgraph.dims<batch>>) -> tensor<?x1xi64, #hgraph.dims<batch>>
    %25 = hgraph.add %23, %24 : (tensor<?xi64, #hgraph.dims<seq>>, tensor<?x1xi64, #hgraph.dims<batch>>) -> tensor<?x?xi64, #hgraph.dims<batch, seq>>
    %26 = hgraph.gather %3, %25 {axis = 0 : i64} : (tensor<16x8xf32>, tensor<?x?xi64, #hgraph.dims<batch, seq>>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %27 = hgraph.add %22, %26 : tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %28 = hgraph.layer_norm %27, %4, %5 {axis = 2 : i64, epsilon = 1.000000e-05 : f64} : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8xf32>, tensor<8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %29 = hgraph.matmul %28, %6 {transpose_b} : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8x8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %30 = hgraph.add %29, %7 : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %31 = hgraph.reshape %30 : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>) -> tensor<?x?x1x8xf32, #hgraph.dims<batch, seq>>
    %32 = hgraph.transpose %31 [0, 2, 1, 3] : (tensor<?x?x1x8xf32, #hgraph.dims<batch, seq>>) -> tensor<?x1x?x8xf32, #hgraph.dims<batch, seq>>
    %33 = hgraph.matmul %28, %8 {transpose_b} : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8x8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %34 = hgraph.add %33, %9 : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %35 = hgraph.reshape %34 : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>) -> tensor<?x?x1x8xf32, #hgraph.dims<batch, seq>>
    %36 = hgraph.transpose %35 [0, 2, 1, 3] : (tensor<?x?x1x8xf32, #hgraph.dims<batch, seq>>) -> tensor<?x1x?x8xf32, #hgraph.dims<batch, seq>>
    %37 = hgraph.matmul %28, %10 {transpose_b} : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8x8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %38 = hgraph.add %37, %11 : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %39 = hgraph.reshape %38 : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>) -> tensor<?x?x1x8xf32, #hgraph.dims<batch, seq>>
    %40 = hgraph.transpose %39 [0, 2, 1, 3] : (tensor<?x?x1x8xf32, #hgraph.dims<batch, seq>>) -> tensor<?x1x?x8xf32, #hgraph.dims<batch, seq>>
    %41 = hgraph.attention %32, %36, %40 cache(%arg3, %arg4, %arg2, %arg1) {causal, scale = 0.35355339060000002 : f64} : (tensor<?x1x?x8xf32, #hgraph.dims<batch, seq>>, tensor<?x1x?x8xf32, #hgraph.dims<batch, seq>>, tensor<?x1x?x8xf32, #hgraph.dims<batch, seq>>, tensor<?x1x?x8xf32, #hgraph.dims<slots, capacity>>, tensor<?x1x?x8xf32, #hgraph.dims<slots, capacity>>, tensor<?xi32, #hgraph.dims<slots>>, tensor<?xi32, #hgraph.dims<batch>>) -> tensor<?x1x?x8xf32, #hgraph.dims<batch, seq>>
    %42 = hgraph.transpose %41 [0, 2, 1, 3] : (tensor<?x1x?x8xf32, #hgraph.dims<batch, seq>>) -> tensor<?x?x1x8xf32, #hgraph.dims<batch, seq>>
    %43 = hgraph.reshape %42 : (tensor<?x?x1x8xf32, #hgraph.dims<batch, seq>>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %44 = hgraph.matmul %43, %12 {transpose_b} : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8x8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %45 = hgraph.add %44, %13 : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %46 = hgraph.add %27, %45 : tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %47 = hgraph.layer_norm %46, %14, %15 {axis = 2 : i64, epsilon = 1.000000e-05 : f64} : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8xf32>, tensor<8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %48 = hgraph.matmul %47, %16 {transpose_b} : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8x8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %49 = hgraph.add %48, %17 : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %50 = hgraph.gelu_tanh %49 : tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %51 = hgraph.matmul %50, %18 {transpose_b} : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8x8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %52 = hgraph.add %51, %19 : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>, tensor<8xf32>) -> tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %53 = hgraph.add %46, %52 : tensor<?x?x8xf32, #hgraph.dims<batch, seq>>
    %54 = hgraph.slice %53 starts [0, seq - 1, 0] sizes [batch, 1, 8] : (tensor<?x?x8xf32, #hgraph.dims<batch, seq>>) -> tensor<?x1x8xf32, #hgraph.dims<batch>>
    %55 = hgraph.reshape %54 : (tensor<?x1x8xf32, #hgraph.dims<batch>>) -> tensor<?x8xf32, #hgraph.dims<batch>>
    %56 = hgraph.layer_norm %55, %20, %21 {axis = 1 : i64, epsilon = 1.000000e-05 : f64} : (tensor<?x8xf32, #hgraph.dims<batch>>, tensor<8xf32>, tensor<8xf32>) -> tensor<?x8xf32, #hgraph.dims<batch>>
    %57 = hgraph.matmul %56, %2 {transpose_b} : (tensor<?x8xf32, #hgraph.dims<batch>>, tensor<260x8xf32>) -> tensor<?x260xf32, #hgraph.dims<batch>>
    return %57 : tensor<?x260xf32, #hgraph.dims<batch>>
  }
}

