#include "stream_executor/platform/images/offload_bundle.h"

#include <zlib.h>
#include <zstd.h>

#include <string>

#include "gtest/gtest.h"
#include "stream_executor/platform/images/amdgpu.h"
#include "stream_executor/platform/images/test_samples.h"

namespace stream_executor::inline v1::images {
namespace {

std::string Compress(const std::string& plain, uint16_t version, bool zstd) {
  std::string body(plain.size() * 2, '\0');
  uLongf size = body.size();
  if (zstd) {
    size = ZSTD_compress(body.data(), size, plain.data(), plain.size(), 1);
  } else {
    compress(reinterpret_cast<Bytef*>(body.data()), &size,
             reinterpret_cast<const Bytef*>(plain.data()), plain.size());
  }
  std::string bytes = "CCOB";
  bytes.resize(version == 3 ? 32 : 16 + (4 * version));
  bytes.append(body, 0, size);
  Store(bytes, 4, version);
  Store<uint16_t>(bytes, 6, zstd ? 1 : 0);
  Store<uint32_t>(bytes, 8, bytes.size());
  Store<uint32_t>(bytes, 4 + (4 * version), plain.size());
  return bytes;
}

void ExpectSampleEntries(const std::string& bytes) {
  const OffloadBundle bundle = ReadOffloadBundle(bytes).value();
  ASSERT_EQ(bundle.entries.size(), 3);
  EXPECT_EQ(bundle.entries[0].target, "");
  EXPECT_EQ(bundle.entries[1].target, "gfx1030");
  EXPECT_EQ(bundle.entries[2].target, "gfx90a:xnack-");
  EXPECT_EQ(ReadAmdgpuCodeObject(bundle.entries[2].image).value().target,
            "gfx90a:xnack-");
}

TEST(OffloadBundle, ListsEntriesWithTheirTargets) {
  ExpectSampleEntries(Sample("plain.bundle"));
}

TEST(OffloadBundle, ReadsATripleThatNamesTheProcessor) {
  const std::string id = "hip-amdgpu9.0a-amd-amdhsa--gfx90a:xnack-";
  std::string bytes = "__CLANG_OFFLOAD_BUNDLE__" + std::string(32, '\0') + id;
  Store<uint64_t>(bytes, 24, 1);
  Store<uint64_t>(bytes, 48, id.size());
  EXPECT_EQ(ReadOffloadBundle(bytes).value().entries.at(0).target,
            "gfx90a:xnack-");
}

TEST(OffloadBundle, ReadsEachCompressedVersionAndIgnoresPadding) {
  for (const uint16_t version : {1, 2, 3}) {
    for (const bool zstd : {false, true}) {
      ExpectSampleEntries(Compress(Sample("plain.bundle"), version, zstd) +
                          std::string(7, '\0'));
    }
  }
}

TEST(OffloadBundle, NamesAVersionThatItCannotRead) {
  std::string bytes = Compress(Sample("plain.bundle"), 3, true);
  bytes[4] = 4;
  EXPECT_TRUE(Fails(ReadOffloadBundle(bytes).status(), "has version 4"));
}

TEST(OffloadBundle, SurvivesDamage) {
  const auto read = [](auto bytes) {
    return ReadOffloadBundle(bytes).status();
  };
  CheckSurvivesDamage(Sample("plain.bundle"), read);
  CheckSurvivesDamage(Compress(Sample("plain.bundle"), 2, false), read);
}

}  // namespace

}  // namespace stream_executor::inline v1::images
