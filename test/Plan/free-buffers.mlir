// A second run changes nothing.
// RUN: hidet-opt %s --hidet-free-buffers --hidet-free-buffers | FileCheck %s

!Temp = !hplan.buffer<transient [4], f32>
!Square = !hplan.buffer<transient [2, 2], f32>

// CHECK:      %[[OUTER:.*]] = hplan.alloc
// CHECK:      %[[RESULT:.*]] = hplan.alloc
// CHECK:      hplan.while
// CHECK-NEXT:   %[[INNER:.*]] = hplan.alloc
// CHECK-NEXT:   hplan.copy
// CHECK-NEXT:   hplan.copy
// CHECK-NEXT:   hplan.free %[[INNER]]
// CHECK-NEXT: }
// CHECK-NEXT: hplan.free %[[OUTER]]
// CHECK-NEXT: hplan.return [""] %[[RESULT]]
hplan.entry @main {
  %c = hplan.input "" : <input [], i1>
  %outer = hplan.alloc : !Square
  %view = hplan.view %outer : !Square -> !Temp
  %result = hplan.alloc : !Temp
  hplan.while %c : <input [], i1> {
    %inner = hplan.alloc : !Temp
    hplan.copy %view to %inner : !Temp to !Temp
    hplan.copy %inner to %result : !Temp to !Temp
  }
  hplan.return [""] %result : !Temp
}
