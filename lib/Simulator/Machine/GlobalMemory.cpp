//===- GlobalMemory.cpp - The simulated device's memory -------------------===//

#include "Simulator/Machine/GlobalMemory.h"

#include "Runtime/HostMemoryDevice.h"
#include "Simulator/Machine/Fault.h"
#include "Support/Errors.h"

#include <cstring>

using namespace hidet;
using namespace hidet::sim;
using runtime::Address;

llvm::Expected<Address> GlobalMemory::allocate(uint64_t bytes) {
  uint64_t number = regions.size();
  if (bytes > kStart / 2 || number >> (64 - kOffsetBits))
    return makeError("out of memory: the simulator has no addresses for {0} "
                     "more bytes",
                     bytes);
  HIDET_TRY_ASSIGN(void *data, runtime::allocateOnHost(bytes));
  std::memset(data, kPoison, bytes);
  regions.push_back({{static_cast<char *>(data), std::free}, bytes, now});
  return (number << kOffsetBits) + kStart;
}

void GlobalMemory::release(Address address) {
  regions[address >> kOffsetBits] = {};
}

GlobalMemory::Place GlobalMemory::locate(Address address) const {
  const Region *region = findRegion(address);
  return {address, int64_t(getOffset(address)),
          region ? std::optional(region->size) : std::nullopt};
}

void llvm::format_provider<GlobalMemory::Place>::format(
    const GlobalMemory::Place &place, raw_ostream &stream, StringRef) {
  if (place.allocationSize)
    stream << formatv("offset {0} of a global allocation of {1} bytes",
                      place.offset, *place.allocationSize);
  else
    stream << formatv("global address {0:x} outside any allocation",
                      place.address);
}
