// Choosing, compiling and loading code on AMD's runtime.

#include <cstdlib>
#include <fstream>

#include "stream_executor/platform/base/disk_cache.h"
#include "stream_executor/tests/rocm/rocm_fixture.h"
#include "stream_executor/tests/simulated_amd/counters.h"
#include "stream_executor/tests/support/host_object.h"

namespace stream_executor::inline v1::rocm {
namespace {

using enum absl::StatusCode;

std::string Chosen(int ordinal, const std::vector<std::string>& names) {
  const auto executor = NewExecutor(ordinal);
  return executor->GetModuleInfo(executor->LoadModule(SpecOf(names)).value())
      .value()
      .chosen;
}

TEST(RocmImages, EachDeviceRunsItsOwnEntryOfABundle) {
  EXPECT_TRUE(
      ReadImage("plain.bundle").starts_with("__CLANG_OFFLOAD_BUNDLE__"));
  EXPECT_TRUE(ReadImage("compressed.bundle").starts_with("CCOB"));
  for (const char* name : {"plain.bundle", "compressed.bundle"}) {
    EXPECT_EQ(Chosen(0, {name}), "hsaco gfx90a");
    EXPECT_EQ(Chosen(1, {name}), "hsaco gfx942");
    for (const int ordinal : {0, 1}) {
      const Device device(ordinal);
      EXPECT_OK(device.Add(*device.GetKernel("add", SpecOf({name})), 7));
      EXPECT_EQ(device.First(), 7);
    }
  }
}

TEST(RocmImages, TheNearestTargetWinsInAnyOrder) {
  EXPECT_EQ(Chosen(0, {"plain.bundle", "xnack.bundle"}), "hsaco gfx90a:xnack-");
  EXPECT_EQ(Chosen(0, {"xnack.bundle", "plain.bundle"}), "hsaco gfx90a:xnack-");
  EXPECT_EQ(Chosen(1, {"generic.hsaco", "plain.bundle"}), "hsaco gfx942");
}

TEST(RocmImages, MisfitsAreListedWithTheDevicesTarget) {
  EXPECT_TRUE(Fails(
      NewExecutor(1)
          ->LoadModule(SpecOf({"xnack.bundle", "kernels.gfx90a.hsaco"}))
          .status(),
      kFailedPrecondition,
      {"gfx942:sramecc+:xnack+", "gfx942:xnack- needs another xnack setting",
       "gfx90a is for another processor"}));
}

// HIP 6.3 predates the generic target of gfx942.
TEST(RocmImages, CodeThatHipRefusesIsExplainedAndPassedOver) {
  const Device device(1);
  MultiModuleLoaderSpec spec = SpecOf({"generic.hsaco"});
  EXPECT_TRUE(Fails(device.executor->LoadModule(spec).status(),
                    kFailedPrecondition,
                    {"gfx9-4-generic", "too new for HIP 6.3"}));
  spec.AddSourceOnDisk("tests/rocm/kernels.cc");
  EXPECT_OK(device.Add(*device.GetKernel("add", spec), 3));
  EXPECT_EQ(device.First(), 3);
}

TEST(RocmImages, DamagedImagesNeverReachHip) {
  const auto executor = NewExecutor(0);
  const int64_t calls = simulated_amd::GetCounters().calls;
  for (const char* name :
       {"kernels.gfx90a.hsaco", "plain.bundle", "compressed.bundle"}) {
    const std::string whole = ReadImage(name);
    for (const size_t size : {size_t{30}, whole.size() / 2, whole.size() - 9}) {
      MultiModuleLoaderSpec spec;
      spec.AddHsacoInMemory(whole.substr(0, size));
      EXPECT_EQ(executor->LoadModule(spec).status().code(), kInvalidArgument)
          << name << " cut to " << size;
    }
  }
  EXPECT_EQ(simulated_amd::GetCounters().calls, calls);
}

TEST(RocmImages, TritonsSignatureComesFromItsNote) {
  const Device device(1);
  const auto kernel = device.GetKernel(
      "softmax", SpecOf({"../plans/triton_softmax/softmax.gfx942.hsaco"}));
  EXPECT_EQ(kernel->metadata().parameter_sizes,
            std::vector<uint32_t>({8, 8, 4, 8, 8}));
  EXPECT_TRUE(Fails(device.stream->Launch(ThreadDim(64), BlockDim(1), *kernel,
                                          device.numbers, device.numbers, 1),
                    kInvalidArgument, {"8, 8, 4, 8, 8"}));
}

TEST(RocmImages, UnloadingReleasesTheCodeObject) {
  const Device device;
  MultiModuleLoaderSpec spec;
  spec.AddHsacoOnDisk("conformance/kernels/stateful.gfx90a.hsaco");
  EXPECT_OK(device.executor->SynchronizeAllActivity());
  const auto& live = simulated_amd::GetCounters().live_code_objects;
  const int64_t before = live;
  for (int i = 0; i < 50; ++i) {
    const ModuleHandle module = device.executor->LoadModule(spec).value();
    EXPECT_GT(live, before);
    EXPECT_OK(device.executor->UnloadModule(module));
  }
  EXPECT_OK(device.executor->SynchronizeAllActivity());
  EXPECT_EQ(live, before);
}

constexpr char kNativeSource[] = R"(
  namespace ns { __device__ int counter[COUNT] = {41}; }
  template <typename T> __global__ void scale(T* x, T by) {
    x[threadIdx.x] *= by + ns::counter[0]++;
  }
  template __global__ void scale<float>(float*, float);
  template __global__ void scale<double>(double*, double);
)";

TEST(Hiprtc, CompilesNativeSourceOnceAndFindsItsSourceNames) {
  setenv("STREAMEXEC_CACHE_DIR", (testing::TempDir() + "hiprtc").c_str(), 1);
  MultiModuleLoaderSpec spec;
  spec.AddHipSourceInMemory(kNativeSource).AddCompilerOption("-DCOUNT=3");
  const uint64_t before = internal::DiskCache::GetStatistics().compiles;
  for (int turn = 0; turn < 2; ++turn) {
    const Device device;
    StreamExecutor& executor = *device.executor;
    const ModuleHandle module = executor.LoadModule(spec).value();
    EXPECT_EQ(internal::DiskCache::GetStatistics().compiles, before + 1);

    EXPECT_EQ(executor.GetKernel(module, "scale<float>")
                  .value()
                  ->metadata()
                  .parameter_sizes,
              std::vector<uint32_t>({8, 4}));
    EXPECT_TRUE(Fails(executor.GetKernel(module, "scale").status(),
                      kInvalidArgument, {"scale<float>", "scale<double>"}));
    const auto counter = executor.GetSymbol<int>("ns::counter", module).value();
    EXPECT_EQ(counter.ElementCount(), 3);
    EXPECT_OK(device.stream->MemcpyD2D(counter, device.numbers));
    EXPECT_EQ(device.First(), 41);
  }
}

TEST(Hiprtc, AnErrorShowsTheUsersFileAndLine) {
  const std::string path = testing::TempDir() + "my kernel.hip";
  std::ofstream(path) << "\n\n__global__ void k() { undeclared(); }\n";
  MultiModuleLoaderSpec spec;
  spec.AddHipSourceOnDisk(path);
  EXPECT_TRUE(Fails(NewExecutor(0)->LoadModule(spec).status(), kInvalidArgument,
                    {"my kernel.hip:3", "undeclared"}));
}

TEST(Hiprtc, AMissingCompilerSaysWhatToInstall) {
  setenv("STREAMEXEC_HIPRTC_LIBRARY", "/no/libhiprtc.so", 1);
  MultiModuleLoaderSpec spec;
  spec.AddHipSourceInMemory(kNativeSource);
  EXPECT_TRUE(Fails(NewExecutor(0)->LoadModule(spec).status(),
                    kFailedPrecondition, {"needs hiprtc", "HIP 6.3"}));
  unsetenv("STREAMEXEC_HIPRTC_LIBRARY");
}

TEST(Hiprtc, TakesCommonHeadersAndInstantiatesATemplateByName) {
  MultiModuleLoaderSpec spec;
  spec.AddHipSourceInMemory(R"(
      #include <hip/hip_runtime.h>
      #include <hip/hip_fp16.h>
      #include <cstddef>
      #include <cstdint>
      #include <cmath>
      #include <float.h>
      #include <limits.h>
      #include <stdio.h>
      #include <stdlib.h>
      #include <string.h>
      template <typename T> __global__ void k(T* x, std::uint8_t n, int64_t m) {
        *x = std::sqrt(M_PI * n) + INT32_MAX;
      })");
  EXPECT_EQ(Device()
                .GetKernel("k<half>", spec)
                ->metadata()
                .parameter_types.at(0)
                .pointee,
            "float16");
}

TEST(HostCode, ItsUnitsMakeOneModule) {
  const std::string padding(4096, '\0');
  const auto library = [&](const std::string& other) {
    return MultiModuleLoaderSpec().AddHsacoInMemory(HostObjectWith(
        ".hip_fatbin",
        ReadImage("compressed.bundle") + padding + other + padding));
  };
  const Device device;
  // A bundle with no entries: its count is in the padding.
  EXPECT_OK(device.Add(
      *device.GetKernel("add", library("__CLANG_OFFLOAD_BUNDLE__")), 7));
  EXPECT_EQ(device.First(), 7);
  const ModuleHandle twice =
      device.executor->LoadModule(library(ReadImage("plain.bundle"))).value();
  EXPECT_TRUE(Fails(device.executor->GetKernel(twice, "add").status(),
                    kInvalidArgument, {"2 of the file's units"}));
}

}  // namespace
}  // namespace stream_executor::inline v1::rocm
