// What only a real GPU can show. The program also has the shared cases.

#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "stream_executor/tests/cuda/fixture.h"
#include "stream_executor/tests/cuda/native_images.h"

namespace stream_executor::inline v1::cuda {
namespace {

class Gpu : public CudaTest {
 protected:
  void SetUp() override {
    const DeviceDescription& device = executor->GetDeviceDescription();
    if (!device.capabilities.clusters || device.driver_version < "13")
      GTEST_SKIP() << "native.cu is built by CUDA 13, for sm_90 and later";
  }

  Kernel& Native(std::string_view name) { return GetKernel(spec, name); }

  // Both as a launch and as a node of a graph. `check` follows each.
  void LaunchBothWays(const LaunchDimensions& dims, const Kernel& kernel,
                      KernelArgs args, const Ints& cleared,
                      absl::FunctionRef<void()> check) {
    Must(stream->MemZero(cleared));
    Must(stream->Launch(dims, kernel, args));
    check();
    const auto commands = Must(executor->CreateCommandBuffer());
    const auto zero = Must(commands->AddFill(cleared, {}));
    Must(commands->AddLaunch(dims, kernel, args, {zero}));
    Must(commands->AddFill(Upload({0}), {}));
    Must(commands->Finalize());
    Must(commands->Submit(*stream));
    check();
    EXPECT_EQ(commands->GetStatistics().instantiations, 1);
  }

  const MultiModuleLoaderSpec spec =
      MultiModuleLoaderSpec().AddCudaFatbinInMemory(ZstdFatbin());
};

TEST(GpuIsPresent, OrAllIsSkipped) {
  const absl::StatusOr<int> count = Cuda().VisibleDeviceCount();
  if (!count.ok()) GTEST_SKIP() << count.status().message();
  EXPECT_EQ(Cuda().ExecutorForDevice(0).status(), absl::OkStatus());
}

// With overlap, the fatbin's PTX is chosen over its cubin.
TEST_F(Gpu, BothPartsOfCompressedFatbinsRun) {
  for (const std::string_view fatbin : {Lz4Fatbin(), ZstdFatbin()}) {
    for (const bool overlap : {false, true}) {
      const ScopedModuleHandle module(
          executor.get(),
          Must(executor->LoadModule(
              MultiModuleLoaderSpec().AddCudaFatbinInMemory(fatbin),
              {.overlap = overlap})));
      const auto kernel =
          Must(executor->GetKernel(module.get(), "ns::add_counter<int>"));
      const Ints x = Upload({0});
      Must(stream->Launch(kOneThread, *kernel, x));
      Must(stream->Memset32(
          Must(executor->GetSymbol<int>("ns::counter", module.get())), 30));
      Must(stream->Launch(kOneThread, *kernel, x));
      EXPECT_EQ(Read(x), Values{37});
    }
  }
}

TEST_F(Gpu, ThirtyKilobytesOfParametersArrive) {
  Values values(7500);
  std::iota(values.begin(), values.end(), 1);
  const Ints out = Upload(values);
  KernelArgsArray<2> args;
  args.add_bytes_argument(values.data(), out.size());
  args.add_device_memory_argument(out);
  LaunchBothWays({.threads = ThreadDim(64)}, Native("spread"), args, out,
                 [&] { EXPECT_EQ(Read(out), values); });
}

TEST_F(Gpu, BlocksOfAClusterShareMemory) {
  const Ints out = Upload(Values(8));
  LaunchBothWays({.blocks = BlockDim(8), .cluster = ClusterDim(4)},
                 Native("neighbour"), PackKernelArgs(out), out, [&] {
                   EXPECT_EQ(Read(out), (Values{1, 2, 3, 0, 5, 6, 7, 4}));
                 });
  for (const ClusterDim cluster : {ClusterDim(), ClusterDim(2)}) {
    LaunchBothWays({.blocks = BlockDim(8), .cluster = cluster},
                   Native("neighbour_in_pair"), PackKernelArgs(out), out, [&] {
                     EXPECT_EQ(Read(out), (Values{1, 0, 3, 2, 5, 4, 7, 6}));
                   });
  }
}

TEST_F(Gpu, AnUpdateChangesTheClusterOfANode) {
  const Ints out = Upload(Values(4));
  const Kernel& kernel = Native("neighbour");
  LaunchDimensions dims = {.blocks = BlockDim(4), .cluster = ClusterDim(4)};
  const auto commands = Must(executor->CreateCommandBuffer());
  const auto node = Must(
      commands->AddLaunch(dims, kernel, PackKernelArgs(Upload(Values(4)))));
  Must(commands->AddFill(Upload({0}), {}));
  Must(commands->Finalize());
  Must(commands->Submit(*stream));
  Must(commands->UpdateLaunch(node, dims, kernel, PackKernelArgs(out)));
  Must(commands->Submit(*stream));
  EXPECT_EQ(Read(out), (Values{1, 2, 3, 0}));
  dims.cluster = ClusterDim(2);
  Must(commands->UpdateLaunch(node, dims, kernel, PackKernelArgs(out)));
  Must(commands->Submit(*stream));
  EXPECT_EQ(Read(out), (Values{1, 0, 3, 2}));
}

TEST_F(Gpu, ACooperativeGridSynchronises) {
  const int blocks = 2 * executor->GetDeviceDescription().core_count;
  const Ints total = Upload({0});
  const Ints out = Upload(Values(blocks));
  LaunchBothWays({.blocks = BlockDim(blocks), .cooperative = true},
                 Native("count_blocks"), PackKernelArgs(total, out), total,
                 [&] { EXPECT_EQ(Read(out), Values(blocks, blocks)); });
}

TEST_F(Gpu, CopiesAndFillsOverFourGibibytesWork) {
  constexpr uint64_t kCount = (uint64_t{1} << 30) + 1000;
  constexpr uint64_t kBytes = kCount * sizeof(int);
  if (Must(executor->DeviceMemoryUsage()).free_bytes < 3 * kBytes)
    GTEST_SKIP() << "it needs 12 GiB of free memory";
  Values values(kCount);
  for (uint64_t i = 0; i < kCount; i += 997) values[i] = static_cast<int>(i);
  const Ints a = Upload(values);
  const ScopedDeviceMemory<int> b(executor.get(),
                                  Must(executor->Allocate(kBytes)));
  Must(stream->MemcpyD2D(a, *b));
  EXPECT_TRUE(Read(*b) == values);

  const auto commands = Must(executor->CreateCommandBuffer());
  const auto fill = Must(commands->AddFill(a, {.value = 1}));
  Must(commands->AddCopy(a, *b, {fill}));
  Must(commands->AddFill(Upload({0}), {}));
  Must(commands->Finalize());
  Must(commands->Submit(*stream));
  for (const uint64_t i : {uint64_t{0}, kCount / 2, kCount - 1})
    EXPECT_EQ(Read(*b->Slice(i, 1)), Values{0x01010101});
}

TEST_F(Gpu, AnUndefinedFunctionIsNamed) {
  std::string ptx = Ptx("7.0", "sm_50", "k", "call.uni nowhere, ();");
  ptx.insert(ptx.find(".visible"), ".extern .func nowhere();\n");
  EXPECT_FAILS(Chosen(MultiModuleLoaderSpec().AddCudaPtxInMemory(ptx)).status(),
               kInvalidArgument, "nowhere");
}

// The driver's own calls would wait for the kernel.
TEST_F(Gpu, UnloadAndDeallocateReturnBesideARunningKernel) {
  const ModuleHandle module =
      Must(executor->LoadModule(spec, {.private_instance = true}));
  const DeviceMemoryBase memory = Must(executor->Allocate(64 << 20));
  const auto done = Must(executor->CreateEvent());
  Must(stream->Launch(kOneThread, *Must(executor->GetKernel(module, "spin")),
                      int64_t{2'000'000'000}));
  Must(stream->RecordEvent(*done));
  Must(executor->UnloadModule(module));
  Must(executor->Deallocate(memory));
  EXPECT_FALSE(Must(done->Poll()));
  Must(stream->BlockHostUntilDone());
}

struct Footprint {
  static Footprint Now() {
    Footprint now;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) ++now.mappings;
    now.descriptors =
        std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    std::ifstream("/proc/self/statm") >> now.resident >> now.resident;
    now.resident *= getpagesize();
    return now;
  }

  int64_t mappings = 0;
  int64_t descriptors = 0;
  int64_t resident = 0;
};

TEST_F(Gpu, AHundredThousandModulesLeaveNothingBehind) {
  if (executor->GetDeviceDescription().target != "sm_90")
    GTEST_SKIP() << "the cubin is for sm_90";
  const auto load = [&](int first, int end) {
    for (int i = first; i < end; ++i) {
      Must(Chosen(MultiModuleLoaderSpec().AddCudaCubinInMemory(
          absl::StrCat(PortableCubin(), i))));
    }
    Must(executor->SynchronizeAllActivity());
    return Footprint::Now();
  };
  const Footprint early = load(0, 10'000);
  const Footprint late = load(10'000, 100'000);
  EXPECT_EQ(executor->GetModuleStatistics().driver_loads, 100'000);
  EXPECT_EQ(late.descriptors, early.descriptors);
  EXPECT_LT(late.mappings, early.mappings + 100);
  // Less than 1 KiB for each module of 10 KiB.
  EXPECT_LT(late.resident, early.resident + (64 << 20));
}

}  // namespace
}  // namespace stream_executor::inline v1::cuda

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  // The process's executor keeps the context from one test to the next. A child
  // of IN_NEW_PROCESS opens the driver by itself.
  if (GTEST_FLAG_GET(internal_run_death_test).empty() &&
      !stream_executor::cuda::Cuda().ExecutorForDevice(0).ok())
    GTEST_FLAG_SET(filter, "GpuIsPresent.*");
  return RUN_ALL_TESTS();
}
