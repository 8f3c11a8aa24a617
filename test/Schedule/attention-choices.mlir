// RUN: hidet-opt %s --split-input-file --hidet-graph-pipeline --hidet-task-pipeline=target=sm_90a | FileCheck %s
// RUN: hidet-opt %s --split-input-file --hidet-graph-pipeline --hidet-task-pipeline=target=sm_80 \
// RUN:   | FileCheck %s --check-prefix=AMPERE

// Many queries go to the tensor cores.
// CHECK: schedule<attention_wgmma
// AMPERE: schedule<attention_mma_sync
!t = tensor<4x32x4096x128xbf16>
func.func @main(%q: !t, %k: !t, %v: !t) -> !t {
  %y = hgraph.attention %q, %k, %v {scale = 0.125, causal} : (!t, !t, !t) -> !t
  return %y : !t
}

// -----

// One token splits the keys, and may write the cache but no other input.
// CHECK: schedule<attention_stream, parts = 8{{.*}}state = array<i32: 1, 2>
// AMPERE: schedule<attention_stream, parts = 8
!t = tensor<1x12x1x64xf16>
!cache = tensor<1x12x1024x64xf16>
func.func @main(%x: !t, %keys: !cache, %values: !cache, %zero: tensor<1xi32>) -> !t {
  %y = hgraph.attention %x, %x, %x cache(%keys, %values, %zero, %zero) {scale = 0.125}
      : (!t, !t, !t, !cache, !cache, tensor<1xi32>, tensor<1xi32>) -> !t
  return %y : !t
}

// -----

// A mask of booleans may hide tiles, and comes by TMA where it does not.
// CHECK: schedule<attention_wgmma, {{.*}}mask_stages = {{.*}}skips = 1
// AMPERE: schedule<attention_mma_sync, {{.*}}skips = 1
!t = tensor<2x16x4096x128xf16>
func.func @main(%q: !t, %m: tensor<4096x4096xi1>) -> !t {
  %y = hgraph.attention %q, %q, %q mask %m {scale = 0.125} : (!t, !t, !t, tensor<4096x4096xi1>) -> !t
  return %y : !t
}

// -----

// One query on many keys fills its tiles with the heads of a group.
// CHECK: schedule<attention_mma_sync, grouped = 1, m = 16, {{.*}}parts =
// AMPERE: schedule<attention_mma_sync, grouped = 1, m = 16, {{.*}}parts =
!q = tensor<1x32x1x128xf16>
!k = tensor<1x8x32768x128xf16>
func.func @main(%q: !q, %k: !k, %v: !k) -> !q {
  %y = hgraph.attention %q, %k, %v {scale = 0.125} : (!q, !k, !k) -> !q
  return %y : !q
}

// -----

// A paged cache has candidates for one prompt, for mixed steps, and for decoding few or many sequences.
// CHECK: schedule<attention_wgmma, m =
// CHECK: schedule<attention_wgmma, decodes = 1
// CHECK: schedule<attention_decode, {{.*}}resident = 1
// CHECK-NEXT: htask.guard {{.*}} at_most 0
// CHECK: schedule<attention_decode, {{.*}}parts =
// AMPERE: schedule<attention_mma_sync, decodes = 1
// AMPERE: schedule<attention_decode, {{.*}}resident =
!q = tensor<1x32x?x128xbf16, #hgraph.dims<tokens>>
!k = tensor<1x8x?x128xbf16, #hgraph.dims<tokens>>
!pool = tensor<?x8x64x128xbf16, #hgraph.dims<pool>>
!table = tensor<?x6xi32, #hgraph.dims<sequences>>
!pages = tensor<?xi32, #hgraph.dims<listed>>
func.func @main(%q: !q, %k: !k, %keys: !pool, %values: !pool, %table: !table, %pages: !pages) -> !q {
  %y = hgraph.attention %q, %k, %k cache(%keys, %values, %table, %pages) {scale = 0.125, causal, paged}
      : (!q, !k, !k, !pool, !pool, !table, !pages) -> !q
  return %y : !q
}
