//===- PagedCache.h - Keys and values in pages ------------------*- C++ -*-===//
//
// A sequence *is* its tokens. Its pages only save work, so they can be taken
// away at any time, and are computed again when it next needs them. Only full
// pages are shared, and those are never written, so no page is ever copied.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_RUNTIME_SERVING_PAGEDCACHE_H
#define HIDET_LIB_RUNTIME_SERVING_PAGEDCACHE_H

#include "HidetDialect/Runtime/Batcher.h"
#include "Runtime/Serving/Step.h"
#include "Runtime/Serving/StepLayout.h"

#include "llvm/Support/MathExtras.h"

namespace hidet::runtime {

struct CachedSequence {
  /// Its pages in one pool, from its page number `first` on.
  struct Span {
    int64_t first = 0;
    std::vector<Page> pages;

    int64_t getEnd() const { return first + std::ssize(pages); }
  };

  Tokens tokens;
  /// The encoder's states that it attends to.
  std::optional<HostTensor> source;
  /// The positions whose keys it holds, once the steps so far have run.
  int64_t computed = 0;

  /// The rest is the cache's own. There are no spans while it holds no pages.
  std::vector<Span> spans;
  /// Of its first pages. `published` of those have been offered to others.
  std::vector<Digest> digests;
  int64_t published = 0;
  bool holdsSource = false;
};

class PagedCache {
public:
  /// `layout` must outlive the cache.
  static llvm::Expected<std::unique_ptr<PagedCache>>
  create(const Plan &plan, const StepLayout &layout, Device &device,
         const BatcherLimits &limits);

  /// The most tokens for which each pool may grow.
  int64_t getCapacity() const { return capacity; }
  /// The most positions that one sequence can get keys for, alone.
  int64_t getLongest() const;
  std::vector<PoolUse> getUse() const;
  /// Lets the pools try to grow again, after the device has had no memory.
  void restoreLimits();

  /// Leaves the sequence with the keys of up to `most` positions: its own, or
  /// else those of any sequence that began alike.
  void attach(CachedSequence &sequence, int64_t most);
  /// Cuts it to `length` tokens, and lets go of the pages of the others.
  void truncate(CachedSequence &sequence, int64_t length);
  void release(CachedSequence &sequence);
  /// Forgets what all pages hold. No sequence may have any.
  void forget();

  /// The digest of the page that an attached sequence computes next, if its
  /// tokens up to `end` fill that.
  std::optional<Digest> getNextPage(CachedSequence &sequence,
                                    int64_t end) const;
  /// Whether it could get keys up to `end`, and leave `spare` pages to others.
  bool hasRoom(const CachedSequence &sequence, int64_t end,
               int64_t spare) const;
  /// Gives it the pages for `count` more positions, if there are enough.
  llvm::Expected<bool> extend(CachedSequence &sequence, int64_t count);
  /// Then lists them in `step`, whose next tokens are to be those positions.
  void describe(CachedSequence &sequence, int64_t count,
                RaggedStep &step) const;
  /// Once that step is under way: publishes the pages that it fills, and lets
  /// go of those that have left a window.
  void settle(CachedSequence &sequence);

  /// Puts the pools' memory among the inputs of the step graph.
  void placeStates(std::vector<DeviceTensor> &inputs) const;

private:
  struct State {
    /// Of one page.
    StaticType type;
    Allocation memory;
  };
  struct Pool {
    const PoolLayout *layout;
    std::vector<State> states;
    PagePool pages;
    /// The size to which it may grow.
    int64_t limit = 0;
  };

  PagedCache(const StepLayout &layout, Device &device,
             const BatcherLimits &limits)
      : device(device), pageSize(layout.pageSize), limits(limits) {}

  int64_t countPages(int64_t positions) const {
    return llvm::divideCeilSigned(positions, pageSize);
  }
  /// The first page that the query at `position` reads.
  int64_t getFirstRead(const Pool &pool, int64_t position) const;
  /// The most pages that a sequence holds in a pool with a window.
  int64_t getMostInWindow(const Pool &pool) const;
  int64_t getLimit(const Pool &pool, int64_t tokens) const;
  /// How many more the sequence needs for keys up to `end`.
  int64_t countMissing(const CachedSequence &sequence, size_t pool,
                       int64_t end) const;
  int64_t findCapacity(uint64_t bytes) const;
  void computeDigests(CachedSequence &sequence, int64_t pages) const;
  int64_t findCachedPages(const CachedSequence &sequence, int64_t most) const;
  llvm::Error grow(Pool &pool, int64_t size);

  Device &device;
  int64_t pageSize, capacity = 0;
  BatcherLimits limits;
  std::vector<Pool> pools;
};

} // namespace hidet::runtime

#endif // HIDET_LIB_RUNTIME_SERVING_PAGEDCACHE_H
