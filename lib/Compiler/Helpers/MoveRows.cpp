//===- MoveRows.cpp - The gather and scatter of a state store -------------===//

#include "Compiler/Helpers/Graphs.h"
#include "HidetDialect/Format/Tensor.h"

#include "llvm/Support/FormatVariadic.h"

using namespace hidet;

/// The lanes only show that a row's length is a multiple of their number.
static constexpr llvm::StringLiteral kGraph = R"mlir(
!Positions = tensor<?xi32, #hgraph.dims<batch>>
!Places = tensor<?x1xi32, #hgraph.dims<batch>>

func.func @main(%source: !Source, %from: !Positions, %to: !Positions,
                %target: !hgraph.state<!Target>) {
  %rows = hgraph.reshape %source : (!Source) -> !FlatSource
  %moved = hgraph.gather %rows, %from {axis = 0}
      : (!FlatSource, !Positions) -> !FlatMoved
  %places = hgraph.reshape %to : (!Positions) -> !Places
  %before = hgraph.read %target : !Target
  %old = hgraph.reshape %before : (!Target) -> !FlatTarget
  %new = hgraph.update %old, %moved at(%places) axes [0] starts [0, 0]
      steps [1, 1] : (!FlatTarget, !FlatMoved, !Places) -> !FlatTarget
  %after = hgraph.reshape %new : (!FlatTarget) -> !Target
  hgraph.write %after to %target : !Target
  return
})mlir";

std::string hidet::writeMover(const runtime::helper::Mover &mover) {
  std::string text;
  for (auto [alias, rows] :
       {std::pair("Source", "sources"), {"Target", "rows"}, {"Moved", "batch"}})
    text += llvm::formatv(
        "!{0} = tensor<?x?x{1}x{2}, #hgraph.dims<{3}, words>>\n"
        "!Flat{0} = tensor<?x?x{2}, #hgraph.dims<{3}, {1} * words>>\n",
        alias, mover.lanes, getName(mover.dtype), rows);
  return text + kGraph.str();
}
