//===- TemplateOps.cpp - Templates that are written by hand ---------------===//

#include "HidetDialect/Task/IR/TemplateOps.h"
#include "Graph/IR/Registration.h"
#include "Task/IR/IndexSyntax.h"
#include "Task/IR/KnownAttrs.h"
#include "Task/IR/Registration.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "llvm/ADT/StringSet.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

/// Each setting is a copy of its variant.
constexpr size_t kMaxKnobSettings = 64;

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/TemplateOps.cpp.inc"

void task::registerTemplateOps(Dialect &dialect) {
  graph::addOpsTo<
#define GET_OP_LIST
#include "HidetDialect/Task/IR/TemplateOps.cpp.inc"
      >(dialect);
}

//===----------------------------------------------------------------------===//
// Symbols and knobs
//===----------------------------------------------------------------------===//

/// Maps each expression in the attributes and types of `op` and below it.
static void mapExprs(Operation *op, function_ref<Expr(const Expr &)> map) {
  MLIRContext *context = op->getContext();
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](ExprAttr attr) {
    return ExprAttr::get(context, map(attr.getValue()));
  });
  replacer.addReplacement([&](ExprsAttr attr) {
    return ExprsAttr::get(context,
                          llvm::map_to_vector<4>(attr.getValue(), map));
  });
  replacer.addReplacement([&](BufferType type) {
    return BufferType::get(llvm::map_to_vector(type.getShape(), map),
                           type.getElementType());
  });
  replacer.recursivelyReplaceElementsIn(op, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

Expr Substitution::apply(const Expr &expr) const {
  return expr.substitute([&](const Expr::Atom &leaf) -> std::optional<Expr> {
    auto known = values.find(leaf.name);
    if (leaf.kind != Expr::Kind::Symbol || known == values.end())
      return std::nullopt;
    return known->second;
  });
}

void Substitution::apply(Operation *op) const {
  mapExprs(op, [&](const Expr &expr) { return apply(expr); });
}

static ArrayRef<NamedAttribute> getKnobs(TaskOp variant) {
  auto knobs = variant->getAttrOfType<DictionaryAttr>(kKnobsAttr);
  return knobs ? knobs.getValue() : ArrayRef<NamedAttribute>();
}

SmallVector<DictionaryAttr> task::getKnobSettings(TaskOp variant) {
  MLIRContext *context = variant.getContext();
  SmallVector<DictionaryAttr> settings = {DictionaryAttr::get(context)};
  for (NamedAttribute knob : getKnobs(variant))
    for (DictionaryAttr earlier : std::exchange(settings, {}))
      for (Attribute value : cast<ArrayAttr>(knob.getValue())) {
        NamedAttrList setting(earlier);
        setting.set(knob.getName(), value);
        settings.push_back(setting.getDictionary(context));
      }
  return settings;
}

/// The symbol that `dim` is, if it is nothing else.
static std::optional<StringRef> getSymbol(const Expr &dim) {
  const Expr::Atom *atom = dim.getAtom();
  if (!atom || atom->kind != Expr::Kind::Symbol)
    return std::nullopt;
  return atom->name;
}

//===----------------------------------------------------------------------===//
// TemplateOp
//===----------------------------------------------------------------------===//

static LogicalResult verifyKnobs(TaskOp variant, llvm::StringSet<> &symbols) {
  size_t settings = 1;
  for (NamedAttribute knob : getKnobs(variant)) {
    if (!symbols.insert(knob.getName()).second)
      return variant.emitOpError("has a dim and a knob that are both named ")
             << knob.getName();
    settings *= cast<ArrayAttr>(knob.getValue()).size();
    if (settings > kMaxKnobSettings)
      return variant.emitOpError("has more than ")
             << kMaxKnobSettings << " settings of its knobs";
  }
  return success();
}

/// An unbound symbol would be taken for the graph's of that name.
static LogicalResult verifySymbols(TaskOp task) {
  llvm::StringSet<> symbols;
  for (Type type : task.getBody()->getArgumentTypes())
    for (const Expr &dim : cast<BufferType>(type).getShape())
      if (std::optional<StringRef> symbol = getSymbol(dim))
        symbols.insert(*symbol);
  if (!task.getAnchor() && failed(verifyKnobs(task, symbols)))
    return failure();

  std::optional<std::string> unbound;
  mapExprs(task, [&](const Expr &expr) {
    expr.forEachLeaf([&](const Expr::Atom &leaf) {
      if (leaf.kind == Expr::Kind::Symbol && !symbols.contains(leaf.name))
        unbound = leaf.name;
    });
    return expr;
  });
  if (unbound)
    return task.emitOpError("uses `")
           << *unbound << "`, which is neither a whole dim nor a knob";
  return success();
}

static LogicalResult verifyVariant(TaskOp variant, TaskOp definition) {
  if (variant.getAnchor() || variant.getOps<KernelOp>().empty())
    return variant.emitOpError(
        "is a variant, so it needs kernels and no anchor");
  if (variant.getInputs().size() != definition.getInputs().size() ||
      variant.getBody()->getArgumentTypes() !=
          definition.getBody()->getArgumentTypes())
    return variant.emitOpError("has a signature that is not the definition's");
  for (Operation *user : variant.getOutputs().front().getUsers())
    if (!isa<StoreOp>(user))
      return user->emitOpError("uses the result of a template, which may be an "
                               "epilogue and can only be stored to");
  return success();
}

LogicalResult TemplateOp::verifyRegions() {
  if (!llvm::hasNItemsOrMore(*getBody(), 2) ||
      !llvm::all_of(*getBody(), llvm::IsaPred<TaskOp>))
    return emitOpError("needs only tasks: a definition, and then variants");
  TaskOp definition = getDefinition();
  if (!definition.getAnchor() || !definition.getOps<KernelOp>().empty() ||
      definition.getInputs().empty() || definition.getOutputs().size() != 1)
    return definition.emitOpError("is a definition, so it needs inputs, one "
                                  "output, an anchor and no kernels");
  for (TaskOp task : getOps<TaskOp>()) {
    if (task.getState())
      return task.emitOpError("is in a template, so it cannot have state");
    if ((task != definition && failed(verifyVariant(task, definition))) ||
        failed(verifySymbols(task)))
      return failure();
  }
  return success();
}

//===----------------------------------------------------------------------===//
// ApplyOp
//===----------------------------------------------------------------------===//

static SmallVector<Type> getTensorTypes(ApplyOp op) {
  auto types = llvm::to_vector(op.getInputs().getTypes());
  types.push_back(op.getResult().getType());
  return types;
}

static Substitution bindDimsOf(ApplyOp op, TaskOp definition) {
  Substitution dims;
  for (auto [buffer, tensor] :
       llvm::zip(definition.getBody()->getArgumentTypes(), getTensorTypes(op)))
    for (auto [dim, value] : llvm::zip(cast<BufferType>(buffer).getShape(),
                                       graph::getShape(tensor)))
      if (std::optional<StringRef> symbol = getSymbol(dim))
        dims.values.try_emplace(*symbol, value);
  return dims;
}

TemplateOp ApplyOp::getTemplate() {
  return SymbolTable::lookupNearestSymbolFrom<TemplateOp>(*this,
                                                          getCalleeAttr());
}

Substitution ApplyOp::bindDims() {
  return bindDimsOf(*this, getTemplate().getDefinition());
}

LogicalResult ApplyOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto callee =
      symbols.lookupNearestSymbolFrom<TemplateOp>(*this, getCalleeAttr());
  if (!callee)
    return emitOpError("applies ")
           << getCalleeAttr() << ", which is not an htask.template";
  TaskOp definition = callee.getDefinition();
  if (getInputs().size() != definition.getInputs().size())
    return emitOpError("has ")
           << getInputs().size() << " inputs, but " << getCalleeAttr()
           << " takes " << definition.getInputs().size();
  Substitution dims = bindDimsOf(*this, definition);
  for (auto [type, tensor] : llvm::zip_equal(
           definition.getBody()->getArgumentTypes(), getTensorTypes(*this))) {
    auto buffer = cast<BufferType>(type);
    Exprs shape;
    for (const Expr &dim : buffer.getShape())
      shape.push_back(dims.apply(dim));
    if (graph::getShape(tensor) != shape ||
        cast<ShapedType>(tensor).getElementType() != buffer.getElementType())
      return emitOpError("has a ")
             << tensor << " where " << getCalleeAttr() << " takes "
             << graph::formatShape(shape) << " of " << buffer.getElementType();
  }
  return success();
}

graph::CanonicalForm ApplyOp::getCanonicalForm() {
  graph::CanonicalForm form;
  for (Type type : getTensorTypes(*this)) {
    Exprs shape = graph::getShape(type);
    form.operands.push_back({shape, graph::getIdentityIndex(shape)});
  }
  form.result = form.operands.pop_back_val();
  return form;
}

//===----------------------------------------------------------------------===//
// VariantsOp and ForEachValueOp
//===----------------------------------------------------------------------===//

LogicalResult VariantsOp::verifyRegions() {
  for (Operation &op : *getBody())
    if (auto task = dyn_cast<TaskOp>(op);
        !task || !task.getSchedule() ||
        !llvm::equal(task.getBody()->getArgumentTypes(), getOperandTypes()))
      return emitOpError("needs only tasks that have a schedule, and that take "
                         "its buffers");
  return success();
}

LogicalResult ForEachValueOp::verifyRegions() {
  if (isa<TaskOp>((*this)->getParentOp()))
    return emitOpError("must be in an htask.kernel");
  const Mapping::Factor &innermost =
      getFragment().getType().getMapping().getFactors().back();
  int64_t adjacent = innermost.isSpatial ? 1 : innermost.shape[1];
  auto types = llvm::to_vector(getBody()->getArgumentTypes());
  auto values = types.size() == 3 ? dyn_cast<VectorType>(types[2]) : nullptr;
  if (!values || !types[0].isIndex() || !types[1].isIndex() ||
      values.getRank() != 1 || !values.getElementType().isF32() ||
      adjacent % getLanes(values) != 0)
    return emitOpError("has a body that takes (")
           << types
           << "), expected two indices and a vector of f32 whose length "
              "divides "
           << adjacent;
  return verifyYieldsNothing(*this);
}
