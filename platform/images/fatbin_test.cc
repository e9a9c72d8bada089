#include "stream_executor/platform/images/fatbin.h"

#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/cubin.h"
#include "stream_executor/platform/images/ptx.h"
#include "stream_executor/platform/images/test_samples.h"

namespace stream_executor::inline v1::images {
namespace {

using Compression = FatbinEntry::Compression;

absl::Status ExtractAll(std::string_view bytes) {
  SE_ASSIGN_OR_RETURN(const auto entries, ReadFatbin(bytes));
  for (const FatbinEntry& entry : entries) {
    SE_RETURN_IF_ERROR(ExtractFatbinEntry(entry).status());
  }
  return absl::OkStatus();
}

TEST(Fatbin, ExtractsTheSameImagesUnderEachCompression) {
  for (const auto& [name, compression] :
       {std::pair("plain.fatbin", Compression::kNone),
        std::pair("lz4.fatbin", Compression::kLz4),
        std::pair("zstd.fatbin", Compression::kZstd)}) {
    SCOPED_TRACE(name);
    const std::string bytes = Sample(name);
    const std::vector<FatbinEntry> entries = ReadFatbin(bytes).value();
    ASSERT_EQ(entries.size(), 3);
    EXPECT_EQ(entries[0].compression, compression);
    EXPECT_EQ(entries[0].kind, FatbinEntry::Kind::kCubin);
    EXPECT_EQ(entries[0].target.ToString(), "sm_90a");
    EXPECT_EQ(ExtractFatbinEntry(entries[0]).value(),
              Sample("stateless.sm_90a.cubin"));
    EXPECT_EQ(entries[1].target.ToString(), "sm_100f");
    const auto family = ReadCubin(ExtractFatbinEntry(entries[1]).value());
    EXPECT_EQ(family.value().target, "sm_100");
    EXPECT_FALSE(family->stateful);
    EXPECT_EQ(entries[2].kind, FatbinEntry::Kind::kPtx);
    const std::string ptx = ExtractFatbinEntry(entries[2]).value();
    EXPECT_EQ(ptx.find('\0'), std::string::npos);
    EXPECT_EQ(ParameterSizes(ReadPtx(ptx).value(), "greet"), (Sizes{8, 8}));
  }
}

TEST(Fatbin, RefusesAFalseDecompressedSize) {
  for (const char* name : {"lz4.fatbin", "zstd.fatbin"}) {
    std::string bytes = Sample(name);
    Store<uint64_t>(bytes, 72, kMaxDecompressedBytes + 1);
    EXPECT_TRUE(Fails(ExtractAll(bytes), "the limit is 1073741824",
                      absl::StatusCode::kResourceExhausted));
    for (const uint64_t size : {kMaxDecompressedBytes, 9000UL, 100UL}) {
      Store(bytes, 72, size);
      EXPECT_TRUE(Fails(ExtractAll(bytes), "don't expand"));
    }
  }
}

TEST(Fatbin, SurvivesDamage) {
  CheckSurvivesDamage(Sample("lz4.fatbin"), ExtractAll);
  CheckSurvivesDamage(Sample("zstd.fatbin"), ExtractAll);
}

}  // namespace

}  // namespace stream_executor::inline v1::images
