// A decoder of version 1 generates the tokens that 0.1.0 did: its graph, with the cache as tensors,
// its lowered file, and the saved file with its own sampler. Their code needs no more than SSE2.

// REQUIRES: x86_64
// RUN: %setup
// RUN: %python %S/Inputs/make_weights.py %S/Inputs/version1-decoder.mlir decoder.safetensors
// DEFINE: %{model} =
// DEFINE: %{run} = hidet-run %{model} --device=cpu --generate=8 --prompt=1,2,3 --prompt=200
// DEFINE: %{check} = %{run} > tokens.txt && \
// DEFINE:   %{run} --temperature=0.8 --seed=5 >> tokens.txt && \
// DEFINE:   %{run} --temperature=2 --top-k=20 --seed=5 >> tokens.txt && \
// DEFINE:   %{run} --stop-tokens=171,7,3 >> tokens.txt && \
// DEFINE:   FileCheck %s --match-full-lines < tokens.txt

// REDEFINE: %{model} = %S/Inputs/version1-decoder.mlir --weights=decoder.safetensors
// RUN: %{check}
// REDEFINE: %{model} = %S/Inputs/version1-decoder.mlir --weights=decoder.safetensors --fp16
// RUN: %{check}
// REDEFINE: %{model} = %S/Inputs/version1-decoder-lowered.mlir --weights=decoder.safetensors
// RUN: %{check}

// The saved file compiles nothing, and keeps its sampler when it is saved as version 2.
// REDEFINE: %{model} = %S/Inputs/version1-decoder.hidet --cache-dir=empty
// RUN: %{check}
// RUN: hidet-run %{model} --device=cpu --save=again.hidet
// REDEFINE: %{model} = again.hidet --cache-dir=empty
// RUN: %{check}
// RUN: mkdir -p empty && find empty -type f | not grep .

// CHECK:      tokens 0: 165,254,254,171,254,171,254,171
// CHECK-NEXT: tokens 1: 147,254,171,254,171,254,254,171
// CHECK:      tokens 0: 34,157,67,259,254,182,165,178
// CHECK-NEXT: tokens 1: 254,67,104,31,93,104,115,157
// CHECK:      tokens 0: 34,157,189,259,104,88,165,178
// CHECK-NEXT: tokens 1: 254,254,206,31,93,104,115,157
// CHECK:      tokens 0: 165,254,254,171
// CHECK-NEXT: tokens 1: 147,254,171
