//===- Windows.cpp - A prologue that unfolds an image ---------------------===//

#include "Task/IR/Windows.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

constexpr size_t kFields = 5;

SmallVector<int64_t> Windows::flatten(ArrayRef<Axis> axes) {
  SmallVector<int64_t> fields;
  for (const Axis &axis : axes)
    fields.append(
        {axis.taps, axis.stride, axis.dilation, axis.before, axis.after});
  return fields;
}

std::optional<Windows> Windows::find(Value buffer) {
  auto prologue = buffer.getDefiningOp<PrologueOp>();
  if (!prologue || !prologue.getWindows() ||
      !llvm::hasSingleElement(prologue.getOps<LoadOp>()))
    return std::nullopt;
  auto image = dyn_cast<TypedValue<BufferType>>(
      (*prologue.getOps<LoadOp>().begin()).getSource());
  ArrayRef<int64_t> fields = *prologue.getWindows();
  ArrayRef<Expr> shape = prologue.getType().getShape();
  auto isHuge = [](int64_t field) { return !llvm::isInt<32>(field); };
  if (!image || fields.empty() || llvm::any_of(fields, isHuge) ||
      fields.size() + 2 * kFields !=
          image.getType().getShape().size() * kFields ||
      shape.size() < 2 || shape.size() > 3)
    return std::nullopt;

  Windows windows{image, {}, /*groups=*/1, /*channels=*/0};
  for (; !fields.empty(); fields = fields.drop_front(kFields)) {
    if (*llvm::min_element(fields.take_front(3)) < 1)
      return std::nullopt;
    windows.axes.push_back(
        {fields[0], fields[1], fields[2], fields[3], fields[4]});
  }
  if (shape.size() == 3)
    windows.groups = shape[0].getConstant().value_or(0);
  Expr all = image.getType().getShape().back();
  windows.channels = (all / windows.groups).getConstant().value_or(0);
  if (windows.channels == 0 || all != windows.groups * windows.channels ||
      shape.back() != product(windows.getTaps()) * windows.channels ||
      shape.end()[-2] != product(windows.getPixels()))
    return std::nullopt;
  return windows;
}

Exprs Windows::getPixels() const {
  Exprs pixels(image.getType().getShape().drop_back());
  for (auto [size, axis] : llvm::zip_equal(llvm::drop_begin(pixels), axes))
    size =
        (size + axis.before + axis.after - axis.getReach() - 1) / axis.stride +
        1;
  return pixels;
}

Exprs Windows::getTaps() const {
  Exprs taps;
  for (const Axis &axis : axes)
    taps.push_back(axis.taps);
  return taps;
}

Exprs Windows::getCorner(ArrayRef<Expr> pixel) const {
  Exprs corner(pixel);
  for (auto [at, axis] : llvm::zip_equal(llvm::drop_begin(corner), axes))
    at = at * axis.stride - axis.before;
  return corner;
}
