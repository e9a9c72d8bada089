// Source images, through NVRTC, on the stand-in driver and on a GPU.

#include <cstdlib>

#include "stream_executor/platform/base/disk_cache.h"
#include "stream_executor/tests/cuda/fixture.h"
#include "stream_executor/tests/cuda/portable_source.h"

namespace stream_executor::inline v1::cuda {
namespace {

using Source = CudaTest;

constexpr const char* kSizedByMacro = R"(
    struct Value { char bytes[SIZE]; };
    template <int N> __global__ void take(Value value) {}
    template __global__ void take<3>(Value);)";

MultiModuleLoaderSpec SizedByMacro(const char* option) {
  return MultiModuleLoaderSpec()
      .AddCudaSourceInMemory(kSizedByMacro)
      .AddCompilerOption(option);
}

TEST_F(Source, APortableKernelRuns) {
  const Ints x = Upload({4});
  MultiModuleLoaderSpec spec;
  spec.AddSourceInMemory(PortableSource());
  Must(stream->Launch(kOneThread, GetKernel(spec, "affine"), x, 10, 2));
  EXPECT_EQ(Read(x), Values{42});
}

TEST_F(Source, TheCompilersOwnConstantsDontMakeAModuleStateful) {
  const ModuleHandle module =
      GetKernel(SizedByMacro("-DSIZE=1"), "take<3>").module();
  EXPECT_FALSE(Must(executor->GetModuleInfo(module)).stateful);
}

TEST_F(Source, OptionsReachTheCompiler) {
  using Sizes = std::vector<uint32_t>;
  EXPECT_EQ(
      GetKernel(SizedByMacro("-DSIZE=5"), "take<3>").metadata().parameter_sizes,
      Sizes{5});
  EXPECT_EQ(
      GetKernel(SizedByMacro("-DSIZE=9"), "take<3>").metadata().parameter_sizes,
      Sizes{9});
}

TEST_F(Source, AnErrorHasTheLogWithItsLine) {
  EXPECT_FAILS(Chosen(SizedByMacro("-DSIZE=misspelt")).status(),
               kInvalidArgument, "misspelt", "(2)");
  EXPECT_FAILS(Chosen(SizedByMacro("--no-such-option")).status(),
               kInvalidArgument, "--no-such-option");
}

// A driver may refuse the PTX of an NVRTC whose cubins it runs.
TEST_F(Source, ATargetOfTheCallersGivesPtxOnlyIfNoCubinFits) {
  if (!OnStandIn()) GTEST_SKIP() << "only the stand-in counts its links";
  const auto links = [&](std::initializer_list<const char*> options) {
    MultiModuleLoaderSpec spec = SizedByMacro("-DSIZE=1");
    for (const char* option : options) spec.AddCompilerOption(option);
    const int64_t before = Driver().Calls("cuLinkAddData");
    Must(Chosen(spec));
    return Driver().Calls("cuLinkAddData") - before;
  };
  EXPECT_EQ(links({"-arch=sm_90a"}), 0);
  EXPECT_EQ(links({"--gpu-architecture", "sm_90"}), 0);
  EXPECT_EQ(links({"-arch=sm_80"}), 1);
  EXPECT_EQ(links({"-arch=compute_90"}), 1);
}

TEST(SourceInNewProcess, AnNvrtcOfALaterMajorReleaseGetsBothVersions) {
  if (!OnStandIn()) GTEST_SKIP() << "it needs an older driver";
  IN_NEW_PROCESS({
    setenv("STAND_IN_CUDA_DRIVER", "12040", 1);
    setenv("STAND_IN_NVRTC_MAJOR", "13", 1);
    EXPECT_FAILS(Rig().Chosen(SizedByMacro("-DSIZE=5")).status(),
                 kFailedPrecondition, "is 13.0", "CUDA 12.4");
  });
}

TEST(SourceInNewProcess, IsCompiledOnceForTwoExecutors) {
  IN_NEW_PROCESS({
    std::string folder = testing::TempDir() + "source-XXXXXX";
    setenv("STREAMEXEC_CACHE_DIR", mkdtemp(folder.data()), 1);
    Must(Rig().Chosen(SizedByMacro("-DSIZE=5")));
    const auto first = internal::DiskCache::GetStatistics();
    Must(Rig().Chosen(SizedByMacro("-DSIZE=5")));
    EXPECT_GT(first.compiles, 0);
    EXPECT_EQ(internal::DiskCache::GetStatistics().compiles, first.compiles);
  });
}

TEST(SourceInNewProcess, WithoutNvrtcSaysWhatToInstall) {
  IN_NEW_PROCESS({
    setenv("STREAMEXEC_NVRTC_LIBRARY", "/no/such/libnvrtc.so", 1);
    EXPECT_FAILS(Rig().Chosen(SizedByMacro("-DSIZE=5")).status(),
                 kFailedPrecondition, "NVRTC", "Install");
  });
}

}  // namespace
}  // namespace stream_executor::inline v1::cuda
