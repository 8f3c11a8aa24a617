//===- MemoryInstructions.cpp - Loads, stores and copies ------------------===//

#include "Simulator/Machine/Cluster.h"
#include "Simulator/Machine/Factors.h"
#include "Simulator/Machine/Instructions.h"

#include <cstring>

using namespace hidet::sim;
using hidet::runtime::Address;
using hidet::runtime::TensorMap;

//===----------------------------------------------------------------------===//
// Loads and stores. The kernel itself accesses the pointer that these return.
//===----------------------------------------------------------------------===//

static char *loadGlobal(Address address, uint32_t bytes, uint32_t alignment) {
  return Cluster::get().accessGlobal("load", address, bytes, alignment);
}

static char *storeGlobal(Address address, uint32_t bytes, uint32_t alignment) {
  return Cluster::get().accessGlobal("store", address, bytes, alignment,
                                     /*isWrite=*/true);
}

/// It reads nothing, so it may come before `griddepcontrol.wait`.
static void prefetch(Address address, uint32_t bytes) {
  const GlobalMemory &memory = Cluster::get().grid->memory;
  if (!memory.find(address, bytes) || (address | bytes) % 16 != 0)
    fault("a prefetch of {0} bytes at {1} is out of bounds or misaligned",
          bytes, memory.locate(address));
}

static const char *loadShared(uint32_t address, uint32_t bytes,
                              uint32_t alignment) {
  auto [block, local] = Cluster::get().resolve("load", address);
  return block.shared.read({"load", local, bytes, alignment});
}

static char *storeShared(uint32_t address, uint32_t bytes, uint32_t alignment) {
  Cluster &cluster = Cluster::get();
  auto [block, local] = cluster.resolve("store", address);
  return block.shared.write({"store", local, bytes, alignment},
                            cluster.getThread().index);
}

static uint32_t mapToPeer(uint32_t address, uint32_t rank) {
  unsigned clusterSize = Cluster::get().grid->call.clusterSize;
  if (rank >= clusterSize)
    fault("mapa names rank {0} in a cluster of {1}", rank, clusterSize);
  return address + ((rank + 1) << Cluster::kSharedAddressBits);
}

//===----------------------------------------------------------------------===//
// cp.async
//===----------------------------------------------------------------------===//

static void startCopy(uint32_t destination, Address source, uint32_t bytes,
                      uint32_t sourceBytes) {
  Cluster &cluster = Cluster::get();
  Thread &thread = cluster.getThread();
  if (sourceBytes > bytes)
    fault("cp.async of {0} bytes has a source of {1}", bytes, sourceBytes);
  ThreadCopy copy = {destination, bytes, thread.copyGroups, {}};
  if (sourceBytes != 0)
    std::memcpy(copy.data.data(),
                cluster.accessGlobal("cp.async", source, sourceBytes, bytes),
                sourceBytes);
  else if (source % bytes != 0)
    fault("cp.async at {0} is misaligned: it needs a multiple of {1}, even to "
          "read nothing",
          cluster.grid->memory.locate(source), bytes);
  thread.block->shared.startCopy({"cp.async", destination, bytes});
  thread.copies.push_back(copy);
}

static void commitCopies() { ++Cluster::get().getThread().copyGroups; }

static void waitForCopies(uint32_t pendingGroups) {
  Thread &thread = Cluster::get().getThread();
  auto copy = thread.copies.begin();
  for (; copy != thread.copies.end() &&
         copy->group + pendingGroups < thread.copyGroups;
       ++copy)
    thread.block->shared.finishCopy(copy->destination, copy->bytes,
                                    copy->data.data());
  thread.copies.erase(thread.copies.begin(), copy);
}

//===----------------------------------------------------------------------===//
// TMA
//===----------------------------------------------------------------------===//

static constexpr const char *kTma = "TMA copy";

static const TensorMap &findTensorMap(const void *pointer) {
  for (const auto &argument : Cluster::get().grid->call.arguments)
    if (const auto *map = std::get_if<TensorMap>(&argument);
        map && map == pointer)
      return *map;
  fault("the descriptor of a TMA copy is none of the kernel's tensor maps");
}

/// The address of a pixel of an im2col copy, unless it is outside the image.
static std::optional<Address> findPixel(const TensorMap &map,
                                        const int32_t *corner, int64_t pixel) {
  size_t rank = map.extents.size();
  Address address = map.base;
  bool isInside = true;
  for (size_t dim = 1; dim < rank; ++dim) {
    int64_t position = corner[dim] + pixel;
    if (dim + 1 < rank) {
      auto [step, lower, upper] = map.walks[dim - 1];
      int64_t length = int64_t(map.extents[dim]) + upper - lower;
      int64_t start = corner[dim] - lower, offset = corner[rank + dim - 1];
      if (start < 0 || start >= length || start % step != 0 ||
          offset >> (16 / map.walks.size()) != 0)
        fault("a TMA copy starts at {0} with the offset {1}, which dim {2} of "
              "its frame does not allow",
              corner[dim], offset, dim);
      int64_t count = llvm::divideCeilSigned(length, step);
      pixel += start / step;
      position = lower + pixel % count * step + offset;
      pixel /= count;
    }
    isInside &= uint64_t(position) < map.extents[dim];
    address += position * map.strideBytes[dim];
  }
  return isInside ? std::optional(address) : std::nullopt;
}

/// The address of a row of the box, unless it is outside the tensor.
static std::optional<Address> findRow(const TensorMap &map,
                                      const int32_t *corner, size_t row) {
  Address address = map.base;
  for (size_t dim = 1; dim < map.box.size(); row /= map.box[dim++]) {
    int64_t position = corner[dim] + int64_t(row % map.box[dim]);
    if (uint64_t(position) >= map.extents[dim])
      return std::nullopt;
    address += position * map.strideBytes[dim];
  }
  return address;
}

/// Reads the box row by row, with zeros for what is outside the tensor.
static void readBox(const TensorMap &map, const int32_t *corner,
                    std::vector<char> &data) {
  size_t elementBytes = map.strideBytes[0], rows = 1;
  for (uint32_t extent : llvm::drop_begin(map.box))
    rows *= extent;
  size_t rowBytes = map.box[0] * elementBytes;
  data.assign(rows * rowBytes, 0);

  int64_t begin = std::max(corner[0], 0);
  int64_t end =
      std::min<int64_t>(int64_t(corner[0]) + map.box[0], map.extents[0]);
  for (size_t row = 0; row < rows && begin < end; ++row) {
    std::optional<Address> address = map.walks.empty()
                                         ? findRow(map, corner, row)
                                         : findPixel(map, corner, int64_t(row));
    if (!address)
      continue;
    size_t bytes = (end - begin) * elementBytes;
    std::memcpy(&data[row * rowBytes + (begin - corner[0]) * elementBytes],
                Cluster::get().accessGlobal(kTma,
                                            *address + begin * elementBytes,
                                            bytes, /*alignment=*/1),
                bytes);
  }
  for (size_t at = 0; map.roundsToTf32 && at < data.size(); at += 4) {
    uint32_t bits;
    std::memcpy(&bits, &data[at], 4);
    bits = roundToTf32(bits, /*tiesAway=*/false);
    std::memcpy(&data[at], &bits, 4);
  }
}

static void startBulkCopy(Block &block, uint32_t destination, uint32_t barrier,
                          const TensorMap &map, const int32_t *corner) {
  Cluster &cluster = Cluster::get();
  MBarrier &mbarrier = cluster.getMBarrier(kTma, block, barrier);
  BulkCopy &copy = cluster.bulkCopies.emplace_back(
      BulkCopy{&block, destination, map.swizzleBytes, &mbarrier, {}});
  readBox(map, corner, copy.data);
  // A swizzle only moves chunks within their row.
  block.shared.startCopy({kTma, destination, uint32_t(copy.data.size()), 128});
}

/// `ranks` has a bit for each block that gets the box, if it is multicast.
static void copyTensor(uint32_t destination, const void *descriptor,
                       uint32_t barrier, const int32_t *corner, uint32_t dims,
                       uint32_t isMulticast, uint32_t ranks) {
  Cluster &cluster = Cluster::get();
  const TensorMap &map = findTensorMap(descriptor);
  if (dims != map.extents.size() + map.walks.size())
    fault("a TMA copy has {0} coordinates, but its tensor map has {1} dims",
          dims, map.extents.size());
  if (corner[0] * map.strideBytes[0] % SharedMemory::kChunkBytes != 0)
    fault("a TMA copy from element {0} of a row is misaligned: it needs a "
          "multiple of 16 bytes",
          corner[0]);
  auto [block, local] = cluster.resolve(kTma, destination);
  if (!isMulticast)
    return startBulkCopy(block, local, barrier, map, corner);
  for (; ranks != 0; ranks &= ranks - 1)
    startBulkCopy(cluster.getPeer("TMA multicast", std::countr_zero(ranks)),
                  local, barrier, map, corner);
}

SymbolTable hidet::sim::getMemoryInstructions() {
  return {{"load.global", loadGlobal},      {"store.global", storeGlobal},
          {"prefetch", prefetch},           {"load.shared", loadShared},
          {"store.shared", storeShared},    {"mapa", mapToPeer},
          {"cp.async", startCopy},          {"cp.async.commit", commitCopies},
          {"cp.async.wait", waitForCopies}, {"tma", copyTensor}};
}
