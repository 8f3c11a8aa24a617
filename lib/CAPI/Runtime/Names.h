//===- Names.h - Inputs and outputs by name ---------------------*- C++ -*-===//

#ifndef HIDET_CAPI_RUNTIME_NAMES_H
#define HIDET_CAPI_RUNTIME_NAMES_H

#include "CAPI/Runtime/Boundary.h"

namespace hidet::capi {

/// For each of the `given` names, its position among the `known` ones of the
/// model's inputs or outputs, as `kind` says. None may be given twice.
Expected<std::vector<size_t>> findNames(StringRef kind,
                                        ArrayRef<std::string> known,
                                        ArrayRef<const char *> given);

} // namespace hidet::capi

#endif // HIDET_CAPI_RUNTIME_NAMES_H
