#include "stream_executor/platform/images/cubin.h"

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "stream_executor/platform/images/test_samples.h"

namespace stream_executor::inline v1::images {
namespace {

using Shape = std::array<uint32_t, 3>;

TEST(Cubin, ReadsTheOldAbi) {
  const ImageInfo image =
      ReadCubin(Sample("triton_matmul/matmul.cubin")).value();
  EXPECT_EQ(image.target, "sm_90a");
  EXPECT_EQ(ParameterSizes(image, "matmul"), (Sizes{8, 8, 8, 4, 4, 4, 8, 8}));
  EXPECT_EQ(image.kernels.at(0).required_threads, (Shape{256, 1, 1}));
  EXPECT_FALSE(image.stateful);
}

TEST(Cubin, ReadsSignaturesAndBounds) {
  const ImageInfo image = ReadCubin(Sample("sample.sm_90a.cubin")).value();
  EXPECT_EQ(image.target, "sm_90a");
  EXPECT_EQ(image.kernels.size(), 6);
  EXPECT_EQ(ParameterSizes(image, "mixed"), (Sizes{1, 16, 2, 8}));
  EXPECT_EQ(ParameterSizes(image, "large"), (Sizes{8, 8000, 4}));
  EXPECT_EQ(ParameterSizes(image, "empty"), Sizes{});
  EXPECT_EQ(FindKernel(image, "mixed").value()->max_threads, 128);
  EXPECT_EQ(FindKernel(image, "clustered").value()->required_cluster,
            (Shape{2, 1, 1}));
}

TEST(Cubin, AGridThatCountsClustersNeedntDivideByThem) {
  // Each kernel's limit on registers becomes what .blocksareclusters gives.
  const std::string_view limit("\x03\x1b\xff\x00", 4);
  const std::string_view blocks_are_clusters("\x01\x5b\x00\x00", 4);
  const ImageInfo image =
      ReadCubin(absl::StrReplaceAll(Sample("sample.sm_90a.cubin"),
                                    {{limit, blocks_are_clusters}}))
          .value();
  EXPECT_EQ(FindKernel(image, "clustered").value()->required_cluster,
            std::nullopt);
}

TEST(Cubin, ListsVariablesAndIsThenStateful) {
  for (const char* name : {"sample.sm_90a.cubin", "sample.relocatable.cubin"}) {
    const ImageInfo image = ReadCubin(Sample(name)).value();
    EXPECT_EQ(image.globals.size(), 2) << name;
    EXPECT_EQ(FindGlobal(image, "table").value()->size, 20);
    EXPECT_EQ(FindGlobal(image, "ns::counter").value()->size, 4);
    EXPECT_TRUE(image.stateful);
  }
}

TEST(Cubin, PlainTargetHasNoSuffix) {
  EXPECT_EQ(ReadCubin(Sample("sample.relocatable.cubin"))->target, "sm_90");
}

TEST(Cubin, CompilersOwnLiteralsAreNotState) {
  const ImageInfo image = ReadCubin(Sample("stateless.sm_90a.cubin")).value();
  EXPECT_TRUE(image.globals.empty());
  EXPECT_FALSE(image.stateful);
}

TEST(Cubin, RefusesAnotherVendorsCode) {
  EXPECT_TRUE(
      Fails(ReadCubin(Sample("constant.hsaco")).status(), "not a cubin"));
}

TEST(Cubin, SurvivesDamage) {
  CheckSurvivesDamage(Sample("stateless.sm_90a.cubin"),
                      [](auto bytes) { return ReadCubin(bytes).status(); });
}

}  // namespace

}  // namespace stream_executor::inline v1::images
