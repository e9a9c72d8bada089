// What only the stand-in driver can show. The program also has the shared
// cases.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <thread>

#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "stream_executor/backends/cuda/cuda.h"
#include "stream_executor/tests/cuda/fixture.h"
#include "stream_executor/tests/cuda/native_images.h"
#include "stream_executor/tests/cuda/portable.h"

namespace stream_executor::inline v1::cuda {
namespace {

// The ordinals of the devices that BUILD lists.
enum Ordinal { kSm90, kSm80, kSm100, kSm103, kSm120, kOtherSm90 };

// Counts a function's calls from now on.
class CallsTo {
 public:
  explicit CallsTo(const char* function) : function_(function) {}
  int64_t count() const { return Driver().Calls(function_) - before_; }

 private:
  const char* function_;
  const int64_t before_ = Driver().Calls(function_);
};

// Runs `hook` before each call of one function.
class Hook {
 public:
  Hook(std::string_view function, std::function<void()> hook)
      : function_(function), hook_(std::move(hook)) {
    Driver().SetHook(
        [](const char* called, void* argument) {
          const Hook& self = *static_cast<Hook*>(argument);
          if (called == self.function_) self.hook_();
        },
        this);
  }
  ~Hook() { Driver().SetHook(nullptr, nullptr); }

 private:
  std::string_view function_;
  std::function<void()> hook_;
};

MultiModuleLoaderSpec PtxFor(std::initializer_list<std::string_view> targets) {
  MultiModuleLoaderSpec spec;
  for (const std::string_view target : targets)
    spec.AddCudaPtxInMemory(Ptx("8.8", target));
  return spec;
}

MultiModuleLoaderSpec Named(std::string_view kernel) {
  return MultiModuleLoaderSpec().AddCudaPtxInMemory(
      Ptx("7.0", "sm_50", kernel));
}

TEST(Choice, TakesTheNearestTargetThatFits) {
  const auto spec = PtxFor({"sm_80", "sm_100", "sm_90"});
  EXPECT_EQ(Must(Rig(kSm80).Chosen(spec)), "PTX sm_80");
  EXPECT_EQ(Must(Rig(kSm90).Chosen(spec)), "PTX sm_90");
  EXPECT_EQ(Must(Rig(kSm120).Chosen(spec)), "PTX sm_100");
}

TEST(Choice, AnArchitecturesOwnCodeRunsOnlyThere) {
  EXPECT_EQ(Must(Rig(kSm90).Chosen(PtxFor({"sm_90", "sm_90a"}))), "PTX sm_90a");
  EXPECT_EQ(Must(Rig(kSm100).Chosen(PtxFor({"sm_90a", "sm_80"}))), "PTX sm_80");
  EXPECT_FAILS(Rig(kSm100).Chosen(PtxFor({"sm_90a"})).status(),
               kFailedPrecondition, "sm_90a", "sm_100");
}

TEST(Choice, AFamilysCodeRunsOnlyInItsFamily) {
  EXPECT_EQ(Must(Rig(kSm103).Chosen(PtxFor({"sm_90", "sm_100f"}))),
            "PTX sm_100f");
  EXPECT_FAILS(Rig(kSm120).Chosen(PtxFor({"sm_100f"})).status(),
               kFailedPrecondition, "sm_100f", "sm_120");
}

TEST(Choice, TakesACubinOnlyWithinItsMajorVersion) {
  EXPECT_EQ(Must(Rig(kSm90).Chosen(PortableKernels())), "cubin sm_90");
  EXPECT_EQ(Must(Rig(kSm100).Chosen(PortableKernels())), "PTX sm_70");
  const auto fatbin =
      MultiModuleLoaderSpec().AddCudaFatbinInMemory(Lz4Fatbin());
  EXPECT_EQ(Must(Rig(kSm100).Chosen(fatbin)), "PTX sm_90");
  EXPECT_FAILS(Rig(kSm80).Chosen(fatbin).status(), kFailedPrecondition, "sm_80",
               "cubin sm_90", "PTX sm_90");
}

struct Log : absl::LogSink {
  void Send(const absl::LogEntry& entry) override {
    absl::StrAppend(&text, entry.text_message());
  }
  std::string text;
};

TEST(Choice, ARefusedCubinGivesWayToPtxAndTheLogSaysWhy) {
  Log log;
  Rig rig;
  const Ints x = rig.Upload({4});
  absl::AddLogSink(&log);
  Driver().Fail("cuModuleLoadData", CUDA_ERROR_INVALID_IMAGE);
  const Kernel& kernel = rig.GetKernel("affine");
  absl::RemoveLogSink(&log);
  EXPECT_EQ(Must(rig.executor->GetModuleInfo(kernel.module())).chosen,
            "PTX sm_70");
  EXPECT_NE(log.text.find("CUDA_ERROR_INVALID_IMAGE"), std::string::npos);
  Must(rig.stream->Launch(kOneThread, kernel, x, 10, 2));
  EXPECT_EQ(rig.Read(x), Values{42});
}

using Loads = CudaTest;

TEST_F(Loads, ASlowCompileDoesntHoldUpAnotherThreadsLoad) {
  absl::Notification compiling;
  absl::Notification may_finish;
  const Hook hook("cuLinkAddData", [&] {
    if (compiling.HasBeenNotified()) return;
    compiling.Notify();
    may_finish.WaitForNotification();
  });
  std::thread slow([&] { EXPECT_TRUE(Chosen(Named("slow")).ok()); });
  compiling.WaitForNotification();
  EXPECT_TRUE(Chosen(Named("quick")).ok());
  EXPECT_TRUE(Chosen(PortableKernels()).ok());
  may_finish.Notify();
  slow.join();
}

TEST_F(Loads, LoadModulesCompilesSideBySide) {
  if (std::thread::hardware_concurrency() < 2) GTEST_SKIP() << "one core";
  std::atomic<int> compiling = 0;
  absl::Notification both;
  const Hook hook("cuLinkAddData", [&] {
    if (++compiling == 2) both.Notify();
    EXPECT_TRUE(both.WaitForNotificationWithTimeout(absl::Seconds(20)));
  });
  for (const auto& module : executor->LoadModules({Named("a"), Named("b")}))
    Must(executor->UnloadModule(Must(module)));
}

TEST_F(Loads, SixteenThreadsLoadAnImageOneAtATime) {
  // Stateful, so that it is unloaded with its last reference.
  MultiModuleLoaderSpec spec;
  spec.AddCudaPtxInMemory(Ptx("7.0", "sm_50") + ".visible .global .u32 x;\n");
  const CallsTo loads("cuModuleLoadData");
  std::atomic<int> loading = 0;
  {
    const Hook hook("cuModuleLoadData", [&] {
      EXPECT_EQ(++loading, 1);
      std::this_thread::yield();
      --loading;
    });
    std::vector<std::jthread> threads(16);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 50; ++i) EXPECT_TRUE(Chosen(spec).ok());
      });
    }
    threads.clear();
    Must(executor->SynchronizeAllActivity());
  }
  EXPECT_EQ(executor->GetModuleStatistics().references, 0);
  EXPECT_EQ(executor->GetModuleStatistics().driver_loads, loads.count());
  EXPECT_EQ(Driver().Live("module"), 0);
}

TEST_F(Loads, TheDriverHoldsABoundedNumberOfUnusedModules) {
  const auto load = [&](int first, int end) {
    for (int i = first; i < end; ++i) Must(Chosen(Named(absl::StrCat("k", i))));
    Must(executor->SynchronizeAllActivity());
    return Driver().Live("");
  };
  const int64_t early = load(1000, 2000);
  EXPECT_EQ(load(2000, 3000), early);
}

class Cache : public testing::Test {
 protected:
  Cache() { setenv("STREAMEXEC_CACHE_DIR", mkdtemp(folder.data()), 1); }
  ~Cache() override { setenv("STREAMEXEC_CACHE_DIR", "off", 1); }

  // The compiles that a new executor needs to load `spec`.
  static int64_t Compiles(const MultiModuleLoaderSpec& spec, int ordinal = 0) {
    const CallsTo links("cuLinkAddData");
    Must(Rig(ordinal).Chosen(spec));
    return links.count();
  }

  std::string folder = testing::TempDir() + "cache-XXXXXX";
};

TEST_F(Cache, ServesTheSameTextOnTheSameTarget) {
  EXPECT_EQ(Compiles(Named("a")), 1);
  EXPECT_EQ(Compiles(Named("a")), 0);
  EXPECT_EQ(Compiles(Named("a"), kOtherSm90), 0);
  EXPECT_EQ(Compiles(Named("b")), 1);
  EXPECT_EQ(Compiles(Named("a"), kSm100), 1);
}

TEST_F(Cache, ATornOrRefusedEntryCostsOneCompile) {
  EXPECT_EQ(Compiles(Named("a")), 1);
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file())
      std::filesystem::resize_file(entry, entry.file_size() / 2);
  }
  EXPECT_EQ(Compiles(Named("a")), 1);
  Driver().Fail("cuModuleLoadData", CUDA_ERROR_INVALID_IMAGE);
  EXPECT_EQ(Compiles(Named("a")), 1);
  EXPECT_EQ(Compiles(Named("a")), 0);
}

TEST_F(Cache, AFolderThatCantBeWrittenCostsACompile) {
  setenv("STREAMEXEC_CACHE_DIR", "/dev/null/cache", 1);
  EXPECT_EQ(Compiles(Named("a")), 1);
  EXPECT_EQ(Compiles(Named("a")), 1);
}

using Calls = CudaTest;

TEST_F(Calls, AReplayUpdatesOnlyTheNodesThatChanged) {
  const auto executable = TwoChains();
  const Ints x = Upload({0});
  const Ints y = Upload({0});
  Must(executable->Run(*stream, BufferAllocations({x, Upload({0})})));
  const CallsTo instantiations("cuGraphInstantiateWithFlags");
  const CallsTo updates("cuGraphExecKernelNodeSetParams");
  const CallsTo launches("cuGraphLaunch");
  Must(executable->Run(*stream, BufferAllocations({x, y})));
  Must(executable->Run(*stream, BufferAllocations({x, y})));
  EXPECT_EQ(Read(y), Values{99});
  EXPECT_EQ(instantiations.count(), 0);
  EXPECT_EQ(updates.count(), 2);
  EXPECT_EQ(launches.count(), 2);
}

TEST_F(Calls, AGraphThatNeedsANewerDriverIsReplayedInstead) {
  const Ints x = Upload({1});
  const BufferAllocations buffers({Upload({3}), x, Upload({0})});
  Driver().Fail("cuGraphAddNode", CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER);
  Must(LoopThenBranch()->Run(*stream, buffers));
  EXPECT_STREQ(Driver().StopFailing(), "cuGraphAddNode");
  EXPECT_EQ(Read(x), Values{108});
}

TEST_F(Calls, CapturedKernelsBecomeNodesOfTheGraphAndAreUpdatedThere) {
  const ScopedModuleHandle module(
      executor.get(),
      Must(executor->LoadModule(PortableKernels(), {.overlap = true})));
  const auto overlapping = Must(executor->GetKernel(module.get(), "affine"));
  const Kernel& affine = GetKernel("affine");
  const Ints x = Upload({1});
  const auto twice = [&](int b) {
    return [&, b](Stream& capturing) {
      Must(capturing.Launch(kOneThread, affine, x, 2, b));
      return capturing.Launch(kOneThread, affine, x, 3, b);
    };
  };
  const int64_t children = Driver().Calls("cuGraphAddChildGraphNode");
  const int64_t early = Driver().EarlyEdges();
  const auto commands = Must(executor->CreateCommandBuffer());
  const auto call = Must(commands->AddCaptured(twice(0)));
  Must(commands->AddLaunch(kOneThread, *overlapping, PackKernelArgs(x, 1, 4),
                           {call}));
  Must(commands->Finalize());
  Must(commands->Submit(*stream));
  EXPECT_EQ(Read(x), Values{10});
  EXPECT_EQ(Driver().Calls("cuGraphAddChildGraphNode"), children);
  EXPECT_EQ(Driver().EarlyEdges(), early + 1);

  Must(commands->UpdateCaptured(call, twice(1)));
  Must(commands->Submit(*stream));
  EXPECT_EQ(Read(x), Values{68});
  EXPECT_EQ(commands->GetStatistics().instantiations, 1);
}

TEST_F(Calls, CapturedCopiesAndFillsBecomeKernelsUnlessTheyAreUnaligned) {
  const Ints x = Upload({1, 2, 3, 4, 5});
  const auto children_for = [&](uint64_t first) {
    const int64_t before = Driver().Calls("cuGraphAddChildGraphNode");
    const auto commands = Must(executor->CreateCommandBuffer());
    Must(commands->AddCaptured([&](Stream& capturing) {
      Must(capturing.MemcpyD2D(Must(x.Slice(0, 1)), Must(x.Slice(4, 1))));
      return capturing.MemZero(Must(x.Slice(first, 1)));
    }));
    Must(commands->Finalize());
    return Driver().Calls("cuGraphAddChildGraphNode") - before;
  };
  EXPECT_EQ(children_for(0), 0);
  EXPECT_EQ(children_for(1), 1);
}

TEST_F(Calls, AWideKernelNeverWaitsOnTheDeviceBehindANarrowOne) {
  const ScopedModuleHandle module(
      executor.get(),
      Must(executor->LoadModule(PortableKernels(), {.overlap = true})));
  const auto affine = Must(executor->GetKernel(module.get(), "affine"));
  const Ints x = Upload(Values(1 << 20));
  const auto args = PackKernelArgs(x, 1, 1);
  const auto commands = Must(executor->CreateCommandBuffer());
  const int64_t before = Driver().EarlyEdges();
  const auto first = Must(commands->AddLaunch(Over(1 << 20), *affine, args));
  Must(commands->AddLaunch(Over(1 << 20), *affine, args, {first}));
  Must(commands->Finalize());
  EXPECT_EQ(Driver().EarlyEdges() - before, 1);

  const int64_t instances = Driver().Calls("cuGraphInstantiateWithFlags");
  Must(commands->UpdateLaunch(first, kOneThread, *affine, args));
  Must(commands->Submit(*stream));
  EXPECT_EQ(Driver().Calls("cuGraphInstantiateWithFlags"), instances + 1);
  EXPECT_EQ(Driver().EarlyEdges() - before, 1);
  EXPECT_EQ(Read(*x.Slice(0, 2)), (Values{2, 1}));
}

TEST_F(Calls, PinnedMemoryGoesBackToTheDriverOnlyOnATrim) {
  const int64_t before = Driver().Live("pinned memory");
  Must(executor->AllocateHostMemory(1 << 20));
  Must(executor->SynchronizeAllActivity());
  EXPECT_EQ(Driver().Live("pinned memory"), before + 1);
  Must(executor->TrimMemory());
  EXPECT_EQ(Driver().Live("pinned memory"), before);
}

TEST_F(Calls, AFailedFreeIsLogged) {
  Must(executor->Deallocate(Must(executor->Allocate(4))));
  Log log;
  absl::AddLogSink(&log);
  Driver().Fail("cuMemFree", CUDA_ERROR_INVALID_VALUE);
  Must(executor->TrimMemory());
  absl::RemoveLogSink(&log);
  EXPECT_NE(log.text.find("cuMemFree"), std::string::npos);
}

TEST_F(Calls, NoWorkFollowsTheEndOfTheContext) {
  const Ints x = Upload({1});
  Driver().Fail("cuMemsetD32Async", CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT_FAILS(stream->Memset32(x, 0x01020304), kInternal, "cuMemsetD32Async");
  const CallsTo fills("cuMemsetD32Async");
  EXPECT_FAILS(stream->Memset32(x, 0x01020304), kInternal, "cuMemsetD32Async");
  EXPECT_EQ(fills.count(), 0);
}

TEST_F(Calls, CodeThatThisSystemCantRunIsAMisfit) {
  for (const CUresult result :
       {CUDA_ERROR_UNSUPPORTED_DEVSIDE_SYNC, CUDA_ERROR_CDP_NOT_SUPPORTED,
        CUDA_ERROR_CDP_VERSION_MISMATCH}) {
    Driver().Fail("cuModuleLoadData", result);
    EXPECT_FAILS(Chosen(Named("a")).status(), kFailedPrecondition);
  }
}

TEST_F(Calls, DescribingADeviceMakesNoContext) {
  const CallsTo contexts("cuDevicePrimaryCtxRetain");
  EXPECT_EQ(Must(Cuda().DescribeDevice(kSm103)).target, "sm_103");
  EXPECT_EQ(contexts.count(), 0);
}

TEST(Devices, ALaunchTakesAPeersMemoryOnceThatIsEnabled) {
  Rig peer(kOtherSm90);
  Rig rig;
  const Ints x = peer.Upload({4});
  const Kernel& affine = rig.GetKernel("affine");
  EXPECT_FAILS(rig.stream->Launch(kOneThread, affine, x, 10, 2),
               kInvalidArgument);
  EXPECT_FAILS(rig.executor->EnablePeerAccess(*Rig(kSm80).executor),
               kUnimplemented);
  Must(rig.executor->EnablePeerAccess(*peer.executor));
  Must(rig.stream->Launch(kOneThread, affine, x, 10, 2));
  EXPECT_EQ(rig.Read(x), Values{42});
}

TEST(Devices, OneThatGivesNoContextIsUnavailable) {
  for (const CUresult result :
       {CUDA_ERROR_DEVICE_UNAVAILABLE, CUDA_ERROR_DEVICE_NOT_LICENSED,
        CUDA_ERROR_SYSTEM_NOT_READY, CUDA_ERROR_MPS_CONNECTION_FAILED,
        CUDA_ERROR_MPS_SERVER_NOT_READY, CUDA_ERROR_MPS_MAX_CLIENTS_REACHED,
        CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED}) {
    Driver().Fail("cuDevicePrimaryCtxRetain", result);
    EXPECT_FAILS(Cuda().CreateExecutor(0).status(), kUnavailable);
  }
  IN_NEW_PROCESS(setenv("STAND_IN_CUDA_PROHIBITED", "1", 1);
                 EXPECT_FAILS(Cuda().CreateExecutor(0).status(), kUnavailable,
                              "Prohibited"));
}

TEST(Devices, AStreamOfAnotherDeviceCantBeWrapped) {
  const Rig other(kSm80);
  EXPECT_FAILS(
      Rig().executor->WrapStream(Must(other.stream->native_handle())).status(),
      kInvalidArgument, "primary context");
}

TEST(Devices, AnOlderOneHasNoClustersOrTensorMaps) {
  Rig rig(kSm80);
  EXPECT_FAILS(
      rig.stream->Launch({.blocks = BlockDim(2), .cluster = ClusterDim(2)},
                         rig.GetKernel("affine"), rig.Upload({1, 2}), 1, 1),
      kUnimplemented);
  EXPECT_FAILS(EncodeTensorMap(*rig.executor, {}, {}).status(), kUnimplemented,
               "sm_90", "sm_80");
}

TEST(Devices, BlackwellsTensorMapsHaveBit85OnlyFrom128Kibibytes) {
  for (const Ordinal ordinal : {kSm100, kSm120}) {
    Rig rig(ordinal);
    const Ints matrix = rig.Upload(Values(32 << 10));
    const auto has_bit = [&](uint64_t columns) {
      const TensorMap map = Must(EncodeTensorMap(*rig.executor, matrix,
                                                 {.type = TensorType::kInt32,
                                                  .shape = {columns, 32},
                                                  .stride_bytes = {4096},
                                                  .box = {8, 2}}));
      return (std::to_integer<int>(map.bytes[85 / 8]) >> 85 % 8 & 1) != 0;
    };
    EXPECT_FALSE(has_bit(1023));
    EXPECT_TRUE(has_bit(1024));
  }
}

void ExpectUnavailable(std::string_view reason) {
  EXPECT_FAILS(SelectExecutor("cuda").status(), kUnavailable, reason);
  EXPECT_EQ(Must(SelectExecutor("cuda,host"))->name(), "host:0");
  EXPECT_EQ(Must(SelectExecutor())->name(), "host:0");
}

TEST(Drivers, TheToolkitsStubIsNamedAndTheNextPlatformChosen) {
  IN_NEW_PROCESS(setenv("STAND_IN_CUDA_DRIVER", "stub", 1);
                 ExpectUnavailable("stub"));
}

TEST(Drivers, OneBeforeTwelveGetsBothVersions) {
  IN_NEW_PROCESS(setenv("STAND_IN_CUDA_DRIVER", "11080", 1);
                 ExpectUnavailable("11.8; install one for 12.0"));
}

TEST(Drivers, OneWithNoDeviceSaysWhatToCheck) {
  IN_NEW_PROCESS(setenv("STAND_IN_CUDA_DEVICES", "", 1);
                 ExpectUnavailable("CUDA_VISIBLE_DEVICES"));
}

TEST(Drivers, OneThatIsntReadyNamesItsDaemon) {
  IN_NEW_PROCESS(Driver().Fail("cuInit", CUDA_ERROR_SYSTEM_NOT_READY);
                 EXPECT_FAILS(SelectExecutor("cuda").status(), kUnavailable,
                              "fabricmanager"));
}

// The child's exit status tells whether it was given an executor.
bool ChildCanSelect(std::string_view platform) {
  if (fork() == 0) _exit(SelectExecutor(platform).ok() ? 0 : 1);
  int status = 0;
  wait(&status);
  EXPECT_TRUE(WIFEXITED(status));
  return status == 0;
}

TEST(Drivers, AForkIsNoticedOnceDevicesWereCountedButNotTheHosts) {
  IN_NEW_PROCESS(
      Platform& host = *Must(PluginRegistry::Global().PlatformWithName("host"));
      Must(host.VisibleDeviceCount()); EXPECT_TRUE(ChildCanSelect("host"));
      Must(Cuda().VisibleDeviceCount()); EXPECT_FALSE(ChildCanSelect("cuda")));
}

TEST(Drivers, ChoosingTheHostDoesntOpenOne) {
  IN_NEW_PROCESS(Must(SelectExecutor("host,cuda"));
                 EXPECT_EQ(Driver().Calls("cuInit"), 0));
}

// 12.0 has no conditional nodes, and 12.4 none with an else.
TEST(Drivers, OlderOnesWorkWithFewerCapabilities) {
  for (const std::string version : {"12000", "12040"}) {
    IN_NEW_PROCESS({
      setenv("STAND_IN_CUDA_DRIVER", version.c_str(), 1);
      Rig rig;
      const auto& can = rig.executor->GetDeviceDescription().capabilities;
      EXPECT_FALSE(can.native_control_flow);
      EXPECT_EQ(can.kernel_overlap, version != "12000");
      const Ints x = rig.Upload({0});
      Must(TwoChains({.overlap = true})
               ->Run(*rig.stream, BufferAllocations({x, rig.Upload({0})})));
      Must(LoopThenBranch()->Run(
          *rig.stream,
          BufferAllocations({rig.Upload({3}), x, rig.Upload({0})})));
      EXPECT_EQ(rig.Read(x), Values{140});
    });
  }
}

// The other tests count on these.
class Strictness : public testing::Test {
 protected:
  Strictness() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(Strictness, AWrongContextEndsTheTest) {
  const auto misuse = [] {
    const Rig rig;
    Must(Rig(kSm80).native.Call(
        &CudaApi::StreamSynchronize,
        static_cast<CUstream>(Must(rig.stream->native_handle()))));
  };
  EXPECT_DEATH(misuse(), "wrong context");
}

TEST_F(Strictness, AUseAfterUnloadEndsTheTest) {
  const auto misuse = [] {
    const Rig rig;
    const auto function = static_cast<CUfunction>(
        Must(Rig().GetKernel("trap_if").native_handle()));
    Must(rig.native.Call(&CudaApi::LaunchKernel, function, 1U, 1U, 1U, 1U, 1U,
                         1U, 0U, nullptr, nullptr, nullptr));
  };
  EXPECT_DEATH(misuse(), "after it was destroyed or unloaded");
}

TEST_F(Strictness, ALeakEndsTheTest) {
  CUevent event = nullptr;
  EXPECT_DEATH(Must(Rig().native.Call(&CudaApi::EventCreate, &event, 0U)),
               "a leak");
}

TEST_F(Strictness, AnAllocationBreaksACapture) {
  const Rig rig;
  const auto stream = static_cast<CUstream>(Must(rig.stream->native_handle()));
  Must(rig.native.Call(&CudaApi::StreamBeginCapture, stream,
                       CU_STREAM_CAPTURE_MODE_GLOBAL));
  CUdeviceptr address = 0;
  CUgraph graph = nullptr;
  EXPECT_EQ(rig.native.Try(&CudaApi::MemAlloc, &address, size_t{1}),
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_EQ(rig.native.Try(&CudaApi::StreamEndCapture, stream, &graph),
            CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST(NullDriver, TakesLoadsLaunchesAndGraphs) {
  IN_NEW_PROCESS({
    setenv("STREAMEXEC_CUDA_LIBRARY", std::getenv("NULL_DRIVER"), 1);
    Rig rig;
    EXPECT_EQ(rig.executor->GetDeviceDescription().name, "Null device");
    const Ints x = Must(rig.executor->AllocateArray<int>(2));
    Must(rig.stream->Launch(kOneThread, rig.GetKernel("affine"), x, 1, 1));
    const auto executable = TwoChains({.overlap = true});
    Must(executable->Run(*rig.stream,
                         BufferAllocations({*x.Slice(0, 1), *x.Slice(1, 1)})));
    EXPECT_EQ(executable->GetStatistics().instantiations, 1);
    Must(rig.stream->BlockHostUntilDone());
  });
}

}  // namespace
}  // namespace stream_executor::inline v1::cuda
