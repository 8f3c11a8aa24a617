//===- ObjectLoader.cpp - Host object files, made callable ----------------===//
//
// Uses only the linker of ORC, so no code generator is needed.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Host/ObjectLoader.h"

#include "Format/ShortFloat.h"
#include "Support/Errors.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace llvm::orc;
using llvm::Error;
using llvm::Expected;

// A 16-bit float travels in the low bits of a floating-point register. Not
// every C++ compiler has such a type, so a `float` stands in for it.

template <typename Short, typename Wide>
static float narrow(Wide value) {
  return std::bit_cast<float>(uint32_t(Short(value).bits));
}

template <typename Short, typename Wide>
static Wide widen(float carrier) {
  auto bits = uint16_t(std::bit_cast<uint32_t>(carrier));
  return Wide(double(std::bit_cast<Short>(bits)));
}

static SymbolMap makeSymbolMap(ExecutionSession &session,
                               llvm::ArrayRef<HostSymbol> symbols) {
  llvm::SmallVector<HostSymbol> all = {
      {"__extendhfsf2", widen<Half, float>},
      {"__extendhfdf2", widen<Half, double>},
      {"__extendbfsf2", widen<BFloat, float>},
      {"__truncsfhf2", narrow<Half, float>},
      {"__truncdfhf2", narrow<Half, double>},
      {"__truncsfbf2", narrow<BFloat, float>},
      {"__truncdfbf2", narrow<BFloat, double>}};
  llvm::append_range(all, symbols);
  SymbolMap map;
  for (const HostSymbol &symbol : all)
    map[session.intern(symbol.name)] = {ExecutorAddr(symbol.address),
                                        llvm::JITSymbolFlags::Exported};
  return map;
}

struct LoadedObject::Impl {
  explicit Impl(std::unique_ptr<ExecutorProcessControl> process)
      : session(std::move(process)) {
    session.setErrorReporter(
        [this](Error error) { linkErrors += toString(std::move(error)); });
  }
  ~Impl() { llvm::consumeError(session.endSession()); }

  /// Why linking failed; a lookup only learns that it did.
  std::string linkErrors;
  ExecutionSession session;
  ObjectLinkingLayer linker{session};
  JITDylib &code = session.createBareJITDylib("code");
  JITDylib &imports = session.createBareJITDylib("imports");
};

LoadedObject::LoadedObject(std::unique_ptr<Impl> impl)
    : impl(std::move(impl)) {}
LoadedObject::LoadedObject(LoadedObject &&) noexcept = default;
LoadedObject &LoadedObject::operator=(LoadedObject &&) noexcept = default;
LoadedObject::~LoadedObject() = default;

Expected<LoadedObject> LoadedObject::load(llvm::StringRef bytes,
                                          llvm::ArrayRef<HostSymbol> symbols) {
  HIDET_TRY_ASSIGN(auto process, SelfExecutorProcessControl::Create());
  auto impl = std::make_unique<Impl>(std::move(process));
  HIDET_TRY(impl->imports.define(
      absoluteSymbols(makeSymbolMap(impl->session, symbols))));
  // A search of libm goes on into libc, on which it depends.
  HIDET_TRY_ASSIGN(auto libm,
                   DynamicLibrarySearchGenerator::Load("libm.so.6", '\0'));
  impl->imports.addGenerator(std::move(libm));
  impl->code.addToLinkOrder(impl->imports);
  HIDET_TRY(withPlace(
      "cannot load host code",
      impl->linker.add(impl->code,
                       llvm::MemoryBuffer::getMemBufferCopy(bytes, "image"))));
  return LoadedObject(std::move(impl));
}

Expected<void *> LoadedObject::lookup(llvm::StringRef name) {
  Expected<ExecutorSymbolDef> symbol = impl->session.lookup(
      makeJITDylibSearchOrder(&impl->code,
                              JITDylibLookupFlags::MatchAllSymbols),
      impl->session.intern(name));
  if (symbol)
    return symbol->getAddress().toPtr<void *>();
  std::string cause = toString(symbol.takeError());
  return makeError("cannot link '{0}': {1}", name,
                   impl->linkErrors.empty() ? cause : impl->linkErrors);
}
