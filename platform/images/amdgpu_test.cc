#include "stream_executor/platform/images/amdgpu.h"

#include <string>
#include <string_view>

#include "gtest/gtest.h"
#include "stream_executor/platform/images/test_samples.h"

namespace stream_executor::inline v1::images {
namespace {

AmdgpuTarget AmdTarget(std::string_view text) {
  return ParseAmdgpuTarget(text).value();
}

bool Fits(std::string_view code, std::string_view device) {
  return CheckAmdgpuFits(AmdTarget(code), AmdTarget(device)).ok();
}

ImageInfo ReadSample(const std::string& name) {
  return ReadAmdgpuCodeObject(Sample(name)).value();
}

TEST(Amdgpu, ReadsTritonsSignature) {
  const ImageInfo image = ReadSample("triton_softmax/softmax.gfx942.hsaco");
  EXPECT_EQ(image.target, "gfx942");
  EXPECT_EQ(ParameterSizes(image, "softmax"), (Sizes{8, 8, 4, 8, 8}));
  EXPECT_EQ(image.kernels.at(0).parameter_offsets, (Sizes{0, 8, 16, 24, 32}));
  EXPECT_FALSE(image.stateful);
}

TEST(Amdgpu, LeavesOutHiddenArguments) {
  const ImageInfo image = ReadSample("stateless.hsaco");
  EXPECT_EQ(image.target, "gfx90a:xnack-");
  EXPECT_EQ(ParameterSizes(image, "mixed"), (Sizes{1, 12, 8}));
  EXPECT_EQ(ParameterSizes(image, "empty"), Sizes{});
  EXPECT_EQ(FindKernel(image, "mixed").value()->max_threads, 128);
  EXPECT_FALSE(image.stateful);
}

TEST(Amdgpu, ConstantVariableIsState) {
  const ImageInfo image = ReadSample("constant.hsaco");
  EXPECT_EQ(FindGlobal(image, "table").value()->size, 20);
  EXPECT_TRUE(image.stateful);
}

TEST(Amdgpu, StaticVariableIsState) {
  EXPECT_TRUE(ReadSample("static.v3.hsaco").stateful);
}

TEST(Amdgpu, Version3TakesItsTargetFromTheHeader) {
  EXPECT_EQ(AmdTarget(ReadSample("static.v3.hsaco").target).processor,
            "gfx908");
}

TEST(Amdgpu, StatedFeaturesMustMatch) {
  EXPECT_TRUE(Fits("gfx90a", "gfx90a:sramecc+:xnack-"));
  EXPECT_TRUE(Fits("amdgcn-amd-amdhsa--gfx90a:xnack-", "gfx90a:xnack-"));
  EXPECT_FALSE(Fits("gfx90a:sramecc-", "gfx90a:sramecc+:xnack-"));
  EXPECT_FALSE(Fits("gfx90a", "gfx942"));
  EXPECT_EQ(
      CheckAmdgpuFits(AmdTarget("gfx90a:xnack+"), AmdTarget("gfx90a:xnack-"))
          .message(),
      "code object gfx90a:xnack+ needs another xnack setting than "
      "gfx90a:xnack-");
  EXPECT_FALSE(ParseAmdgpuTarget("gfx90a:xnack").ok());
}

TEST(Amdgpu, GenericTargetFitsItsMembersAndComesLast) {
  EXPECT_TRUE(Fits("gfx9-4-generic", "gfx942:sramecc+:xnack-"));
  EXPECT_TRUE(Fits("gfx11-generic", "gfx1100"));
  EXPECT_TRUE(Fits("gfx11-generic", "gfx1154"));
  EXPECT_FALSE(Fits("gfx11-generic", "gfx1170"));
  EXPECT_TRUE(Fits("gfx11-7-generic", "gfx1170"));
  EXPECT_TRUE(Fits("amdgpu12.5-amd-amdhsa--gfx12-5-generic", "gfx1250"));
  EXPECT_FALSE(Fits("gfx9-generic", "gfx90a"));
  EXPECT_LT(AmdgpuTargetDistance(AmdTarget("gfx942")),
            AmdgpuTargetDistance(AmdTarget("gfx9-4-generic:xnack-")));
  EXPECT_LT(AmdgpuTargetDistance(AmdTarget("gfx942:xnack-")),
            AmdgpuTargetDistance(AmdTarget("gfx942")));
}

TEST(Amdgpu, SurvivesDamage) {
  CheckSurvivesDamage(Sample("constant.hsaco"), [](auto bytes) {
    return ReadAmdgpuCodeObject(bytes).status();
  });
}

TEST(Amdgpu, WithNoTargetInItsNoteTheHeaderGivesIt) {
  std::string bytes = Sample("stateless.hsaco");
  bytes.replace(bytes.find("amdhsa.target"), 6, "unused");
  for (const auto& [flags, target] :
       {std::pair(0x54cU, "gfx942"),
        std::pair(0xe4fU, "gfx950:sramecc+:xnack-"),
        std::pair(0xb3fU, "gfx90a:sramecc-:xnack+"),
        std::pair(0x1000059U, "gfx12-generic")}) {
    Store(bytes, 48, flags);
    EXPECT_EQ(ReadAmdgpuCodeObject(bytes).value().target, target);
  }
  Store(bytes, 48, 0xfeU);
  EXPECT_TRUE(Fails(ReadAmdgpuCodeObject(bytes).status(), "processor 0xfe"));
}

}  // namespace

}  // namespace stream_executor::inline v1::images
