//===- HostMemoryDevice.h - A device in the host's memory -------*- C++ -*-===//

#ifndef HIDET_RUNTIME_HOSTMEMORYDEVICE_H
#define HIDET_RUNTIME_HOSTMEMORYDEVICE_H

#include "HidetDialect/Format/Tensor.h"
#include "HidetDialect/Runtime/Device.h"

namespace hidet::runtime {

/// The base of devices whose addresses are pointers of this process and whose
/// kernels have ended when `launch` returns.
class HostMemoryDevice : public Device {
public:
  llvm::Expected<Address> allocate(uint64_t bytes) override;
  void release(Address address) override;
  llvm::Error upload(Address to, const void *from, uint64_t bytes) override;
  llvm::Error download(void *to, Address from, uint64_t bytes) override;
  llvm::Error copy(Address to, Address from, uint64_t bytes) override;
  llvm::Error fill(Address to, uint8_t value, uint64_t bytes) override;

  static void *toPointer(Address address) {
    return reinterpret_cast<void *>(address);
  }

protected:
  using Device::Device;
};

} // namespace hidet::runtime

#endif // HIDET_RUNTIME_HOSTMEMORYDEVICE_H
