// Greedy decoding as one graph: a prefill, and then a loop over the new tokens. The model is an
// embedding and one attention, with a cache for one sequence.

!Table = tensor<50x32xf32>
!Cache = !hgraph.state<tensor<1x1x64x32xf32>>
!Prompt = tensor<?xi64, #hgraph.dims<seq>>
!Rows = tensor<?x32xf32, #hgraph.dims<seq>>
!Heads = tensor<1x1x?x32xf32, #hgraph.dims<seq>>
!Head = tensor<1x1x1x32xf32>
!Count = tensor<1xi32>
!Token = tensor<1xi64>
!Tokens = tensor<8xi64>

func.func private @likeliest(%state: !Head) -> !Token {
  %output = hgraph.parameter "output" : !Table
  %row = hgraph.reshape %state : (!Head) -> tensor<1x32xf32>
  %logits = hgraph.matmul %row, %output {transpose_b}
      : (tensor<1x32xf32>, !Table) -> tensor<1x50xf32>
  %token = hgraph.reduce arg_max %logits [1] : (tensor<1x50xf32>) -> !Token
  return %token : !Token
}

func.func @main(%prompt: !Prompt {hgraph.name = "prompt"}, %keys: !Cache, %values: !Cache)
    -> !Tokens {
  hgraph.require [seq - 1, 57 - seq] else "the prompt must have 1 to 57 tokens"
  %embedding = hgraph.parameter "embedding" : !Table
  %zero = hgraph.constant dense<0> : !Count
  %one = hgraph.constant dense<1> : !Count
  %total = hgraph.constant dense<8> : !Count

  // The prefill puts the prompt in slot 0 of the cache, and gives the first new token.
  %rows = hgraph.gather %embedding, %prompt {axis = 0} : (!Table, !Prompt) -> !Rows
  %x = hgraph.reshape %rows : (!Rows) -> !Heads
  %y = hgraph.attention %x, %x, %x cache(%keys, %values, %zero, %zero) {scale = 0.125, causal}
      : (!Heads, !Heads, !Heads, !Cache, !Cache, !Count, !Count) -> !Heads
  %end = hgraph.slice %y starts [0, 0, seq - 1, 0] sizes [1, 1, 1, 32] : (!Heads) -> !Head
  %first = func.call @likeliest(%end) : (!Head) -> !Token
  %begun = hgraph.broadcast %first : (!Token) -> !Tokens
  %prompt_length = hgraph.evaluate [seq] : !Count

  %true = hgraph.constant dense<true> : tensor<i1>
  %last:4 = hgraph.while %true (%one, %prompt_length, %first, %begun)
      : (!Count, !Count, !Token, !Tokens) -> (!Count, !Count, !Token, !Tokens) {
  ^bb0(%i: !Count, %length: !Count, %token: !Token, %tokens: !Tokens):
    %row = hgraph.gather %embedding, %token {axis = 0} : (!Table, !Token) -> tensor<1x32xf32>
    %new = hgraph.reshape %row : (tensor<1x32xf32>) -> !Head
    %state = hgraph.attention %new, %new, %new cache(%keys, %values, %length, %zero)
        {scale = 0.125, causal} : (!Head, !Head, !Head, !Cache, !Cache, !Count, !Count) -> !Head
    %next = func.call @likeliest(%state) : (!Head) -> !Token
    %more = hgraph.update %tokens, %next at(%i) axes [0] starts [0] steps [1]
        : (!Tokens, !Token, !Count) -> !Tokens
    %j = hgraph.add %i, %one : !Count
    %longer = hgraph.add %length, %one : !Count
    %open = hgraph.less %j, %total : (!Count, !Count) -> tensor<1xi1>
    %again = hgraph.reshape %open : (tensor<1xi1>) -> tensor<i1>
    hgraph.yield %again, %j, %longer, %next, %more : tensor<i1>, !Count, !Count, !Token, !Tokens
  }
  return %last#3 : !Tokens
}
