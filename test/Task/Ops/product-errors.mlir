// RUN: hidet-opt %s --split-input-file --verify-diagnostics

!M = !htask.buffer<[64, 64], f16>
!Warp = !htask.fragment<repeat(1, 2) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !htask.shared<64x64xi16>
    %zero = htask.fragment.zero : !Warp
    // expected-error @below {{needs two tiles of f16, of bf16 or of f32}}
    %0 = htask.mma mma_sync %tile[0, 0], %tile[0, 0], %zero depth 16 : !htask.shared<64x64xi16>, !htask.shared<64x64xi16>, !Warp
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Warp = !htask.fragment<repeat(1, 2) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !htask.shared<64x64xf16>
    %zero = htask.fragment.zero : !Warp
    // expected-error @below {{needs swizzled tiles}}
    %0 = htask.mma mma_sync %tile[0, 0], %tile[0, 0], %zero depth 16 : !htask.shared<64x64xf16>, !htask.shared<64x64xf16>, !Warp
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
!Warp = !htask.fragment<repeat(1, 2) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    %zero = htask.fragment.zero : !Warp
    // expected-error @below {{has depth 8, expected a multiple of 16}}
    %0 = htask.mma mma_sync %tile[0, 0], %tile[0, 0], %zero depth 8 : !Tile, !Tile, !Warp
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
!Group = !htask.fragment<spatial(4, 1) * repeat(1, 8) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    %zero = htask.fragment.zero : !Group
    // expected-error @below {{has a fragment whose mapping is not that of mma_sync}}
    %0 = htask.mma mma_sync %tile[0, 0], %tile[0, 0], %zero depth 16 : !Tile, !Tile, !Group
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
!Warp = !htask.fragment<repeat(1, 2) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    %zero = htask.fragment.zero : !Warp
    // expected-error @below {{has a fragment whose mapping is not that of wgmma}}
    %0 = htask.mma wgmma %tile[0, 0], %tile[0, 0], %zero depth 16 : !Tile, !Tile, !Warp
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Wide = !htask.shared<64x64xf32, #htask.swizzle<128>>
!Group = !htask.fragment<spatial(4, 1) * repeat(1, 8) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Wide
    %zero = htask.fragment.zero : !Group
    // expected-error @below {{needs K as the last dim of f32 tiles for wgmma}}
    %0 = htask.mma wgmma %tile[0, 0], %tile[0, 0], %zero depth 16 : !Wide, !Wide, !Group
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
!Warp = !htask.fragment<repeat(1, 2) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    %zero = htask.fragment.zero : !Warp
    // expected-error @below {{can be compensated only with mma_sync or wgmma_rs on f32}}
    %0 = htask.mma mma_sync %tile[0, 0], %tile[0, 0], %zero depth 16 {compensated} : !Tile, !Tile, !Warp
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
!Warp = !htask.fragment<repeat(1, 2) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    %zero = htask.fragment.zero : !Warp
    // expected-error @below {{has a tile of 16 x 128, which does not fit}}
    %0 = htask.mma mma_sync %tile[0, 0], %tile[0, 0], %zero depth 128 : !Tile, !Tile, !Warp
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Warp = !htask.fragment<repeat(1, 2) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %zero = htask.fragment.zero : !Warp
    // expected-error @below {{reads up to slot 9 of a fragment with 8}}
    %0 = htask.fragment.extract %zero[7] : !Warp -> vector<2xf32>
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
!Warp = !htask.fragment<repeat(1, 2) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    %zero = htask.fragment.zero : !Warp
    // expected-error @below {{has a fragment whose mapping is not that of wgmma}}
    htask.fragment.store %zero column 0 to %tile[0, 0] : !Warp, !Tile
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Wide = !htask.shared<64x64xf32, #htask.swizzle<128>>
!Group = !htask.fragment<spatial(4, 1) * repeat(1, 8) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Wide
    %zero = htask.fragment.zero : !Group
    // expected-error @below {{needs a swizzled target of f16 or bf16}}
    htask.fragment.store %zero column 0 to %tile[0, 0] : !Group, !Wide
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
!Group = !htask.fragment<spatial(4, 1) * repeat(1, 8) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    %zero = htask.fragment.zero : !Group
    // expected-error @below {{stores 64 columns from 8 on, expected whole groups of 8 within 64}}
    htask.fragment.store %zero column 8 to %tile[0, 0] : !Group, !Tile
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Group = !htask.fragment<spatial(4, 1) * repeat(1, 8) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !htask.shared<8x64xf16, #htask.swizzle<128>>
    %zero = htask.fragment.zero : !Group
    // expected-error @below {{has a tile of 64 x 64, which does not fit}}
    htask.fragment.store %zero column 0 to %tile[0, 0] : !Group, !htask.shared<8x64xf16, #htask.swizzle<128>>
  }
}

// -----

!M = !htask.buffer<[64, 64], f64>
!Tile = !htask.shared<16x16xf64, #htask.swizzle<128>>
!Warp = !htask.fragment<repeat(1, 2) * repeat(2, 1) * spatial(8, 4) * repeat(1, 2)>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 32 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    %zero = htask.fragment.zero : !Warp
    // expected-error @below {{cannot add products of 'f64' to a fragment of 'f32'}}
    %0 = htask.mma mma_sync %tile[0, 0], %tile[0, 0], %zero depth 16 : !Tile, !Tile, !Warp
  }
}

// -----

!M = !htask.buffer<[64, 64], f64>
!Sums = !htask.fragment<spatial(8, 4), f64>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 32 {
  ^bb0(%block: index, %thread: index):
    %zero = htask.fragment.zero : !Sums
    // expected-error @below {{gives 'vector<1xf32>', expected a vector of 'f64'}}
    %0 = htask.fragment.extract %zero[0] : !Sums -> vector<1xf32>
  }
}

// -----

// expected-error @below {{a fragment holds 'f16', expected f32 or f64}}
!Sums = !htask.fragment<spatial(8, 4), f16>

// -----

!M = !htask.buffer<[64, 64], f16>
!B = !htask.buffer<[4, 64, 64], f16>
!Ends = !htask.buffer<[4], f32>
htask.task @t(%a: !M, %b: !B, %ends: !Ends) -> (%c: !M) {
  // expected-error @below {{is grouped, and so needs matrices for `a` and `c`, and a vector of at least one i32 or i64 for `ends`}}
  htask.matmul %a, %b ends %ends into %c : !M, !B, !M, !Ends
}
