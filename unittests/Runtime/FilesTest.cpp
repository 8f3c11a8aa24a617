//===- FilesTest.cpp - Writing files, and reading those that change -------===//

#include "Format/MappedFile.h"
#include "Support/WriteFile.h"
#include "Testing.h"

#include <csignal>
#include <filesystem>

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::test;
using llvm::StringRef;
namespace fs = std::filesystem;

namespace {
struct FilesTest : testing::Test {
  static llvm::Error write(const std::string &to, StringRef text) {
    return writeFile(to, [&](llvm::raw_ostream &os) { os << text; });
  }
  static std::string read(const std::string &from) {
    return take(readFile(from))->getBuffer().str();
  }

  TemporaryFolder folder;
  const std::string large = std::string(2 << 20, 'a');
  const std::string path = folder.write("file", large);
  const std::string other = folder.getPath() + "/other";
};
} // namespace

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

TEST_F(FilesTest, AWriteKeepsTheOwnerAndTheMode) {
  if (chown(path.c_str(), 1, 2))
    GTEST_SKIP() << "only root can give a file away";
  chmod(path.c_str(), 0640);
  take(write(path, "new"));
  struct stat status{};
  stat(path.c_str(), &status);
  EXPECT_EQ(std::tuple(status.st_uid, status.st_gid, status.st_mode & ALLPERMS),
            std::tuple(1U, 2U, 0640U));
}

TEST_F(FilesTest, AWriteKeepsExtendedAttributes) {
  if (setxattr(path.c_str(), "user.tag", "x", 1, 0))
    GTEST_SKIP() << "the file system has no extended attributes";
  take(write(path, "new"));
  EXPECT_EQ(getxattr(path.c_str(), "user.tag", nullptr, 0), 1);
}

TEST_F(FilesTest, AllNamesGetAWholeWriteOrNone) {
  fs::create_hard_link(path, other);
  EXPECT_TRUE(failsWith(writeFileOrFail(path,
                                        [](llvm::raw_ostream &os) {
                                          (os << "half").flush();
                                          return llvm::createStringError("no");
                                        }),
                        "no"));
  EXPECT_TRUE(read(other) == large);
  take(write(path, "new"));
  EXPECT_EQ(read(other), "new");
  EXPECT_EQ(folder.list().size(), 2U);
}

TEST_F(FilesTest, WritesTheLongestName) {
  std::string longest = folder.getPath() + "/" + std::string(255, 'n');
  take(write(longest, "new"));
  EXPECT_EQ(read(longest), "new");
}

TEST_F(FilesTest, RefusesALoopOfLinks) {
  fs::create_symlink("other", other);
  EXPECT_TRUE(failsWith(write(other, "new"), "levels of symbolic links"));
  fs::remove(other);
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

TEST_F(FilesTest, NoticesAWriteThatKeepsTheSizeAndTheTime) {
  auto file = take(mapFile(path));
  fs::file_time_type time = fs::last_write_time(path);
  folder.write("file", std::string(large.size(), 'b'));
  fs::last_write_time(path, time);
  EXPECT_TRUE(failsWith(checkUnchanged(file->getBuffer().take_back()),
                        "file: the file has changed"));
}

TEST_F(FilesTest, ANewNameOrModeIsNoChange) {
  auto file = take(mapFile(path));
  auto isIntact = [&] {
    return !llvm::errorToBool(checkUnchanged(file->getBuffer())) &&
           file->getBuffer() == large;
  };
  fs::rename(path, other);
  EXPECT_TRUE(isIntact());
  chmod(other.c_str(), 0600);
  fs::rename(other, path);
  EXPECT_TRUE(isIntact());
  take(write(path, "replaced"));
  EXPECT_TRUE(isIntact());
}

TEST_F(FilesTest, SurvivesACutInTheMidstOfARead) {
  auto file = take(mapFile(path));
  StringRef bytes = file->getBuffer();
  auto count = [&]() -> llvm::Expected<size_t> {
    fs::resize_file(path, 10);
    return bytes.count('a');
  };
  EXPECT_TRUE(failsWith(whileUnchanged(bytes, count), "has changed"));
}

TEST_F(FilesTest, PassesOnTheFaultsOfOtherMappings) {
  auto file = take(mapFile(path));
  auto fault = [] {
    void *foreign = mmap(nullptr, 1, PROT_READ, MAP_PRIVATE,
                         fileno(std::tmpfile()), /*offset=*/0);
    _exit(*static_cast<volatile char *>(foreign));
  };
  EXPECT_DEATH(fault(), "");
}

TEST_F(FilesTest, OpensMoreFilesThanThereAreDescriptors) {
  auto openMany = [&] {
    rlimit few{16, 16};
    setrlimit(RLIMIT_NOFILE, &few);
    std::vector<std::shared_ptr<llvm::MemoryBuffer>> files(20);
    for (auto &file : files)
      file = take(mapFile(path));
    _exit(files.back()->getBuffer() != large);
  };
  EXPECT_EXIT(openMany(), testing::ExitedWithCode(0), "");
}
