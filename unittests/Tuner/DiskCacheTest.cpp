//===- DiskCacheTest.cpp - Results kept between runs ----------------------===//

#include "HidetDialect/Support/DiskCache.h"
#include "../Runtime/Testing.h"

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <csignal>
#include <filesystem>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace hidet;
using namespace hidet::runtime::test;
using namespace std::string_literals;

namespace {
struct DiskCacheTest : testing::Test {
  TemporaryFolder folder;
  DiskCache cache{folder.getPath()};
};
} // namespace

TEST_F(DiskCacheTest, KeepsKindsAndKeysApart) {
  take(cache.store("code", "../a", "1\n\0"s));
  take(cache.store("code", "b", ""));
  EXPECT_EQ(cache.load("code", "../a"), "1\n\0"s);
  EXPECT_EQ(cache.load("code", "b"), "");
  EXPECT_EQ(cache.load("other", "b"), std::nullopt);
  EXPECT_NE(hashText({"ab", "c"}), hashText({"a", "bc"}));
}

namespace {
struct SmallCacheTest : DiskCacheTest {
  SmallCacheTest() { setenv("HIDET_CACHE_MB", "1", /*replace=*/1); }
  ~SmallCacheTest() override { unsetenv("HIDET_CACHE_MB"); }

  uint64_t getBytes() { return take(cache.getUsage())["code"].bytes; }
  const std::string tenth = std::string(100'000, 'x');
};
} // namespace

TEST_F(SmallCacheTest, EvictsWhatWasUsedLeastRecently) {
  std::string foreign = folder.write("notes.txt", std::string(2 << 20, 'x'));
  for (int key = 0; key < 30; ++key) {
    // The clock of files is coarse, so all entries are made an hour older.
    for (const std::string &path : folder.list())
      std::filesystem::last_write_time(
          path, std::filesystem::last_write_time(path) - std::chrono::hours(1));
    take(cache.store("code", std::to_string(key), tenth));
    ASSERT_EQ(cache.load("code", "0"), tenth);
    ASSERT_LE(getBytes(), 1U << 20);
  }
  for (int key = 1; key < 30; ++key)
    EXPECT_EQ(cache.load("code", std::to_string(key)).has_value(), key >= 22);
  EXPECT_TRUE(llvm::sys::fs::exists(foreign));
}

TEST_F(SmallCacheTest, ProcessesEvictSideBySide) {
  for (int process = 0; process < 4; ++process) {
    if (fork())
      continue;
    for (int step = 0; step < 50; ++step) {
      std::string key = std::to_string(step * process);
      take(cache.store("code", key, key + tenth));
      if (cache.load("code", key).value_or(key + tenth) != key + tenth)
        _exit(1);
    }
    _exit(0);
  }
  for (int status = 0; wait(&status) > 0;)
    EXPECT_EQ(status, 0);
  EXPECT_LE(getBytes(), 1U << 20);
}

TEST_F(SmallCacheTest, NamesACapacityThatIsNoNumber) {
  setenv("HIDET_CACHE_MB", "1G", /*replace=*/1);
  EXPECT_TRUE(
      failsWith(cache.store("code", "a", ""), "HIDET_CACHE_MB is '1G'"));
}

TEST_F(DiskCacheTest, AnyDamageIsAMiss) {
  take(cache.store("code", "key", "payload"));
  std::string path = folder.list().front();
  std::string whole = (*llvm::MemoryBuffer::getFile(path))->getBuffer().str();
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] ^= 1;
    for (const std::string &damaged : {flipped, whole.substr(0, i)}) {
      folder.write(llvm::sys::path::filename(path), damaged);
      EXPECT_EQ(cache.load("code", "key"), std::nullopt);
    }
  }
  take(cache.store("code", "key", "payload"));
  EXPECT_EQ(cache.load("code", "key"), "payload");
}

TEST_F(DiskCacheTest, TwoProcessesNeverSeeHalfAnEntry) {
  const std::string a(50000, 'a'), b(70000, 'b');
  pid_t child = fork();
  ASSERT_GE(child, 0);
  bool isWhole = true;
  for (int i = 0; i < 200; ++i) {
    take(cache.store("code", "key", child ? a : b));
    std::optional<std::string> seen = cache.load("code", "key");
    isWhole &= seen == a || seen == b;
  }
  if (child == 0)
    _exit(!isWhole);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(isWhole);
  EXPECT_EQ(folder.list().size(), 1U);
}

TEST_F(DiskCacheTest, AKillWithinAWriteLeavesTheOldEntry) {
  take(cache.store("code", "key", "old"));
  // The signal comes once a part of the new entry is on the disk.
  auto storeAndDie = [&] {
    std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
    rlimit limit{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &limit);
    take(cache.store("code", "key", std::string(2000, 'a')));
  };
  EXPECT_EXIT(storeAndDie(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(cache.load("code", "key"), "old");
  // What the writer leaves on a file system that has no files without names.
  folder.write("code-0.hidet-cache.temp-stream-1", "a");
  take(cache.clear());
  EXPECT_TRUE(folder.list().empty());
}

TEST_F(DiskCacheTest, CountsAndClearsOnlyItsOwnFiles) {
  std::string other = folder.write("notes.txt", "keep");
  take(cache.store("host-code", "a", "1"));
  take(cache.store("host-code", "b", "2"));
  auto usage = take(cache.getUsage());
  EXPECT_EQ(usage.size(), 1U);
  EXPECT_EQ(usage["host-code"].entries, 2U);
  take(cache.clear());
  EXPECT_EQ(folder.list(), std::vector{other});
}

TEST_F(DiskCacheTest, WarnsOnceIfItCannotWrite) {
  std::string blocked = folder.write("file", "") + "/cache", text;
  EXPECT_TRUE(failsWith(DiskCache(blocked).store("a", "b", "c"), blocked));
  llvm::raw_string_ostream warnings(text);
  DiskCache lenient(blocked, &warnings);
  take(lenient.store("a", "b", "c"));
  take(lenient.store("a", "d", "c"));
  EXPECT_EQ(llvm::StringRef(text).count("warning"), 1U);
}
