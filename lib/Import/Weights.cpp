//===- Weights.cpp - The tensors that an import takes and gives -----------===//

#include "HidetDialect/Import/Weights.h"

#include "Format/MappedFile.h"
#include "Format/SafetensorsHeader.h"
#include "Support/Errors.h"
#include "Support/WriteFile.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::StringRef;

llvm::Error hidet::writeWeights(StringRef path, const Weights &weights) {
  SafetensorsHeader header;
  for (const auto &[name, tensor] : weights)
    header.add(name, tensor.getType());
  return writeFileOrFail(path, [&](llvm::raw_ostream &os) -> llvm::Error {
    os << header.encode();
    for (const auto &[name, tensor] : weights) {
      os << tensor.getBytes();
      HIDET_TRY(checkUnchanged(tensor.getBytes()));
    }
    return llvm::Error::success();
  });
}
