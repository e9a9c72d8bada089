// Source images, through NVRTC, on the stand-in driver and on a GPU.

#include <cstdlib>
#include <filesystem>
#include <fstream>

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

constexpr const char* kTemplates = R"(
    #include <assert.h>
    #include <cfloat>
    #include <climits>
    #include <cmath>
    #include <cstddef>
    #include <cstdint>
    #include <cstdlib>
    #include <cstring>
    #include <math.h>
    #include <stdint.h>
    #include <stdio.h>
    typedef std::int16_t Small;
    #ifdef STATE
    __device__ int total = 5;
    #else
    constexpr int total = 5;
    #endif
    template <typename T, int N = 2> __global__ void k(int* x) {
      *x = total + N * sizeof(T) + std::floor(M_PI) + (*x > INFINITY || *x == NAN);
    })";

TEST_F(Source, ATemplateIsInstantiatedWhenItIsAskedFor) {
  MultiModuleLoaderSpec spec;
  spec.AddCudaSourceInMemory(kTemplates);
  const Kernel& kernel = GetKernel(spec, "k<Small>");
  EXPECT_EQ(kernel.demangled_name(), "void k<short, 2>(int*)");
  EXPECT_FAILS(executor->GetKernel(kernel.module(), "k<Misspelt>").status(),
               kNotFound, "instantiated", "Misspelt");
  if (OnStandIn()) return;  // It runs only portable kernels.
  const Ints x = Upload({0});
  Must(stream->Launch(kOneThread, kernel, x));
  EXPECT_EQ(Read(x), Values{12});
}

TEST_F(Source, TemplatesThatShareGlobalsAreNamedBeforeTheCompile) {
  MultiModuleLoaderSpec spec;
  spec.AddCudaSourceInMemory(kTemplates).AddCompilerOption("-DSTATE");
  ExecutableSpec program;
  const ModuleId module = program.AddModule("m", spec);
  program.thunks.Add(KernelThunk(module, "k<char, 3>", kOneThread, {nullptr}));
  Must(
      Must(Executable::Create(std::move(program)))->AllocateBuffers(*executor));

  spec.AddCompilerOption("--instantiate=k<Small>");
  const Kernel& kernel = GetKernel(spec, "k<Small>");
  EXPECT_FAILS(executor->GetKernel(kernel.module(), "k<int>").status(),
               kNotFound, "'--instantiate=k<int>'");
}

TEST_F(Source, AMissingHeaderSaysWhatToInstall) {
  EXPECT_FAILS(Chosen(MultiModuleLoaderSpec().AddCudaSourceInMemory(
                          "#include <no_such.h>"))
                   .status(),
               kInvalidArgument, "no_such.h", "cuda-cudart-dev", "-I");
}

TEST(SourceInNewProcess, FindsTheHeadersOfTheNvrtcThatItOpened) {
  if (!OnStandIn()) GTEST_SKIP() << "it needs the pinned NVRTC";
  namespace fs = std::filesystem;
  for (const auto& [library, headers] :
       {std::pair("toolkit/lib64", "toolkit/include"),
        std::pair("wheels/cuda_nvrtc/lib", "wheels/cuda_runtime/include")}) {
    IN_NEW_PROCESS({
      const fs::path root = testing::TempDir();
      fs::create_directories(root / library);
      fs::create_directories(root / headers);
      std::ofstream(root / headers / "cuda_fp16.h") << "struct half {};";
      const fs::path real = fs::canonical(std::getenv("REAL_NVRTC"));
      for (const auto& file : fs::directory_iterator(real.parent_path()))
        fs::create_symlink(file, root / library / file.path().filename());
      setenv("STREAMEXEC_NVRTC_LIBRARY",
             (root / library / "libnvrtc.so.12").c_str(), 1);
      Must(Rig().Chosen(MultiModuleLoaderSpec().AddCudaSourceInMemory(
          "#include <cuda_fp16.h>\n__device__ half f();")));
    });
  }
}

}  // namespace
}  // namespace stream_executor::inline v1::cuda
