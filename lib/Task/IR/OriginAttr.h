//===- OriginAttr.h - What a call stands for --------------------*- C++ -*-===//
//
// A call carries a `runtime::Origin` as a dictionary, so that a lowered file
// can be profiled and checked. Whatever it lacks reads as zero.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_TASK_IR_ORIGINATTR_H
#define HIDET_LIB_TASK_IR_ORIGINATTR_H

#include "HidetDialect/Format/Plan.h"
#include "HidetDialect/Task/IR/TaskOps.h"
#include "Task/IR/KnownAttrs.h"

namespace hidet::task {

/// `allowsTf32` says that a GPU may round the operands of a product.
inline void setOrigin(CallOp call, const runtime::Origin &origin,
                      bool allowsTf32) {
  mlir::Builder b(call);
  llvm::SmallVector<mlir::Attribute> ops;
  for (const runtime::SourceOp &op : origin.ops)
    ops.push_back(b.getStringAttr(op.name + " " + op.location));
  auto number = [&](const Expr &value) {
    return ExprAttr::get(call.getContext(),
                         value.contains(Expr::Kind::Overflow) ? 0 : value);
  };
  call->setAttr(kOriginAttr, b.getDictionaryAttr(
                                 {{"bits", number(origin.fractionBits)},
                                  {"bytes", number(origin.bytes)},
                                  {"flops", number(origin.flops)},
                                  {"ops", b.getArrayAttr(ops)},
                                  {"roundings", number(origin.roundings)},
                                  {"sum", number(origin.longestSum)},
                                  {"sum_bits", number(origin.sumFractionBits)},
                                  {"tf32", b.getBoolAttr(allowsTf32)}}));
}

inline runtime::Origin getOrigin(mlir::Operation *call, bool isOnGpu) {
  auto fields = call->getAttrOfType<mlir::DictionaryAttr>(kOriginAttr);
  if (!fields)
    return {};
  auto getExpr = [&](llvm::StringRef name) {
    auto value = fields.getAs<ExprAttr>(name);
    return value ? value.getValue() : Expr();
  };
  auto getCount = [&](llvm::StringRef name) {
    return unsigned(getExpr(name).getConstantTerm());
  };
  runtime::Origin origin{.flops = getExpr("flops"),
                         .bytes = getExpr("bytes"),
                         .roundings = getCount("roundings"),
                         .fractionBits = getCount("bits"),
                         .longestSum = getExpr("sum"),
                         .sumFractionBits = getCount("sum_bits")};
  constexpr unsigned kTf32FractionBits = 10;
  if (auto tf32 = fields.getAs<mlir::BoolAttr>("tf32");
      isOnGpu && tf32 && tf32.getValue())
    origin.fractionBits = std::min(origin.fractionBits, kTf32FractionBits);
  if (auto ops = fields.getAs<mlir::ArrayAttr>("ops")) {
    for (mlir::Attribute op : ops) {
      auto text = mlir::dyn_cast<mlir::StringAttr>(op);
      auto [name, location] = (text ? text.getValue() : "").split(' ');
      origin.ops.push_back({name.str(), location.str()});
    }
  }
  return origin;
}

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_ORIGINATTR_H
