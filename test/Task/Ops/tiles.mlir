// RUN: hidet-opt %s | hidet-opt | FileCheck %s
// RUN: hidet-opt %s --mlir-print-op-generic | hidet-opt | FileCheck %s
// RUN: hidet-opt %s --emit-bytecode | hidet-opt | FileCheck %s

!X = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
!Sums = !htask.fragment<spatial(4, 1) * repeat(1, 8) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>

// CHECK-LABEL: htask.task @threads
htask.task @threads() -> (%y: !X) {
  htask.kernel blocks 1 threads 384 {
  ^bb0(%block: index, %thread: index):
    // CHECK: htask.for_each <repeat(4, 1) * spatial(16, 8)> worker %thread {
    // CHECK-NEXT: ^bb0(%{{.*}}: index, %{{.*}}: index)
    htask.for_each <repeat(4, 1) * spatial(16, 8)> worker %thread {
    ^bb0(%row: index, %column: index):
    }
    // CHECK: htask.specialize warpgroups [1, 2] registers [40, 232] {
    htask.specialize warpgroups [1, 2] registers [40, 232] {
    ^bb0(%producer: index):
      // CHECK: htask.sync warp
      htask.sync warp
    }, {
    ^bb0(%consumer: index):
    }
    // CHECK: htask.sync cluster relaxed
    htask.sync cluster relaxed
    // CHECK-NEXT: htask.await_earlier_kernels
    htask.await_earlier_kernels
  }
}

// CHECK-LABEL: htask.task @copies
htask.task @copies(%x: !X) -> (%y: !X) {
  htask.kernel blocks 2 threads 64 attributes {cluster = 2 : i32} {
  ^bb0(%block: index, %thread: index):
    %true = arith.constant true
    // CHECK: %[[TILE:.*]] = htask.shared : <64x64xf16, #htask.swizzle<128>>
    %tile = htask.shared : !Tile
    // CHECK-NEXT: htask.copy_async %in0[%thread, lane + 8] to %[[TILE]][%thread, lane] lanes 8 if %true
    htask.copy_async %x[%thread, 8 + lane] to %tile[%thread, lane] lanes 8 if %true : !X, !Tile
    // CHECK-NEXT: htask.copy_commit
    htask.copy_commit
    // CHECK-NEXT: htask.copy_wait pending 1
    htask.copy_wait pending 1
    // CHECK-NEXT: %[[V:.*]] = htask.load_remote %[[TILE]][%thread, lane] in %block : {{.*}} -> vector<8xf16>
    %0 = htask.load_remote %tile[%thread, lane] in %block : !Tile -> vector<8xf16>
    // CHECK-NEXT: htask.store %[[V]], %out0[%thread, %block * 8 + lane] : vector<8xf16> ->
    htask.store %0, %y[%thread, %block * 8 + lane] : vector<8xf16> -> !X
  }
}

// CHECK-LABEL: htask.task @pipelines
htask.task @pipelines(%x: !X) -> (%y: !X) {
  // CHECK: %[[MAP:.*]] = htask.tensor_map
  %map = htask.tensor_map %x offset 0 extents [64, 64] strides [1, 64] #htask.swizzle<128> box [64, 64] : !X
  htask.kernel blocks 2 threads 1 attributes {cluster = 2 : i32} {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    // CHECK: htask.prefetch %in0 share 1024 : <[64, 64], f16>
    htask.prefetch %x share 1024 : !X
    // CHECK-NEXT: htask.prefetch_map %[[MAP]]
    htask.prefetch_map %map
    // CHECK-NEXT: %[[RING:.*]] = htask.pipeline commits 1 releases 2 : <4>
    %ring = htask.pipeline commits 1 releases 2 : <4>
    // CHECK-NEXT: htask.pipeline.acquire %[[RING]][%thread] : <4>
    htask.pipeline.acquire %ring[%thread] : <4>
    // CHECK-NEXT: htask.pipeline.commit %[[RING]][%thread] bytes 8192
    htask.pipeline.commit %ring[%thread] bytes 8192 : <4>
    // CHECK-NEXT: htask.copy_tile %[[MAP]][0, %block * 64] to %{{.*}}[0, 0] for %[[RING]][%thread] {multicast = 2 : i32}
    htask.copy_tile %map[0, %block * 64] to %tile[0, 0] for %ring[%thread] {multicast = 2 : i32} : !Tile, <4>
    // CHECK-NEXT: htask.pipeline.wait %[[RING]][%thread]
    htask.pipeline.wait %ring[%thread] : <4>
    // CHECK-NEXT: htask.pipeline.release %[[RING]][%thread] in %block
    htask.pipeline.release %ring[%thread] in %block : <4>
  }
}

// CHECK-LABEL: htask.task @products
htask.task @products() -> (%y: !X) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    // CHECK: %[[T:.*]] = htask.shared
    %tile = htask.shared : !Tile
    // CHECK-NEXT: %[[ZERO:.*]] = htask.fragment.zero : <spatial(4, 1) *
    %zero = htask.fragment.zero : !Sums
    // CHECK-NEXT: %[[STARTED:.*]] = htask.mma wgmma %[[T]][0, 32], %[[T]][0, 0], %[[ZERO]] depth 32 {transpose_b}
    %started = htask.mma wgmma %tile[0, 32], %tile[0, 0], %zero depth 32 {transpose_b} : !Tile, !Tile, !Sums
    // CHECK-NEXT: %[[DONE:.*]] = htask.mma_wait %[[STARTED]] pending 0
    %done = htask.mma_wait %started pending 0 : !Sums
    // CHECK-NEXT: %[[SUM:.*]] = htask.fragment.add %[[DONE]], %[[ZERO]]
    %sum = htask.fragment.add %done, %zero : !Sums
    // CHECK-NEXT: htask.fragment.extract %[[SUM]][30] : {{.*}} -> vector<2xf32>
    %last = htask.fragment.extract %sum[30] : !Sums -> vector<2xf32>
    %all = htask.fragment.extract %sum[0] : !Sums -> vector<32xf32>
    // CHECK: %[[PACKED:.*]] = htask.fragment.pack
    %packed = htask.fragment.pack %all : vector<32xf32> -> !Sums
    // CHECK-NEXT: %[[HALVES:.*]] = arith.truncf
    %halves = arith.truncf %all : vector<32xf32> to vector<32xf16>
    // CHECK-NEXT: %[[NEXT:.*]] = htask.mma_registers wgmma %[[HALVES]], %[[T]][0, 0], %[[PACKED]]
    %next = htask.mma_registers wgmma %halves, %tile[0, 0], %packed : vector<32xf16>, !Tile, !Sums
    // CHECK-NEXT: htask.mma_wait %[[NEXT]] pending 1 complete
    %ready = htask.mma_wait %next pending 1 complete : !Sums
    // CHECK-NEXT: htask.fragment.store %[[SUM]] column 0 to %[[T]][0, 0]
    htask.fragment.store %sum column 0 to %tile[0, 0] : !Sums, !Tile
  }
}
