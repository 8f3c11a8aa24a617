// RUN: hidet-opt %s --split-input-file --verify-diagnostics

!X = !htask.buffer<[8], f32>
htask.task @t(%x: !X) -> (%y: !X) {
  // expected-error @below {{must be in an htask.kernel}}
  %tile = htask.shared : <8xf32>
}

// -----

!X = !htask.buffer<[8], f32>
htask.task @t(%x: !X) -> (%y: !X) {
  %e = htask.epilogue : !X {
  ^bb0(%i: index, %value: f32):
    // expected-error @below {{must be in an htask.kernel}}
    htask.sync block
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    // expected-error @below {{has a body that takes ('index'), expected 2 indices}}
    htask.for_each <spatial(16, 8)> worker %thread {
    ^bb0(%own: index):
    }
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    // expected-error @below {{has a body that yields ('index'), expected ()}}
    htask.for_each <spatial(128)> worker %thread {
    ^bb0(%own: index):
      htask.yield %own : index
    }
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    // expected-error @below {{has 1 roles, and needs a count of warpgroups and of registers for each}}
    htask.specialize warpgroups [1, 1] {
    ^bb0(%own: index):
    }
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    // expected-error @below {{has a role of 0 warpgroups, expected 1 to 8}}
    htask.specialize warpgroups [0] {
    ^bb0(%own: index):
    }
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    // expected-error @below {{asks for 100 registers, expected a multiple of 8 from 24 to 256}}
    htask.specialize warpgroups [1] registers [100] {
    ^bb0(%own: index):
    }
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    // expected-error @below {{has a body that takes ('i32'), expected 1 indices}}
    htask.specialize warpgroups [1] {
    ^bb0(%own: i32):
    }
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    // expected-error @below {{has roles for 256 threads, but its kernel has 128}}
    htask.specialize warpgroups [2] {
    ^bb0(%own: index):
    }
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 384 {
  ^bb0(%block: index, %thread: index):
    // expected-error @below {{asks for 98304 registers in all, expected at most 65536}}
    htask.specialize warpgroups [3] registers [256] {
    ^bb0(%own: index):
    }
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    // expected-error @below {{loads 'vector<4xf32>', expected a vector of 'f16'}}
    %0 = htask.load_remote %tile[0, lane] in %block : !Tile -> vector<4xf32>
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Wide = !htask.shared<64x64xf32, #htask.swizzle<128>>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %true = arith.constant true
    %tile = htask.shared : !Wide
    // expected-error @below {{copies 'f16' into 'f32'}}
    htask.copy_async %x[0, lane] to %tile[0, lane] lanes 4 if %true : !M, !Wide
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
htask.task @t(%x: !M) -> (%y: !M) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %true = arith.constant true
    %tile = htask.shared : !Tile
    // expected-error @below {{expected 1 to 1024 lanes}}
    htask.copy_async %x[0, lane] to %tile[0, lane] lanes 2000000000 if %true : !M, !Tile
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
htask.task @t(%x: !M) -> (%y: !M) {
  %e = htask.epilogue : !M {
  ^bb0(%i: index, %j: index, %value: f16):
  }
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %true = arith.constant true
    %tile = htask.shared : !Tile
    // expected-error @below {{reads an epilogue, which can only be written}}
    htask.copy_async %e[0, lane] to %tile[0, lane] lanes 8 if %true : !M, !Tile
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
htask.task @t(%x: !M) -> (%y: !M) {
  %map = htask.tensor_map %x offset 0 extents [64, 64] strides [1, 64] #htask.swizzle<128> box [64, 64] : !M
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !htask.shared<64x64xf16>
    %ring = htask.pipeline commits 1 releases 1 : <2>
    // expected-error @below {{needs a swizzled target}}
    htask.copy_tile %map[0, 0] to %tile[0, 0] for %ring[%block] : !htask.shared<64x64xf16>, <2>
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
htask.task @t(%x: !M) -> (%y: !M) {
  %map = htask.tensor_map %x offset 0 extents [64, 64] strides [1, 64] #htask.swizzle<128> box [64, 64] : !M
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    %ring = htask.pipeline commits 1 releases 1 : <2>
    // expected-error @below {{multicasts to 9 blocks, expected 1 to 8}}
    htask.copy_tile %map[0, 0] to %tile[0, 0] for %ring[%block] {multicast = 9 : i32} : !Tile, <2>
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
htask.task @t(%x: !M) -> (%y: !M) {
  %map = htask.tensor_map %x offset 0 extents [64, 64] strides [1, 64] #htask.swizzle<128> box [64, 64] : !M
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    %ring = htask.pipeline commits 1 releases 1 : <2>
    // expected-error @below {{multicasts to 2 blocks, but a cluster of its kernel has 1}}
    htask.copy_tile %map[0, 0] to %tile[0, 0] for %ring[%block] {multicast = 2 : i32} : !Tile, <2>
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
!Tile = !htask.shared<64x64xf16, #htask.swizzle<128>>
htask.task @t(%x: !M) -> (%y: !M) {
  %map = htask.tensor_map %x offset 0 extents [64, 64] strides [1, 64] #htask.swizzle<128> box [64, 64] : !M
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : !Tile
    %ring = htask.pipeline commits 1 releases 1 : <2>
    // expected-error @below {{has 1 coordinates for a tensor map of rank 2}}
    htask.copy_tile %map[0] to %tile[0, 0] for %ring[%block] : !Tile, <2>
  }
}

// -----

htask.task @t(%x: !htask.buffer<[n], f32>) -> () {
  htask.kernel blocks 1 threads 32 {
  ^bb0(%block: index, %thread: index):
    // expected-error @below {{needs a buffer of a static shape}}
    htask.prefetch %x share 16 : <[n], f32>
  }
}

// -----

htask.task @t(%x: !htask.buffer<[64], f32>) -> () {
  htask.kernel blocks 1 threads 32 {
  ^bb0(%block: index, %thread: index):
    // expected-error @below {{has a share of 24 bytes, which is no multiple of 16}}
    htask.prefetch %x share 24 : <[64], f32>
  }
}

// -----

htask.task @t() -> (%y: !htask.buffer<[8], f16>) {
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    %tile = htask.shared : <8x8xf16>
    // expected-error @below {{needs 256 bytes, but its source has 128}}
    %sums = htask.reuse %tile : <8x8xf16> -> <8x8xf32>
  }
}

// -----

!M = !htask.buffer<[64, 64], f16>
htask.task @t(%x: !M) -> (%y: !M) {
  %map = htask.tensor_map %x offset 0 extents [64, 64] strides [1, 64] #htask.swizzle<128> box [64, 64] : !M
  htask.kernel blocks 1 threads 128 {
  ^bb0(%block: index, %thread: index):
    // expected-error @below {{needs a tensor map of rank 1 that has no steps}}
    htask.prefetch_tile %map[0]
  }
}
