// A .hidet file holds weights as runs read them. This one has 1 MiB in f32.

// RUN: %setup
// DEFINE: %{save} = %without_driver hidet-run %s --random-weights --save m.hidet
// RUN: %{save} --device=cpu --fp16 --output-dir direct 2>&1 | grep 'seeded random: 1$'
// RUN: find m.hidet -size +511k -size -640k | grep m.hidet
// RUN: hidet-run m.hidet --output-dir loaded --json - | grep '"weight_steps": 0'
// RUN: cmp direct/output_0.npy loaded/output_0.npy

// The host prepares them for a GPU that is absent.
// RUN: %{save} --target=sm_90a --fp16
// RUN: find m.hidet -size +511k -size -640k | grep m.hidet
// RUN: %{save} --target=sm_80 --int8-weights
// RUN: find m.hidet -size +255k -size -384k | grep m.hidet
// RUN: %with_mock_gpu hidet-run m.hidet --json - | grep '"weight_steps": 0'

// Weights that replace them are given as the graph has them.
// RUN: hidet-run %S/Inputs/prepared.mlir --device=cpu --random-weights --save other.hidet
// RUN: hidet-run other.hidet --weights b.safetensors --input x=x.npy | grep 'f16.2, 2. 101 402 103 404'

// Other weights stay as they are stored, unless they were folded with one that is replaced.
// RUN: hidet-run %S/Inputs/two-prepared.mlir --device=cpu --weights three.safetensors --save two.hidet
// RUN: hidet-run two.hidet --weights b.safetensors --input x=x.npy --save new.hidet | FileCheck %s
// RUN: hidet-run new.hidet --input x=x.npy | FileCheck %s
// CHECK: f16[2, 2] 303 3216 309 3232
// RUN: not hidet-run two.hidet --weights c.safetensors --input x=x.npy 2>&1 | grep "missing weights: 'd'"

func.func @main(%x: tensor<2x512xf32>) -> tensor<2x512xf32> {
  %w = hgraph.parameter "w" : tensor<512x512xf32>
  %0 = hgraph.matmul %x, %w : (tensor<2x512xf32>, tensor<512x512xf32>) -> tensor<2x512xf32>
  return %0 : tensor<2x512xf32>
}
