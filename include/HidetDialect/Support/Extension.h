//===- Extension.h - What another dialect adds ------------------*- C++ -*-===//
//
// An op of any dialect joins a graph by implementing `ComputeOpInterface`, or
// as an anchor, `AnchorOpInterface` and `ToTaskOpInterface`. For more than ops,
// the dialect adds an `Extension` to its interfaces.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_SUPPORT_EXTENSION_H
#define HIDETDIALECT_SUPPORT_EXTENSION_H

#include "mlir/IR/DialectInterface.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/PatternMatch.h"

namespace hidet {
namespace schedule {
class Template;
} // namespace schedule

class Extension : public mlir::DialectInterface::Base<Extension> {
public:
  explicit Extension(mlir::Dialect *dialect) : Base(dialect) {}

  /// Patterns that replace several ops of a graph by fewer. They run before the
  /// compiler's own rewrites. The device `ref` runs without them, so a check
  /// against it also checks them.
  virtual void addFusionPatterns(mlir::RewritePatternSet &patterns) const {}

  /// Templates, which must outlive the context. Their proposals compete with
  /// those of the built-in ones.
  virtual void addTemplates(
      llvm::SmallVectorImpl<const schedule::Template *> &templates) const {}
};

/// Those of all loaded dialects.
using Extensions = mlir::DialectInterfaceCollection<Extension>;

/// Registers a dialect, and has it loaded along with `hgraph`. It then also
/// extends the compiler for a graph that has none of its ops.
template <typename ExtendingDialect>
void registerExtension(mlir::DialectRegistry &registry) {
  // It knows `hgraph` only by name, since that library is above this one.
  struct Loader final : mlir::DialectExtensionBase {
    Loader() : DialectExtensionBase(llvm::StringRef("hgraph")) {}

    void apply(mlir::MLIRContext *context,
               llvm::MutableArrayRef<mlir::Dialect *>) const override {
      context->loadDialect<ExtendingDialect>();
    }
    std::unique_ptr<DialectExtensionBase> clone() const override {
      return std::make_unique<Loader>();
    }
  };
  registry.insert<ExtendingDialect>();
  registry.addExtension(mlir::TypeID::get<ExtendingDialect>(),
                        std::make_unique<Loader>());
}

} // namespace hidet

#endif // HIDETDIALECT_SUPPORT_EXTENSION_H
