module attributes {htask.space = 0 : i64, htask.target = "cpu", htask.version = 2 : i64} {
  htask.task @add_c0(%in0: !htask.buffer<[4], f32>) -> (%out0: !htask.buffer<[4], f32>) attributes {cost = #htask.expr<6 floordiv sms + 100>, schedule = #htask.schedule<cpu_elements, lanes = 4, row_dims = 1>} {
    htask.launch "hidet_add_c0"(%in0, %out0) scalars [] blocks 1 threads 1 : (!htask.buffer<[4], f32>, !htask.buffer<[4], f32>)
  }
  htask.task @reduce_less_c0(%in0: !htask.buffer<[4], f32>) -> (%out0: !htask.buffer<[], f32>, %out1: !htask.buffer<[], i1>) attributes {cost = #htask.expr<5 floordiv sms + 100>, schedule = #htask.schedule<cpu_lines, lanes = 4>} {
    htask.launch "hidet_reduce_less_c0"(%in0, %out0, %out1) scalars [] blocks 1 threads 1 {shared_bytes = 16 : i32} : (!htask.buffer<[4], f32>, !htask.buffer<[], f32>, !htask.buffer<[], i1>)
  }
  htask.task @neg_c0(%in0: !htask.buffer<[4], f32>) -> (%out0: !htask.buffer<[4], f32>) attributes {cost = #htask.expr<6 floordiv sms + 100>, schedule = #htask.schedule<cpu_elements, lanes = 4, row_dims = 1>} {
    htask.launch "hidet_neg_c0"(%in0, %out0) scalars [] blocks 1 threads 1 : (!htask.buffer<[4], f32>, !htask.buffer<[4], f32>)
  }
  htask.task @cast_c0(%in0: !htask.buffer<[2, 2], f16>) -> (%out0: !htask.buffer<[2, 2], f32>) attributes {cost = #htask.expr<6 floordiv sms + 100>, schedule = #htask.schedule<cpu_elements, lanes = 4, row_dims = 2>} {
    htask.launch "hidet_cast_c0"(%in0, %out0) scalars [] blocks 1 threads 1 : (!htask.buffer<[2, 2], f16>, !htask.buffer<[2, 2], f32>)
  }
  htask.task @greater_c0(%in0: !htask.buffer<[], f32>) -> (%out0: !htask.buffer<[], i1>) attributes {cost = #htask.expr<6 floordiv sms + 100>, schedule = #htask.schedule<cpu_elements, lanes = 1>} {
    htask.launch "hidet_greater_c0"(%in0, %out0) scalars [] blocks 1 threads 1 : (!htask.buffer<[], f32>, !htask.buffer<[], i1>)
  }
  htask.task @update_c0(%in0: !htask.buffer<[2, 2], f16>) -> (%out0: !htask.buffer<[2, 2], f16>) attributes {cost = #htask.expr<6 floordiv sms + 100>, schedule = #htask.schedule<cpu_elements, lanes = 2, row_dims = 2>, state = array<i32: 1>} {
    htask.launch "hidet_update_c0"(%in0, %out0) scalars [] blocks 1 threads 1 : (!htask.buffer<[2, 2], f16>, !htask.buffer<[2, 2], f16>)
  }
  htask.task @reduce_cast_c0(%in0: !htask.buffer<[2, 2], f32>) -> (%out0: !htask.buffer<[], i64>) attributes {cost = #htask.expr<5 floordiv sms + 100>, schedule = #htask.schedule<cpu_lines, lanes = 4>} {
    htask.launch "hidet_reduce_cast_c0"(%in0, %out0) scalars [] blocks 1 threads 1 {shared_bytes = 16 : i32} : (!htask.buffer<[2, 2], f32>, !htask.buffer<[], i64>)
  }
  htask.task @iota_c0() -> (%out0: !htask.buffer<[count], f32>) attributes {cost = #htask.expr<(((count + 3) floordiv 4) * 16) floordiv (sms * 3) + 100>, schedule = #htask.schedule<cpu_elements, lanes = 4, row_dims = 1>} {
    htask.launch "hidet_iota_c0"(%out0) scalars [count] blocks (count + 16383) floordiv 16384 threads 1 : (!htask.buffer<[count], f32>)
  }
  hplan.entry @main {
    %0 = hplan.input "x" : <input [2, 2], f16>
    %1 = hplan.input "state" : <state [2, 2], f16>
    %2 = hplan.constant(dense<7.500000e+01> : tensor<f32>) : <weight [], f32>
    %3 = hplan.constant(dense<true> : tensor<i1>) : <weight [], i1>
    %4 = hplan.alloc : <transient [2, 2], f32>
    hplan.barrier
    hplan.dispatch [@cast_c0] ins(%0 : <input [2, 2], f16>) outs(%4 : <transient [2, 2], f32>) {htask.origin = {bits = #htask.expr<23>, bytes = #htask.expr<24>, flops = #htask.expr<4>, ops = ["cast version2.mlir:11"], roundings = #htask.expr<1>, sum = #htask.expr<0>, sum_bits = #htask.expr<0>, tf32 = false}}
    %5 = hplan.view %4 : <transient [2, 2], f32> -> <transient [4], f32>
    %6 = hplan.alloc : <transient [], i1>
    %7 = hplan.alloc : <transient [4], f32>
    %8 = hplan.alloc : <transient [], f32>
    hplan.copy %3 to %6 : <weight [], i1> to <transient [], i1>
    hplan.copy %5 to %7 : <transient [4], f32> to <transient [4], f32>
    hplan.copy %2 to %8 : <weight [], f32> to <transient [], f32>
    hplan.while %6 : <transient [], i1> {
      %12 = hplan.alloc : <transient [4], f32>
      hplan.barrier
      hplan.dispatch [@add_c0] ins(%7 : <transient [4], f32>) outs(%12 : <transient [4], f32>) {htask.origin = {bits = #htask.expr<23>, bytes = #htask.expr<32>, flops = #htask.expr<4>, ops = ["add version2.mlir:15"], roundings = #htask.expr<1>, sum = #htask.expr<0>, sum_bits = #htask.expr<0>, tf32 = false}}
      hplan.dispatch [@reduce_less_c0] ins(%12 : <transient [4], f32>) outs(%8, %6 : <transient [], f32>, <transient [], i1>) {htask.origin = {bits = #htask.expr<23>, bytes = #htask.expr<21>, flops = #htask.expr<5>, ops = ["reduce version2.mlir:16", "less version2.mlir:17"], roundings = #htask.expr<2>, sum = #htask.expr<4>, sum_bits = #htask.expr<23>, tf32 = false}}
      hplan.copy %12 to %7 : <transient [4], f32> to <transient [4], f32>
      hplan.free %12 : <transient [4], f32>
    }
    hplan.free %6 : <transient [], i1>
    %9 = hplan.alloc : <transient [], i1>
    hplan.barrier
    hplan.dispatch [@greater_c0] ins(%8 : <transient [], f32>) outs(%9 : <transient [], i1>) {htask.origin = {bits = #htask.expr<0>, bytes = #htask.expr<5>, flops = #htask.expr<1>, ops = ["greater version2.mlir:21"], roundings = #htask.expr<1>, sum = #htask.expr<0>, sum_bits = #htask.expr<0>, tf32 = false}}
    hplan.free %8 : <transient [], f32>
    hplan.if %9 : <transient [], i1> {
      %12 = hplan.alloc : <transient [4], f32>
      hplan.barrier
      hplan.dispatch [@neg_c0] ins(%7 : <transient [4], f32>) outs(%12 : <transient [4], f32>) {htask.origin = {bits = #htask.expr<23>, bytes = #htask.expr<32>, flops = #htask.expr<4>, ops = ["neg version2.mlir:23"], roundings = #htask.expr<1>, sum = #htask.expr<0>, sum_bits = #htask.expr<0>, tf32 = false}}
      hplan.copy %12 to %7 : <transient [4], f32> to <transient [4], f32>
      hplan.free %12 : <transient [4], f32>
    } else {
    }
    hplan.free %9 : <transient [], i1>
    hplan.barrier
    hplan.dispatch [@update_c0] ins(%0 : <input [2, 2], f16>) outs(%1 : <state [2, 2], f16>) updates [1] {htask.origin = {bits = #htask.expr<0>, bytes = #htask.expr<8>, flops = #htask.expr<0>, ops = ["slice version2.mlir:30", "update version2.mlir:31"], roundings = #htask.expr<0>, sum = #htask.expr<0>, sum_bits = #htask.expr<0>, tf32 = false}}
    %10 = hplan.alloc : <transient [], i64>
    hplan.dispatch [@reduce_cast_c0] ins(%4 : <transient [2, 2], f32>) outs(%10 : <transient [], i64>) {htask.origin = {bits = #htask.expr<23>, bytes = #htask.expr<24>, flops = #htask.expr<5>, ops = ["reshape version2.mlir:12", "reduce version2.mlir:35", "cast version2.mlir:36"], roundings = #htask.expr<2>, sum = #htask.expr<4>, sum_bits = #htask.expr<23>, tf32 = false}}
    hplan.free %4 : <transient [2, 2], f32>
    hplan.define ["count"] = %10 for "range" : <transient [], i64>
    hplan.free %10 : <transient [], i64>
    %11 = hplan.alloc : <transient [count], f32>
    hplan.barrier
    hplan.dispatch [@iota_c0] outs(%11 : <transient [count], f32>) {htask.origin = {bits = #htask.expr<23>, bytes = #htask.expr<count * 4>, flops = #htask.expr<count>, ops = ["iota version2.mlir:38"], roundings = #htask.expr<1>, sum = #htask.expr<0>, sum_bits = #htask.expr<0>, tf32 = false}}
    hplan.return ["", ""] %7, %11 : <transient [4], f32>, <transient [count], f32>
  }
  module @source {
    func.func @main(%arg0: tensor<2x2xf16> {hgraph.name = "x"}, %arg1: !hgraph.state<tensor<2x2xf16>> {hgraph.name = "state"}) -> (tensor<4xf32>, tensor<?xf32, #hgraph.dims<count>>) {
      %0 = hgraph.constant dense<7.500000e+01> : tensor<f32>
      %1 = hgraph.constant dense<true> : tensor<i1>
      %2 = hgraph.cast %arg0 : (tensor<2x2xf16>) -> tensor<2x2xf32>
      %3 = hgraph.reshape %2 : (tensor<2x2xf32>) -> tensor<4xf32>
      %4:2 = hgraph.while %1 (%3, %0) : (tensor<4xf32>, tensor<f32>) -> (tensor<4xf32>, tensor<f32>) {
      ^bb0(%arg2: tensor<4xf32>, %arg3: tensor<f32>):
        %14 = hgraph.add %arg2, %arg2 : tensor<4xf32>
        %15 = hgraph.reduce sum %14 [0] : (tensor<4xf32>) -> tensor<f32>
        %16 = hgraph.less %15, %0 : (tensor<f32>, tensor<f32>) -> tensor<i1>
        hgraph.yield %16, %14, %15 : tensor<i1>, tensor<4xf32>, tensor<f32>
      }
      %5 = hgraph.constant dense<1.000000e+02> : tensor<f32>
      %6 = hgraph.greater %4#1, %5 : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %7 = hgraph.if %6 -> tensor<4xf32> {
        %14 = hgraph.neg %4#0 : tensor<4xf32>
        hgraph.yield %14 : tensor<4xf32>
      } else {
        hgraph.yield %4#0 : tensor<4xf32>
      }
      %8 = hgraph.read %arg1 : tensor<2x2xf16>
      %9 = hgraph.slice %arg0 starts [0, 0] sizes [1, 2] : (tensor<2x2xf16>) -> tensor<1x2xf16>
      %10 = hgraph.update %8, %9 axes [] starts [1, 0] steps [1, 1] : (tensor<2x2xf16>, tensor<1x2xf16>) -> tensor<2x2xf16>
      hgraph.write %10 to %arg1 : tensor<2x2xf16>
      %11 = hgraph.reduce max %3 [0] : (tensor<4xf32>) -> tensor<f32>
      %12 = hgraph.cast %11 : (tensor<f32>) -> tensor<i64>
      hgraph.define ["count"] = %12 for "range" : tensor<i64>
      %13 = hgraph.iota {axis = 0 : i64} : tensor<?xf32, #hgraph.dims<count>>
      return %7, %13 : tensor<4xf32>, tensor<?xf32, #hgraph.dims<count>>
    }
  }
  htask.object @kernels for "x86-64-c0ef99a9" "\7FELF\02\01\01\00\00\00\00\00\00\00\00\00\01\00>\00\01\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\C0\08\00\00\00\00\00\00\00\00\00\00@\00\00\00\00\00@\00\0A\00\01\00H\8B\07H\8BO\08H\8B\00H\8B\09\0F\10\00\0FX\C0\0F\11\01\C3f\0F\1F\84\00\00\00\00\00Hi\C6\1C\FF\FF\FFH\85\C0xQH\8B\0FH\8BW\08H\8B\09H\8B\12H\8Bw\10H\8B61\FF\0FW\C0\F3\0F\10\0D\00\00\00\00\0F\1F\00\0F\10\11\0FX\D0\0F(\DAf\0F\15\DA\0FX\DA\0F(\D3\0F\C6\D3U\F3\0FX\D3\0F.\CA\F3\0F\11\12\0F\97\06H\FF\C7H9\C7~\D3\C3f\90H\8B\07H\8BO\08H\8B\00H\8B\09\0F\10\00\0FW\05\00\00\00\00\0F\11\01\C3\0F\1FD\00\00SH\83\EC@H\8B\07H\8BO\08H\8B\00H\8B\19f\0F\C4\00\00f\0F\7FD$0f\0F\C4@\02\00f\0F\7FD$\10f\0F\C4@\04\00f\0F\7F\04$f\0F\C4@\06\00\E8\00\00\00\00f\0F\7FD$ \0F(\04$\E8\00\00\00\00\0F\14D$ \0F)\04$\0F(D$\10\E8\00\00\00\00\0F)D$\10\0F(D$0\E8\00\00\00\00\0F\14D$\10f\0F\14\04$\0F\11\03H\83\C4@[\C3ffff.\0F\1F\84\00\00\00\00\00H\8B\07H\8BO\08H\8B\00H\8B\09\F3\0F\10\00\0F.\05\00\00\00\00\0F\97\01\C3\0F\1F@\00H\8B\07H\8BO\08H\8B\00H\8B\09\8B\00\89A\04\C3ffff.\0F\1F\84\00\00\00\00\00Hi\C6\1C\FF\FF\FFH\85\C0\0F\88\E8\00\00\00H\8B\0FH\8BW\08H\8B\09H\8B\12H\BE\FF\FF\FF\FF\FF\FF\FF\7F1\FF\F3\0F\10\05\00\00\00\00L\8DF\01\F3\0F\10\0D\00\00\00\00\EB$\90\0F.\CAM\0FC\C8\0F.\D2A\BA\00\00\00\00M\0FK\D1L\89\12H\FF\C7H9\C7\0F\8F\95\00\00\00\F3\0F~\11\F3\0F~Y\08f\0F\EF\E4f\0Ff\E2f\0Fo\ECf\0F\DF\EAf\0Fo\F4f\0F\DF\F3f\0F\DB\DCf\0F\EB\DDf\0F\DB\E2f\0F\EB\E6f\0Fo\EC\0F_\EBf\0Fo\D4\0F\C2\D4\03\0FT\E2\0FU\D5\0FV\D4f\0Fp\DAUfA\0F~\D1f\0Fo\E2E\85\C9x\04f\0Fo\E3x\04f\0Fo\DAf\0Fo\D4\F3\0F\C2\D4\03\0F(\EA\0FT\EC\F3\0F_\E3\0FU\D4\0FV\D5\0F.\D0I\89\F1\0F\83R\FF\FF\FF\F3L\0F,\CA\E9H\FF\FF\FF\C3\0F\1F\80\00\00\00\00H\8B\07H\8BO\08H\8B\00H\8B9H\89\F1H\C1\E1\0EH)\CFH\81\FF\00@\00\00\BA\00@\00\00H\0FL\D7H\89\D7H\C1\EF\02tVE1\C0I\89\C9f.\0F\1F\84\00\00\00\00\00M\8DQ\03\0FW\C0\F3I\0F*\C2M\8DQ\02\0FW\C9\F3I\0F*\CA\0FW\D2\F3I\0F*\D1M\8DQ\01\0FW\DB\F3I\0F*\DA\0F\14\C8\0F\14\D3\0F\16\D1B\0F\11\14\88I\FF\C0I\83\C1\04I9\F8|\BAH\89\D7H\83\E7\03t:H\83\E2\FCH\C1\E6\10H\8D4\96H\01\F0H\01\D11\D2ffff.\0F\1F\84\00\00\00\00\00H\8D4\11\0FW\C0\F3H\0F*\C6\F3\0F\11\04\90H\FF\C2H9\FA|\E7\C3\00\00\00\00\96B\00\00\C8B\00\00\00_\00\00\00\DF\00\00\00\00\00\00\00\80\00\00\00\80\00\00\00\80\00\00\00\80\14\00\00\00\00\00\00\00\01zR\00\01x\10\01\1B\0C\07\08\90\01\00\00\10\00\00\00\1C\00\00\00\00\00\00\00\17\00\00\00\00\00\00\00\10\00\00\000\00\00\00\00\00\00\00^\00\00\00\00\00\00\00\10\00\00\00D\00\00\00\00\00\00\00\1B\00\00\00\00\00\00\00\1C\00\00\00X\00\00\00\00\00\00\00\83\00\00\00\00A\0E\10D\0EP\83\02\02|\0E\10A\0E\08\10\00\00\00x\00\00\00\00\00\00\00\1C\00\00\00\00\00\00\00\10\00\00\00\8C\00\00\00\00\00\00\00\13\00\00\00\00\00\00\00\10\00\00\00\A0\00\00\00\00\00\00\00\F9\00\00\00\00\00\00\00\14\00\00\00\B4\00\00\00\00\00\00\00\CA\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00+\00\00\00\04\00\F1\FF\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\03\00\02\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\1B\01\00\00\00\00\04\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\12\01\00\00\00\00\05\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\09\01\00\00\00\00\04\00\04\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\01\00\00\00\00\04\00\08\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00v\00\00\00\00\00\04\00\0C\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\E5\00\00\00\12\00\02\00\00\00\00\00\00\00\00\00\17\00\00\00\00\00\00\00\A2\00\00\00\12\00\02\00 \00\00\00\00\00\00\00^\00\00\00\00\00\00\00\C8\00\00\00\12\00\02\00\80\00\00\00\00\00\00\00\1B\00\00\00\00\00\00\00\7F\00\00\00\12\00\02\00\A0\00\00\00\00\00\00\00\83\00\00\00\00\00\00\00h\00\00\00\10\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\B7\00\00\00\12\00\02\000\01\00\00\00\00\00\00\1C\00\00\00\00\00\00\00\D5\00\00\00\12\00\02\00P\01\00\00\00\00\00\00\13\00\00\00\00\00\00\00\8D\00\00\00\12\00\02\00p\01\00\00\00\00\00\00\F9\00\00\00\00\00\00\00\F2\00\00\00\12\00\02\00p\02\00\00\00\00\00\00\CA\00\00\00\00\00\00\00I\00\00\00\00\00\00\00\02\00\00\00\03\00\00\00\FC\FF\FF\FF\FF\FF\FF\FF\93\00\00\00\00\00\00\00\02\00\00\00\04\00\00\00\FC\FF\FF\FF\FF\FF\FF\FF\DB\00\00\00\00\00\00\00\04\00\00\00\0C\00\00\00\FC\FF\FF\FF\FF\FF\FF\FF\EA\00\00\00\00\00\00\00\04\00\00\00\0C\00\00\00\FC\FF\FF\FF\FF\FF\FF\FF\FD\00\00\00\00\00\00\00\04\00\00\00\0C\00\00\00\FC\FF\FF\FF\FF\FF\FF\FF\0C\01\00\00\00\00\00\00\04\00\00\00\0C\00\00\00\FC\FF\FF\FF\FF\FF\FF\FFD\01\00\00\00\00\00\00\02\00\00\00\05\00\00\00\FC\FF\FF\FF\FF\FF\FF\FF\9D\01\00\00\00\00\00\00\02\00\00\00\06\00\00\00\FC\FF\FF\FF\FF\FF\FF\FF\A9\01\00\00\00\00\00\00\02\00\00\00\07\00\00\00\FC\FF\FF\FF\FF\FF\FF\FF \00\00\00\00\00\00\00\02\00\00\00\02\00\00\00\00\00\00\00\00\00\00\004\00\00\00\00\00\00\00\02\00\00\00\02\00\00\00 \00\00\00\00\00\00\00H\00\00\00\00\00\00\00\02\00\00\00\02\00\00\00\80\00\00\00\00\00\00\00\\\00\00\00\00\00\00\00\02\00\00\00\02\00\00\00\A0\00\00\00\00\00\00\00|\00\00\00\00\00\00\00\02\00\00\00\02\00\00\000\01\00\00\00\00\00\00\90\00\00\00\00\00\00\00\02\00\00\00\02\00\00\00P\01\00\00\00\00\00\00\A4\00\00\00\00\00\00\00\02\00\00\00\02\00\00\00p\01\00\00\00\00\00\00\B8\00\00\00\00\00\00\00\02\00\00\00\02\00\00\00p\02\00\00\00\00\00\00\00.rela.text\00.note.GNU-stack\00.rela.eh_frame\00LLVMDialectModule\00.strtab\00.symtab\00.rodata.cst16\00.rodata.cst4\00__extendhfsf2\00.LCPI6_1\00hidet_cast_c0\00hidet_reduce_cast_c0\00hidet_reduce_less_c0\00hidet_greater_c0\00hidet_neg_c0\00hidet_update_c0\00hidet_add_c0\00hidet_iota_c0\00.LCPI6_0\00.LCPI4_0\00.LCPI2_0\00.LCPI1_0\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00=\00\00\00\03\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\98\07\00\00\00\00\00\00$\01\00\00\00\00\00\00\00\00\00\00\00\00\00\00\01\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\06\00\00\00\01\00\00\00\06\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00@\00\00\00\00\00\00\00:\03\00\00\00\00\00\00\00\00\00\00\00\00\00\00\10\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\01\00\00\00\04\00\00\00@\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\06\00\00\00\00\00\00\D8\00\00\00\00\00\00\00\09\00\00\00\02\00\00\00\08\00\00\00\00\00\00\00\18\00\00\00\00\00\00\00[\00\00\00\01\00\00\00\12\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00|\03\00\00\00\00\00\00\10\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\04\00\00\00\00\00\00\00\04\00\00\00\00\00\00\00M\00\00\00\01\00\00\00\12\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\90\03\00\00\00\00\00\00\10\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\10\00\00\00\00\00\00\00\10\00\00\00\00\00\00\00\0C\00\00\00\01\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\A0\03\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\01\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00!\00\00\00\01\00\00p\02\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\A0\03\00\00\00\00\00\00\C8\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\08\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\1C\00\00\00\04\00\00\00@\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\D8\06\00\00\00\00\00\00\C0\00\00\00\00\00\00\00\09\00\00\00\07\00\00\00\08\00\00\00\00\00\00\00\18\00\00\00\00\00\00\00E\00\00\00\02\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00h\04\00\00\00\00\00\00\98\01\00\00\00\00\00\00\01\00\00\00\08\00\00\00\08\00\00\00\00\00\00\00\18\00\00\00\00\00\00\00"
}

