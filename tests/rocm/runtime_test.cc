// Where AMD's runtime differs from the others: its limits, its versions, the
// current device, events and graphs.

#include <cstdlib>
#include <set>
#include <thread>

#include "absl/synchronization/notification.h"
#include "stream_executor/backends/rocm/rocm_driver.h"
#include "stream_executor/tests/rocm/rocm_fixture.h"
#include "stream_executor/tests/simulated_amd/counters.h"

#define EXPECT_HIP(function, ...) \
  EXPECT_EQ(OpenRocmDriver().value()->function.pointer(__VA_ARGS__), hipSuccess)

namespace stream_executor::inline v1::rocm {
namespace {

using enum absl::StatusCode;
using simulated_amd::GetCounters;

// Runs `body` in a process that hasn't opened HIP yet.
template <typename Body>
void InNewProcess(Body body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    body();
    std::_Exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

absl::Status Open() { return SelectExecutor("rocm").status(); }

// A fill, then `width` launches side by side that each add 1 to a number.
struct Fan {
  Fan(const Device& device, int width)
      : add(device.GetKernel("add")),
        commands(device.executor->CreateCommandBuffer().value()) {
    const auto fill = commands->AddFill(device.numbers, {10, 4}).value();
    for (int i = 0; i < width; ++i) {
      const auto slot = device.numbers.Slice(i, 1).value();
      launches.push_back(
          commands->AddLaunch({}, *add, PackKernelArgs(slot, 1), {fill})
              .value());
    }
    EXPECT_OK(commands->Finalize());
  }

  std::unique_ptr<Kernel> add;
  std::unique_ptr<CommandBuffer> commands;
  std::vector<CommandBuffer::Node> launches;
};

TEST(RocmPlatform, WithoutADeviceSaysWhatToCheck) {
  InNewProcess([] {
    setenv("SIMULATED_AMD_TARGETS", "", 1);
    EXPECT_TRUE(Fails(Open(), kUnavailable, {"hipErrorNoDevice", "/dev/kfd"}));
  });
}

TEST(RocmPlatform, AnotherLibraryIsRefusedByName) {
  InNewProcess([] {
    setenv("STREAMEXEC_HIP_LIBRARY", "libm.so.6", 1);
    EXPECT_TRUE(Fails(Open(), kUnavailable, {"libm.so.6 has no hipInit"}));
  });
}

TEST(RocmPlatform, UnknownVersionsAreRefused) {
  InNewProcess([] {
    GetCounters().runtime_version = 8'00'00001;
    EXPECT_TRUE(Fails(Open(), kUnavailable, {"is HIP 8.0", "5.2 to 7.x"}));
    GetCounters().runtime_version = 5'01'20531;
    EXPECT_TRUE(Fails(Open(), kUnavailable, {"is HIP 5.1"}));
  });
}

TEST(RocmPlatform, Hip5ReplaysCommandBuffers) {
  InNewProcess([] {
    GetCounters().runtime_version = 5'07'31921;
    const Device device;
    EXPECT_FALSE(device.executor->GetDeviceDescription()
                     .capabilities.native_command_buffers);
    EXPECT_OK(Fan(device, 2).commands->Submit(*device.stream));
    EXPECT_EQ(device.First(), 11);
    EXPECT_EQ(GetCounters().graph_launches, 0);
  });
}

TEST(RocmPlatform, EarlyHip5IsNotAskedToFillInsideAWord) {
  InNewProcess([] {
    GetCounters().runtime_version = 5'02'21153;
    const Device device;
    const DeviceMemoryBase inside = device.numbers.ByteSlice(2, 4).value();
    EXPECT_OK(device.stream->Fill(inside, {0x1234, 2}));
    EXPECT_EQ(device.First(), 0x12340000);
    EXPECT_OK(device.executor->SynchronizeAllActivity());
    GetCounters().fail_call = GetCounters().calls + 1;
    EXPECT_TRUE(Fails(device.stream->Fill(inside, {0x1234, 2}), kInternal,
                      {"hipMemcpyAsync"}));
  });
}

TEST(RocmPlatform, Hip7TakesTheSameFillNodes) {
  InNewProcess([] {
    GetCounters().runtime_version = 7'02'53211;
    const Device device;
    EXPECT_OK(Fan(device, 2).commands->Submit(*device.stream));
    EXPECT_EQ(device.First(), 11);
    EXPECT_EQ(GetCounters().graph_launches, 1);
  });
}

TEST(RocmPlatform, DescribesEachDevice) {
  const DeviceDescription second = NewExecutor(1)->GetDeviceDescription();
  EXPECT_EQ(second.name, "Simulated AMD device");
  EXPECT_EQ(second.target, "gfx942:sramecc+:xnack+");
  EXPECT_EQ(second.driver_version, "6.3");
  EXPECT_EQ(second.threads_per_warp, 64);
  EXPECT_EQ(second.core_count, 8);
  EXPECT_EQ(second.memory_bytes, uint64_t{16} << 30);
  EXPECT_EQ(second.max_shared_bytes_per_block, 64 << 10);
}

TEST(RocmLaunch, TwoToThe32ThreadsAreRefusedWithTheLimit) {
  const Device device;
  const auto add = device.GetKernel("add");
  const LaunchDimensions dims = {.threads = ThreadDim(1024),
                                 .blocks = BlockDim(1 << 22)};
  EXPECT_TRUE(Fails(device.stream->Launch(dims, *add, device.numbers, 1),
                    kInvalidArgument, {"4294967295"}));
  EXPECT_TRUE(
      Fails(device.executor->CreateCommandBuffer()
                .value()
                ->AddLaunch(dims, *add, PackKernelArgs(device.numbers, 1))
                .status(),
            kInvalidArgument, {"4294967295"}));
  EXPECT_EQ(device.First(), 0);
}

TEST(RocmLaunch, Takes30KbOfParameters) {
  const Device device;
  std::array<int, 7500> large = {};
  large.back() = 77;
  EXPECT_OK(device.stream->Launch(ThreadDim(1), BlockDim(1),
                                  *device.GetKernel("last_of"), device.numbers,
                                  large));
  EXPECT_EQ(device.First(), 77);
}

TEST(RocmLaunch, Takes48KibOfDynamicSharedMemoryBesideStatic) {
  const Device device;
  const auto kernel = device.GetKernel("both_shared");
  EXPECT_OK(device.stream->Launch(
      {.threads = ThreadDim(256), .shared_bytes = 48 << 10}, *kernel,
      device.numbers));
  EXPECT_EQ(device.First(), 255);
}

TEST(RocmLaunch, Error719IsARefusalFromALaunchAndAFaultFromAWait) {
  const Device device;
  const auto add = device.GetKernel("add");
  EXPECT_OK(device.executor->SynchronizeAllActivity());
  auto& counters = GetCounters();
  counters.fail_with = hipErrorLaunchFailure;
  counters.fail_call = counters.calls + 1;
  EXPECT_TRUE(Fails(device.Add(*add, 1), kInvalidArgument,
                    {"hipModuleLaunchKernel", "hipErrorLaunchFailure"}));
  EXPECT_OK(device.Add(*add, 2));
  EXPECT_EQ(device.First(), 2);

  EXPECT_OK(device.Add(*add, 1));
  counters.fail_call = counters.calls + 3;  // After an event is recorded.
  const absl::Status fault = device.stream->BlockHostUntilDone();
  EXPECT_TRUE(Fails(fault, kInternal, {"hipEventElapsedTime", "add"}));
  EXPECT_EQ(device.Add(*add, 1), fault);
}

TEST(RocmErrors, AnyErrorThatEveryCallGivesIsAFault) {
  for (const hipError_t error : {hipErrorLaunchFailure, hipErrorInvalidValue}) {
    InNewProcess([error] {
      const Device device;
      const auto add = device.GetKernel("add");
      GetCounters().fail_with = error;
      GetCounters().faulted = true;
      const absl::Status fault = device.Add(*add, 1);
      EXPECT_TRUE(Fails(fault, kInternal, {"hipModuleLaunchKernel"}));
      EXPECT_EQ(device.executor->CreateStream().status(), fault);
    });
  }
}

TEST(RocmErrors, OursAreNotLeftForTheApplicationToFind) {
  const Device first(0);
  const Device second(1);
  const auto another = NewExecutor(0);
  // The second finds that access is enabled already.
  EXPECT_OK(first.executor->EnablePeerAccess(*second.executor));
  EXPECT_OK(another->EnablePeerAccess(*second.executor));
  EXPECT_HIP(GetLastError);
  EXPECT_EQ(another->Allocate(uint64_t{16} << 30).status().code(),
            kResourceExhausted);
  EXPECT_HIP(GetLastError);
}

TEST(RocmDevices, TheCurrentDeviceNeitherMattersNorChanges) {
  for (const int current : {0, 1}) {
    EXPECT_HIP(SetDevice, current);
    const Device device(1 - current);
    EXPECT_OK(Fan(device, 2).commands->Submit(*device.stream));
    EXPECT_EQ(device.First(), 11);
    int found = -1;
    EXPECT_HIP(GetDevice, &found);
    EXPECT_EQ(found, current);
  }
  EXPECT_HIP(SetDevice, 0);
}

TEST(RocmDevices, PeersShareEventsAndMemory) {
  const Device first(0);
  const Device second(1);
  EXPECT_OK(first.stream->Memset32(first.numbers, 5));
  EXPECT_OK(second.stream->WaitFor(*first.stream));
  EXPECT_OK(second.stream->MemcpyD2D(first.numbers, second.numbers));
  EXPECT_EQ(second.First(), 5);
  EXPECT_OK(second.executor->EnablePeerAccess(*first.executor));
  EXPECT_OK(second.stream->Launch(ThreadDim(1), BlockDim(1),
                                  *second.GetKernel("add"), first.numbers, 1));
  EXPECT_OK(first.stream->WaitFor(*second.stream));
  EXPECT_EQ(first.First(), 6);
}

TEST(RocmStreams, OnlyThisDevicesStreamsAreWrapped) {
  const Device first(0);
  const Device second(1);
  EXPECT_TRUE(
      Fails(first.executor->WrapStream(second.stream->native_handle().value())
                .status(),
            kInvalidArgument, {"isn't this device's"}));
  EXPECT_TRUE(Fails(first.executor->WrapStream(hipStreamPerThread).status(),
                    kInvalidArgument, {"hipStreamPerThread"}));
  EXPECT_EQ(second.First(), 0);
  const auto default_stream = second.executor->WrapStream(nullptr).value();
  EXPECT_OK(default_stream->Memset32(second.numbers, 9));
  EXPECT_OK(default_stream->BlockHostUntilDone());
  EXPECT_EQ(second.First(), 9);
}

TEST(RocmEvents, AWaiterHoldsUpNeitherPollsNorRecordings) {
  const Device device;
  const auto other = device.executor->CreateStream().value();
  const auto event = device.executor->CreateEvent().value();
  absl::Notification gate;
  EXPECT_OK(device.stream->DoHostCallback([&] { gate.WaitForNotification(); }));
  EXPECT_OK(device.stream->RecordEvent(*event));
  std::thread waiter([&] { EXPECT_OK(event->Wait()); });
  EXPECT_EQ(event->Wait(absl::Milliseconds(20)).code(), kDeadlineExceeded);
  EXPECT_OK(device.stream->RecordEvent(*event));
  EXPECT_FALSE(event->Poll().value());
  gate.Notify();
  waiter.join();
}

TEST(RocmEvents, NoStreamWaitsForOneWhoseStreamIsGone) {
  const Device device;
  const auto event = device.executor->CreateEvent().value();
  EXPECT_OK(device.executor->CreateStream().value()->RecordEvent(*event));
  EXPECT_OK(device.executor->SynchronizeAllActivity());
  // The first call is the poll.
  GetCounters().fail_call = GetCounters().calls + 2;
  EXPECT_OK(device.stream->WaitFor(*event));
  EXPECT_EQ(GetCounters().calls + 1, GetCounters().fail_call.exchange(0));
}

TEST(RocmCapture, SurvivesAnotherThreadsWork) {
  const Device device;
  const auto stream =
      static_cast<hipStream_t>(device.stream->native_handle().value());
  const auto earlier = device.executor->CreateEvent().value();
  auto add = device.GetKernel("add");
  const Fan fan(device, 3);
  EXPECT_OK(device.stream->RecordEvent(*earlier));

  EXPECT_HIP(StreamBeginCapture, stream, hipStreamCaptureModeGlobal);
  EXPECT_OK(fan.commands->Submit(*device.stream));
  EXPECT_OK(device.Add(*add, 100));
  std::thread([&] {
    EXPECT_OK(earlier->Wait());
    const auto other = device.executor->CreateStream().value();
    EXPECT_OK(other->WaitFor(*earlier));
    EXPECT_OK(other->BlockHostUntilDone());
    // A whole executor's loads, allocations, unloads and frees.
    const Device another;
    EXPECT_OK(another.Add(*another.GetKernel("add"), 1));
    EXPECT_EQ(another.First(), 1);
  }).join();
  hipGraph_t graph = nullptr;
  EXPECT_HIP(StreamEndCapture, stream, &graph);
  EXPECT_EQ(device.First(), 0);

  hipGraphExec_t instance = nullptr;
  EXPECT_HIP(GraphInstantiateWithFlags, &instance, graph, 0);
  EXPECT_HIP(GraphLaunch, instance, stream);
  EXPECT_EQ(device.First(), 111);
  EXPECT_HIP(GraphExecDestroy, instance);
  EXPECT_HIP(GraphDestroy, graph);
}

TEST(RocmCapture, BeforeHip62AModuleOutlivesTheGraph) {
  InNewProcess([] {
    GetCounters().runtime_version = 6'01'40093;
    const Device device;
    const auto stream =
        static_cast<hipStream_t>(device.stream->native_handle().value());
    auto add = device.GetKernel("add");
    EXPECT_HIP(StreamBeginCapture, stream, hipStreamCaptureModeGlobal);
    EXPECT_OK(device.Add(*add, 1));
    hipGraph_t graph = nullptr;
    EXPECT_HIP(StreamEndCapture, stream, &graph);
    add.reset();
    EXPECT_HIP(GraphDestroy, graph);
    EXPECT_OK(device.executor->SynchronizeAllActivity());
    EXPECT_EQ(device.executor->GetModuleStatistics().references, 1);
  });
}

TEST(RocmGraphs, BranchesBecomeOneLine) {
  const Device device;
  const auto stream =
      static_cast<hipStream_t>(device.stream->native_handle().value());
  const Fan fan(device, 6);
  hipGraph_t graph = nullptr;
  EXPECT_HIP(StreamBeginCapture, stream, hipStreamCaptureModeGlobal);
  EXPECT_OK(fan.commands->Submit(*device.stream));
  EXPECT_HIP(StreamEndCapture, stream, &graph);

  decltype(&hipGraphGetEdges) get_edges = nullptr;
  ASSERT_TRUE(
      OpenRocmDriver().value()->library.Bind("hipGraphGetEdges", get_edges));
  std::array<hipGraphNode_t, 6> from = {};
  std::array<hipGraphNode_t, 6> to = {};
  size_t count = from.size();
  EXPECT_EQ(get_edges(graph, from.data(), to.data(), &count), hipSuccess);
  EXPECT_EQ(count, 6);
  EXPECT_EQ(std::set(from.begin(), from.end()).size(), 6);
  EXPECT_HIP(GraphDestroy, graph);
}

TEST(RocmGraphs, UpdatesKeepTheInstanceAndBoundItsMemory) {
  const Device device;
  const Fan fan(device, 1);
  const int64_t launches = GetCounters().graph_launches;
  const auto run = [&](int value) {
    EXPECT_OK(fan.commands->UpdateLaunch(
        fan.launches[0], {}, *fan.add, PackKernelArgs(device.numbers, value)));
    EXPECT_OK(fan.commands->Submit(*device.stream));
  };
  for (int value = 2; value <= 100; ++value) run(value);
  EXPECT_EQ(device.First(), 110);
  EXPECT_EQ(fan.commands->GetStatistics().instantiations, 1);
  EXPECT_EQ(GetCounters().graph_launches, launches + 99);

  for (int value = 101; value <= 5000; ++value) run(value);
  EXPECT_EQ(device.First(), 5010);
  EXPECT_EQ(fan.commands->GetStatistics().instantiations, 2);
}

}  // namespace
}  // namespace stream_executor::inline v1::rocm
