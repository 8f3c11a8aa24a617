//===- PagePool.cpp - Which pages are in use ------------------------------===//

#include "Runtime/Serving/PagePool.h"

using namespace hidet::runtime;

void PagePool::growTo(int64_t size) {
  for (int64_t page = size - 1; page >= getSize(); --page)
    blank.push_back(Page(page));
  pages.resize(size);
}

Page PagePool::take() {
  Page page = blank.empty() ? idle.front() : blank.back();
  if (const std::optional<Digest> &digest = pages[page].digest) {
    published.erase(*digest);
    idle.pop_front();
  } else {
    blank.pop_back();
  }
  pages[page] = {.users = 1};
  return page;
}

void PagePool::release(Page page) {
  Entry &entry = pages[page];
  if (--entry.users > 0)
    return;
  if (entry.digest)
    entry.place = idle.insert(idle.end(), page);
  else
    blank.push_back(page);
}

void PagePool::publish(Page page, const Digest &digest) {
  if (published.try_emplace(digest, page).second)
    pages[page].digest = digest;
}

Page PagePool::share(const Digest &digest) {
  Page page = published.at(digest);
  if (pages[page].users++ == 0)
    idle.erase(pages[page].place);
  return page;
}
