// exp(-|relu(x) - center|), for each row and each center. The anchor of this
// project takes the op before it and the two after it into one kernel.

!Rows = tensor<?x12xf32, #hgraph.dims<rows>>
!Centers = tensor<20x12xf32>
!Pairs = tensor<?x20xf32, #hgraph.dims<rows>>

func.func @main(%x: !Rows {hgraph.name = "x"},
                %centers: !Centers {hgraph.name = "centers"}) -> !Pairs {
  %0 = hgraph.relu %x : !Rows
  %1 = demo.distance %0, %centers : (!Rows, !Centers) -> !Pairs
  %2 = hgraph.neg %1 : !Pairs
  %3 = hgraph.exp %2 : !Pairs
  return %3 : !Pairs
}
