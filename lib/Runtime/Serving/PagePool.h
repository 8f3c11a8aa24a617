//===- PagePool.h - Which pages are in use ----------------------*- C++ -*-===//
//
// Pages are counted by their users. A full page is published under its tokens,
// and stays *idle* after its last user has gone, until its place is needed.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_RUNTIME_SERVING_PAGEPOOL_H
#define HIDET_LIB_RUNTIME_SERVING_PAGEPOOL_H

#include <array>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <vector>

namespace hidet::runtime {

using Page = int32_t;
/// Stands for all tokens up to the end of a page. It is a cryptographic hash,
/// so that no prompt can be made to get the keys of another.
using Digest = std::array<uint8_t, 32>;

class PagePool {
public:
  int64_t getSize() const { return std::ssize(pages); }
  /// Those without a user.
  int64_t getAvailable() const { return std::ssize(blank) + std::ssize(idle); }
  void growTo(int64_t size);

  /// A blank page, or else the one that has been idle for the longest.
  Page take();
  void release(Page page);

  /// Lets others find `page`, which is never written again. If they can already
  /// find one like it, that stays.
  void publish(Page page, const Digest &digest);
  bool contains(const Digest &digest) const {
    return published.contains(digest);
  }
  /// Adds a user to a page that it `contains`.
  Page share(const Digest &digest);

private:
  struct Entry {
    int64_t users = 0;
    std::optional<Digest> digest;
    /// While it is idle.
    std::list<Page>::iterator place;
  };

  std::vector<Entry> pages;
  std::vector<Page> blank;
  std::list<Page> idle;
  std::map<Digest, Page> published;
};

} // namespace hidet::runtime

#endif // HIDET_LIB_RUNTIME_SERVING_PAGEPOOL_H
