// RUN: hidet-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{expected 'spatial' or 'repeat'}}
func.func private @f() attributes {a = #htask.mapping<tile(4)>}

// -----

// expected-error @below {{factor 1 of the mapping has rank 1, expected 2}}
func.func private @f() attributes {a = #htask.mapping<spatial(4, 8) * repeat(2)>}

// -----

// expected-error @below {{factor 0 of the mapping has extent 0, expected at least 1}}
func.func private @f() attributes {a = #htask.mapping<repeat(0)>}

// -----

// expected-error @below {{the mapping has more than 1024 workers}}
func.func private @f() attributes {a = #htask.mapping<spatial(2) * spatial(9223372036854775807)>}

// -----

// expected-error @below {{the mapping has more than 1024 slots}}
func.func private @f() attributes {a = #htask.mapping<repeat(32, 33)>}

// -----

// expected-error @below {{swizzle of 16 bytes, expected 32, 64 or 128}}
func.func private @f() attributes {a = #htask.swizzle<16>}

// -----

// expected-error @below {{expected integer value}}
func.func private @f() attributes {a = #htask.schedule<wgmma, m = large>}

// -----

// expected-error @below {{a divisor must not be 0}}
func.func private @f() attributes {a = #htask.expr<seq floordiv 0>}

// -----

// expected-error @below {{expression overflows 64 bits}}
func.func private @f() attributes {a = #htask.expr<4611686018427387904 * 2>}

// -----

// expected-error @below {{dim 1 is -1, expected a size made of integers and symbols}}
func.func private @f(!htask.buffer<[4, -1], f32>)

// -----

// expected-error @below {{dim 0 is lane, expected a size made of integers and symbols}}
func.func private @f(!htask.buffer<[lane], f32>)

// -----

// expected-error @below {{unsupported element type 'i4'}}
func.func private @f(!htask.buffer<[4], i4>)

// -----

// expected-error @below {{unsupported element type 'index'}}
func.func private @f(!htask.shared<4xindex>)

// -----

// expected-error @below {{shared memory must have from 1 to 1048576 elements}}
func.func private @f(!htask.shared<0xf32>)

// -----

// expected-error @below {{shared memory must have from 1 to 1048576 elements}}
func.func private @f(!htask.shared<4x4611686018427387904xf32>)

// -----

// expected-error @below {{a swizzled tensor needs a multiple of 8 rows of a multiple of 128 bytes}}
func.func private @f(!htask.shared<8x32xf16, #htask.swizzle<128>>)

// -----

// expected-error @below {{a swizzled tensor needs a multiple of 8 rows}}
func.func private @f(!htask.shared<64xf16, #htask.swizzle<128>>)

// -----

// expected-error @below {{a fragment's mapping has rank 1, expected 2}}
func.func private @f(!htask.fragment<spatial(32)>)

// -----

// expected-error @below {{a pipeline has 0 stages, expected 1 to 64}}
func.func private @f(!htask.pipeline<0>)
