#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "stream_executor/bazel/tests/embedded.h"
#include "stream_executor/bazel/tests/scale.h"
#include "stream_executor/platform/base/read_file.h"

namespace rules_test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

std::string Read(const std::string& path) {
  const absl::StatusOr<std::string> bytes =
      stream_executor::internal::ReadFile(path, /*max_bytes=*/1 << 20);
  EXPECT_TRUE(bytes.ok()) << bytes.status();
  return bytes.value_or("");
}

std::vector<std::string> Images(std::string_view format) {
  std::vector<std::string> images;
  for (const stream_executor::ImageSpec& image : ScaleKernels().images()) {
    if (image.format == format) images.emplace_back(image.bytes.view());
  }
  return images;
}

TEST(PortableKernels, SpecHoldsTheBytesOfEachFile) {
  EXPECT_THAT(Images("host"), Contains(Read("bazel/tests/scale.so")));
  EXPECT_THAT(Images("ptx"), Contains(Read("bazel/tests/scale.ptx")));
  EXPECT_THAT(Images("cubin"), Contains(Read("bazel/tests/scale.sm_90.cubin")));
  EXPECT_THAT(Images("opencl"), Contains(Read("bazel/tests/scale.cl")));
  EXPECT_THAT(Images("hsaco"), Contains(HasSubstr("amdhsa--gfx90a")));
  EXPECT_THAT(Images("hsaco"), Contains(HasSubstr("amdhsa--gfx942")));
}

TEST(PortableKernels, PtxSuitsTheOldestDriver) {
  EXPECT_THAT(Read("bazel/tests/scale.ptx"),
              HasSubstr(".version 8.0\n.target sm_50\n"));
}

TEST(PortableKernels, OpenCLTextStandsAlone) {
  const std::string text = Read("bazel/tests/scale.cl");
  EXPECT_THAT(text, HasSubstr("#define OFFSET 0.5f\n"));
  EXPECT_THAT(text, HasSubstr("#define FACTOR 3.0f\n"));
  EXPECT_THAT(text,
              HasSubstr("#line 3 \"bazel/tests/scale.cc\"\n\nSE_KERNEL(scale"));
  EXPECT_THAT(text, Not(HasSubstr("\n#include")));
}

TEST(PortableKernels, TwinsMapEachGpuImageToTheHostObject) {
  std::istringstream manifest(Read("bazel/tests/scale.twins"));
  int count = 0;
  for (std::string image, host; manifest >> image >> host; ++count) {
    EXPECT_THAT(Read(image), HasSubstr("scale"));
    EXPECT_EQ(host, "bazel/tests/scale.so");
  }
  EXPECT_EQ(count, 4);
}

TEST(EmbedFiles, BytesAreExactAlignedAndTerminated) {
  const std::string_view bytes = Fatbin();
  EXPECT_EQ(bytes, Read("bazel/tests/native.fatbin"));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(bytes.data()) % 64, 0);
  EXPECT_EQ(*(bytes.data() + bytes.size()), '\0');
}

TEST(NativeImages, AreCompressedOnlyOnRequest) {
  EXPECT_THAT(std::string(Fatbin()), HasSubstr(".entry native"));
  EXPECT_THAT(std::string(CompressedFatbin()), HasSubstr("\x28\xb5\x2f\xfd"));
  EXPECT_EQ(CompressedBundle().substr(0, 4), "CCOB");
}

TEST(Plan, LosesAnOmittedFormatAndKeepsABufferOfItsName) {
  const std::string plan = Read("bazel/tests/plan.json");
  EXPECT_THAT(plan, HasSubstr(R"({"host": "scale.so", "ptx": "scale.ptx"})"));
  EXPECT_THAT(plan, HasSubstr(R"({"hsaco": {"bytes": 4}})"));
}

}  // namespace
}  // namespace rules_test
