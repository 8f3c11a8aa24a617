//===- HostMemoryDevice.cpp - A device in the host's memory ---------------===//

#include "Runtime/HostMemoryDevice.h"

#include "Support/Errors.h"

#include <algorithm>
#include <cstdlib>

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;

Expected<Address> HostMemoryDevice::allocate(uint64_t bytes) {
  HIDET_TRY_ASSIGN(void *memory, allocateOnHost(bytes));
  return reinterpret_cast<Address>(memory);
}

void HostMemoryDevice::release(Address address) {
  std::free(toPointer(address));
}

static Error copyBytes(void *to, const void *from, uint64_t bytes) {
  std::copy_n(static_cast<const char *>(from), bytes, static_cast<char *>(to));
  return Error::success();
}

Error HostMemoryDevice::upload(Address to, const void *from, uint64_t bytes) {
  return copyBytes(toPointer(to), from, bytes);
}

Error HostMemoryDevice::download(void *to, Address from, uint64_t bytes) {
  return copyBytes(to, toPointer(from), bytes);
}

Error HostMemoryDevice::copy(Address to, Address from, uint64_t bytes) {
  return copyBytes(toPointer(to), toPointer(from), bytes);
}

Error HostMemoryDevice::fill(Address to, uint8_t value, uint64_t bytes) {
  std::fill_n(static_cast<uint8_t *>(toPointer(to)), bytes, value);
  return Error::success();
}
