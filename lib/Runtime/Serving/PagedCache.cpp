//===- PagedCache.cpp - Keys and values in pages --------------------------===//

#include "Runtime/Serving/PagedCache.h"

#include "Support/Errors.h"

#include "llvm/Support/BLAKE3.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;

/// The tokens for which a pool is made. It doubles when it has run out.
constexpr int64_t kFirstTokens = 1 << 14;
/// The fast kernels index a tensor with 32 bits.
constexpr int64_t kMostElements = (int64_t(1) << 31) - (1 << 25);

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Expected<std::unique_ptr<PagedCache>>
PagedCache::create(const Plan &plan, const StepLayout &layout, Device &device,
                   const BatcherLimits &limits) {
  std::unique_ptr<PagedCache> cache(new PagedCache(layout, device, limits));
  for (const PoolLayout &each : layout.pools) {
    Pool &pool = cache->pools.emplace_back(Pool{&each});
    for (unsigned position : each.states) {
      TensorType page = plan.buffers[plan.inputs[position]].type;
      page.shape.front() = 1;
      HIDET_TRY_ASSIGN(StaticType type, StaticType::get(page, {}));
      pool.states.push_back({std::move(type)});
    }
  }
  // A fifth is left for the tensors of a step.
  HIDET_TRY_ASSIGN(uint64_t spare, device.getSpareBytes());
  cache->capacity = limits.cacheTokens ? limits.cacheTokens
                                       : cache->findCapacity(spare / 5 * 4);
  cache->restoreLimits();
  for (Pool &pool : cache->pools) {
    HIDET_TRY(withPlace(
        "the cache of keys and values",
        cache->grow(pool,
                    std::min(pool.limit, cache->countPages(kFirstTokens)))));
  }
  return cache;
}

void PagedCache::restoreLimits() {
  for (Pool &pool : pools)
    pool.limit = getLimit(pool, capacity);
}

int64_t PagedCache::getMostInWindow(const Pool &pool) const {
  return countPages(pool.layout->window + limits.stepTokens) + 1;
}

int64_t PagedCache::getLimit(const Pool &pool, int64_t tokens) const {
  int64_t limit = countPages(tokens);
  if (int64_t window = pool.layout->window)
    limit = std::min(limit, getMostInWindow(pool) +
                                limits.maxSequences * (countPages(window) + 2));
  for (const State &state : pool.states)
    limit = std::min<int64_t>(limit, kMostElements /
                                         int64_t(state.type.getNumElements()));
  return std::max<int64_t>(limit, 1);
}

int64_t PagedCache::findCapacity(uint64_t bytes) const {
  auto fits = [&](int64_t pages) {
    uint64_t total = 0;
    for (const Pool &pool : pools)
      for (const State &state : pool.states)
        total += getLimit(pool, pages * pageSize) * state.type.getNumBytes();
    return total <= bytes;
  };
  int64_t pages = 1;
  for (int64_t more = BatcherLimits::kMost / pageSize / 2; more > 0; more /= 2)
    pages += fits(pages + more) ? more : 0;
  return pages * pageSize;
}

/// One tensor moves at a time, so this takes little more than the new size.
Error PagedCache::grow(Pool &pool, int64_t size) {
  for (auto &[type, memory] : pool.states) {
    HIDET_TRY_ASSIGN(Allocation larger,
                     Allocation::create(device, size * type.getNumBytes()));
    HIDET_TRY(device.copy(larger.getAddress(), memory.getAddress(),
                          pool.pages.getSize() * type.getNumBytes()));
    memory = std::move(larger);
  }
  pool.pages.growTo(size);
  return Error::success();
}

void PagedCache::placeStates(std::vector<DeviceTensor> &inputs) const {
  for (const Pool &pool : pools)
    for (auto [position, state] :
         llvm::zip_equal(pool.layout->states, pool.states)) {
      llvm::SmallVector<int64_t, 4> shape(state.type.getShape());
      shape.front() = pool.pages.getSize();
      inputs[position] = {
          cantFail(StaticType::get(state.type.getDType(), shape)),
          state.memory.getAddress()};
    }
}

int64_t PagedCache::getLongest() const {
  int64_t longest = BatcherLimits::kMost;
  for (const Pool &pool : pools)
    if (!pool.layout->isForSource &&
        (!pool.layout->window || pool.limit < getMostInWindow(pool)))
      longest = std::min(longest, pool.limit * pageSize);
  return longest;
}

std::vector<PoolUse> PagedCache::getUse() const {
  std::vector<PoolUse> uses;
  uses.reserve(pools.size());
  for (const Pool &pool : pools)
    uses.push_back({.window = pool.layout->window,
                    .used = pool.pages.getSize() - pool.pages.getAvailable(),
                    .allocated = pool.pages.getSize(),
                    .limit = pool.limit});
  return uses;
}

//===----------------------------------------------------------------------===//
// Sharing
//===----------------------------------------------------------------------===//

int64_t PagedCache::getFirstRead(const Pool &pool, int64_t position) const {
  int64_t window = pool.layout->window;
  return window ? std::max<int64_t>(position - window + 1, 0) / pageSize : 0;
}

void PagedCache::computeDigests(CachedSequence &sequence, int64_t pages) const {
  for (auto page = std::ssize(sequence.digests); page < pages; ++page) {
    llvm::BLAKE3 hash;
    // The tags keep a source from posing as a digest.
    hash.update(page ? "next" : "root");
    if (page)
      hash.update(sequence.digests.back());
    else if (sequence.source)
      hash.update(sequence.source->getBytes());
    hash.update(llvm::StringRef(
        reinterpret_cast<const char *>(&sequence.tokens[page * pageSize]),
        pageSize * sizeof(int64_t)));
    sequence.digests.push_back(hash.final());
  }
}

/// A pool with a window needs only the last pages of a prefix.
int64_t PagedCache::findCachedPages(const CachedSequence &sequence,
                                    int64_t most) const {
  int64_t found = 0;
  llvm::SmallVector<int64_t> lastMissing(pools.size(), -1);
  for (int64_t page = 0; page < most; ++page) {
    bool isWhole = true;
    for (auto [pool, missing] : llvm::zip_equal(pools, lastMissing)) {
      if (!pool.layout->isForSource &&
          !pool.pages.contains(sequence.digests[page]))
        missing = page;
      isWhole &= missing < getFirstRead(pool, (page + 1) * pageSize);
    }
    if (isWhole)
      found = page + 1;
  }
  return found;
}

void PagedCache::attach(CachedSequence &sequence, int64_t most) {
  auto staysInPages = [&](const auto &each) {
    const auto &[pool, span] = each;
    return span.first <= getFirstRead(pool, most);
  };
  if (sequence.computed > 0 &&
      (sequence.computed <= most ||
       (sequence.computed / pageSize == most / pageSize && most % pageSize &&
        llvm::all_of(llvm::zip_equal(pools, sequence.spans), staysInPages)))) {
    sequence.computed = std::min(sequence.computed, most);
    return;
  }
  release(sequence);
  computeDigests(sequence, most / pageSize);
  sequence.published = findCachedPages(sequence, most / pageSize);
  sequence.computed = sequence.published * pageSize;
  for (Pool &pool : pools) {
    CachedSequence::Span &span = sequence.spans.emplace_back();
    span.first = getFirstRead(pool, sequence.computed);
    while (!pool.layout->isForSource && span.getEnd() < sequence.published)
      span.pages.push_back(pool.pages.share(sequence.digests[span.getEnd()]));
  }
}

void PagedCache::truncate(CachedSequence &sequence, int64_t length) {
  sequence.tokens.resize(length);
  sequence.digests.resize(
      std::min(std::ssize(sequence.digests), length / pageSize));
  attach(sequence, length);
}

/// The end of a sequence is the least likely to be shared, and goes first.
void PagedCache::release(CachedSequence &sequence) {
  for (auto [pool, span] : llvm::zip(pools, sequence.spans))
    for (Page page : llvm::reverse(span.pages))
      pool.pages.release(page);
  sequence.spans.clear();
  sequence.computed = sequence.published = 0;
  sequence.holdsSource = false;
}

void PagedCache::forget() {
  for (Pool &pool : pools)
    pool.pages.growTo(std::exchange(pool.pages, {}).getSize());
}

std::optional<Digest> PagedCache::getNextPage(CachedSequence &sequence,
                                              int64_t end) const {
  int64_t page = sequence.computed / pageSize;
  if (page >= std::min(end, std::ssize(sequence.tokens)) / pageSize)
    return std::nullopt;
  computeDigests(sequence, page + 1);
  return sequence.digests[page];
}

//===----------------------------------------------------------------------===//
// Steps
//===----------------------------------------------------------------------===//

static int64_t countSourceRows(const CachedSequence &sequence) {
  return sequence.source ? sequence.source->getType().getShape().front() : 0;
}

int64_t PagedCache::countMissing(const CachedSequence &sequence, size_t pool,
                                 int64_t end) const {
  bool isForSource = pools[pool].layout->isForSource;
  return countPages(isForSource ? countSourceRows(sequence) : end) -
         sequence.spans[pool].getEnd();
}

bool PagedCache::hasRoom(const CachedSequence &sequence, int64_t end,
                         int64_t spare) const {
  for (auto [number, pool, span] : llvm::enumerate(pools, sequence.spans)) {
    int64_t missing = countMissing(sequence, number, end);
    if (pool.layout->window)
      missing =
          std::min(missing, getMostInWindow(pool) - std::ssize(span.pages));
    if (missing + spare >
        pool.pages.getAvailable() + pool.limit - pool.pages.getSize())
      return false;
  }
  return true;
}

Expected<bool> PagedCache::extend(CachedSequence &sequence, int64_t count) {
  int64_t end = sequence.computed + count;
  for (auto [number, pool] : llvm::enumerate(pools)) {
    int64_t size = pool.pages.getSize();
    int64_t needed =
        size + countMissing(sequence, number, end) - pool.pages.getAvailable();
    if (needed > pool.limit)
      return false;
    if (needed <= size)
      continue;
    // Others may have taken the memory. A device that has failed says so again.
    if (llvm::errorToBool(
            grow(pool, std::clamp(2 * size, needed, pool.limit)))) {
      HIDET_TRY(device.synchronize());
      pool.limit = size;
      return false;
    }
  }
  for (auto [number, pool, span] : llvm::enumerate(pools, sequence.spans))
    while (countMissing(sequence, number, end) > 0)
      span.pages.push_back(pool.pages.take());
  return true;
}

void PagedCache::describe(CachedSequence &sequence, int64_t count,
                          RaggedStep &step) const {
  auto first = int32_t(step.tokens.size());
  auto rows = int32_t(countSourceRows(sequence));
  int32_t newRows = std::exchange(sequence.holdsSource, true) ? 0 : rows;
  step.tables.resize(pools.size());
  for (auto [pool, span, table] :
       llvm::zip_equal(pools, sequence.spans, step.tables)) {
    TableRow row{.firstQuery = first,
                 .queries = int32_t(count),
                 .firstNew = first,
                 .newRows = int32_t(count),
                 .past = int32_t(sequence.computed),
                 .pageOffset = int32_t(std::ssize(step.pages) - span.first)};
    if (pool.layout->isForSource) {
      row.firstNew = int32_t(step.sourceRows);
      row.newRows = newRows;
      row.past = rows - newRows;
    }
    table.push_back(row);
    llvm::append_range(step.pages, span.pages);
  }
  if (sequence.source && newRows)
    step.sources.push_back(*sequence.source);
  step.sourceRows += newRows;
  sequence.computed += count;
}

void PagedCache::settle(CachedSequence &sequence) {
  int64_t full =
      std::min(sequence.computed, std::ssize(sequence.tokens)) / pageSize;
  computeDigests(sequence, full);
  for (auto [pool, span] : llvm::zip(pools, sequence.spans)) {
    if (pool.layout->isForSource)
      continue;
    for (int64_t page = std::max(sequence.published, span.first); page < full;
         ++page)
      pool.pages.publish(span.pages[page - span.first], sequence.digests[page]);
    int64_t passed = getFirstRead(pool, sequence.computed) - span.first;
    if (passed <= 0)
      continue;
    for (Page page : llvm::ArrayRef(span.pages).take_front(passed))
      pool.pages.release(page);
    span.pages.erase(span.pages.begin(), span.pages.begin() + passed);
    span.first += passed;
  }
  sequence.published = full;
}
