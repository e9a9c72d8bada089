// Living beside a caller's own CUDA calls, on the stand-in driver and on a GPU.

#include <thread>

#include "stream_executor/backends/gpu/capture.h"
#include "stream_executor/backends/gpu/stream.h"
#include "stream_executor/tests/cuda/fixture.h"
#include "stream_executor/tests/cuda/portable.h"

namespace stream_executor::inline v1::cuda {
namespace {

class Interop : public CudaTest {
 protected:
  // In the mode that is the default, and the easiest to break.
  void BeginCapture() {
    Must(native.Call(&CudaApi::StreamBeginCapture, theirs.get(),
                     CU_STREAM_CAPTURE_MODE_GLOBAL));
  }

  // The instance outlives its graph, as in PyTorch.
  gpu::OwnedGraphExec<CudaTraits> EndCapture() {
    gpu::OwnedGraph<CudaTraits> graph(native);
    Must(native.Call(&CudaApi::StreamEndCapture, theirs.get(), graph.out()));
    gpu::OwnedGraphExec<CudaTraits> instance(native);
    Must(native.Call(&CudaApi::GraphInstantiateWithFlags, instance.out(),
                     graph.get(), 0U));
    return instance;
  }

  void Replay(const gpu::OwnedGraphExec<CudaTraits>& instance) {
    Must(native.Call(&CudaApi::GraphLaunch, instance.get(), theirs.get()));
    Must(native.Call(&CudaApi::StreamSynchronize, theirs.get()));
  }

  CUcontext CurrentContext() {
    CUcontext context = nullptr;
    Must(CallDriver(native.api(), &CudaApi::CtxGetCurrent, &context));
    return context;
  }

  // The driver gives back a graph's references in the background.
  void AwaitReferences(uint64_t count) {
    while (executor->GetModuleStatistics().references != count)
      absl::SleepFor(absl::Milliseconds(1));
  }

  const gpu::Stream<CudaTraits>::OwnedHandle theirs = Must(
      gpu::Stream<CudaTraits>::NewHandle(native, StreamPriority::kDefault));
  std::unique_ptr<Stream> wrapped = Must(executor->WrapStream(theirs.get()));
};

TEST_F(Interop, UsesThePrimaryContext) {
  CUcontext primary = nullptr;
  Must(CallDriver(native.api(), &CudaApi::DevicePrimaryCtxRetain, &primary, 0));
  EXPECT_EQ(primary, native.context());
  Must(CallDriver(native.api(), &CudaApi::DevicePrimaryCtxRelease, 0));
}

TEST_F(Interop, LeavesTheThreadsContextAsItWas) {
  const Rig last(Must(Cuda().VisibleDeviceCount()) - 1);
  for (const CUcontext context : {CUcontext{}, last.native.context()}) {
    if (context != nullptr)
      Must(CallDriver(native.api(), &CudaApi::CtxPushCurrent, context));
    const Ints x = Upload({1});
    const Ints y = Upload({1});
    Must(TwoChains()->Run(*stream, BufferAllocations({x, y})));
    EXPECT_EQ(Read(x), Values{11});
    Must(executor->TrimMemory());
    EXPECT_EQ(CurrentContext(), context);
  }
  CUcontext popped = nullptr;
  Must(CallDriver(native.api(), &CudaApi::CtxPopCurrent, &popped));
}

TEST_F(Interop, WrappedStreamAndMemoryStayTheCallers) {
  gpu::Owned<CudaTraits, CUdeviceptr, &CudaApi::MemFree> memory(native);
  Must(native.Call(&CudaApi::MemAlloc, memory.out(), sizeof(int)));
  const DeviceMemoryBase x =
      executor->WrapMemory(reinterpret_cast<void*>(memory.get()), sizeof(int));
  Must(native.Call(&CudaApi::MemsetD32Async, memory.get(), 4U, size_t{1},
                   theirs.get()));
  Must(wrapped->Launch(kOneThread, GetKernel("affine"), x, 10, 2));
  EXPECT_FAILS(executor->Deallocate(x), kInvalidArgument);
  wrapped.reset();
  Must(native.Call(&CudaApi::StreamSynchronize, theirs.get()));
  EXPECT_EQ(Read(x), Values{42});
}

TEST_F(Interop, OurHandlesServeTheCallersOwnLaunch) {
  const Ints x = Upload({4});
  const auto args = PackKernelArgs(x, 10, 2);
  Must(native.Call(
      &CudaApi::LaunchKernel,
      static_cast<CUfunction>(Must(GetKernel("affine").native_handle())), 1U,
      1U, 1U, 1U, 1U, 1U, 0U,
      static_cast<CUstream>(Must(stream->native_handle())),
      const_cast<void**>(KernelArgs(args).values()), nullptr));
  EXPECT_EQ(Read(x), Values{42});
}

TEST_F(Interop, WrapsTheDefaultStreamButNotThePerThreadOne) {
  const Ints x = Upload({1});
  const Ints y = Upload({1});
  const auto legacy = Must(executor->WrapStream(nullptr));
  Must(TwoChains()->Run(*legacy, BufferAllocations({x, y})));
  Must(legacy->BlockHostUntilDone());
  EXPECT_EQ(Read(y), Values{19});
  EXPECT_FAILS(executor->WrapStream(CU_STREAM_PER_THREAD).status(),
               kInvalidArgument, "CU_STREAM_PER_THREAD");
}

TEST_F(Interop, TheCallersGraphKeepsALaunchsModuleUntilItIsDestroyed) {
  const Ints x = Upload({0});
  const ModuleHandle module = Must(executor->LoadModule(PortableKernels()));
  auto kernel = Must(executor->GetKernel(module, "affine"));
  BeginCapture();
  EXPECT_TRUE(wrapped->IsCapturing());
  Must(wrapped->Launch(kOneThread, *kernel, x, 10, 1));
  Must(wrapped->Launch(kOneThread, *kernel, x, 10, 2));
  {
    const auto instance = EndCapture();
    kernel.reset();
    Must(executor->UnloadModule(module));
    Must(executor->SynchronizeAllActivity());
    EXPECT_EQ(Read(x), Values{0});
    EXPECT_EQ(executor->GetModuleStatistics().live_modules, 1);
    Replay(instance);
    Replay(instance);
    EXPECT_EQ(Read(x), Values{1212});
  }
  AwaitReferences(0);
}

TEST_F(Interop, ACapturedRunReplaysAfterItsExecutableIsDestroyed) {
  for (const bool in_order : {false, true}) {
    const Ints x = Upload({0});
    const Ints y = Upload({0});
    auto executable = TwoChains({.overlap = true, .in_order = in_order});
    BeginCapture();
    Must(wrapped->Memset32(x, 1));
    Must(executable->Run(*wrapped, BufferAllocations({x, y})));
    Must(executable->Run(*wrapped, BufferAllocations({y, x})));
    const auto instance = EndCapture();
    executable.reset();
    Must(executor->SynchronizeAllActivity());
    EXPECT_EQ(Read(y), Values{0});
    Replay(instance);
    EXPECT_EQ(Read(x), Values{119});
    EXPECT_EQ(Read(y), Values{59});
  }
  AwaitReferences(0);
}

TEST_F(Interop, AStreamCanBeWrappedAndDroppedDuringItsCapture) {
  const Ints x = Upload({0});
  const Ints y = Upload({0});
  const auto executable = TwoChains();
  wrapped.reset();
  BeginCapture();
  Must(executable->Run(*Must(executor->WrapStream(theirs.get())),
                       BufferAllocations({x, y})));
  Replay(EndCapture());
  EXPECT_EQ(Read(y), Values{9});
}

TEST_F(Interop, ALoopAndABranchJoinTheCallersGraph) {
  if (!executor->GetDeviceDescription().capabilities.native_control_flow)
    GTEST_SKIP() << "the driver has no conditional nodes";
  const Ints turns = Upload({3});
  const Ints x = Upload({1});
  const Ints choice = Upload({0});
  BeginCapture();
  Must(LoopThenBranch()->Run(*wrapped, BufferAllocations({turns, x, choice})));
  Replay(EndCapture());
  EXPECT_EQ(Read(x), Values{108});
  AwaitReferences(0);
}

TEST_F(Interop, WhatCantBeCapturedIsRefusedAndTheCaptureSurvives) {
  const Ints x = Upload({0});
  int pageable = 0;
  BeginCapture();
  Must(wrapped->Memset32(x, 5));
  EXPECT_FAILS(wrapped->BlockHostUntilDone(), kFailedPrecondition, "captur");
  EXPECT_FAILS(wrapped->MemcpyD2H(x, &pageable, sizeof(pageable)),
               kFailedPrecondition, "captur");
  EXPECT_FAILS(wrapped->DoHostCallback([] {}), kFailedPrecondition, "captur");
  Replay(EndCapture());
  EXPECT_EQ(Read(x), Values{5});
}

TEST_F(Interop, ACaptureSurvivesAnotherThreadsLoadsUnloadsAndFrees) {
  const Ints x = Upload({0});
  const Kernel& affine = GetKernel("affine");
  BeginCapture();
  Must(wrapped->Launch(kOneThread, affine, x, 10, 1));
  std::thread([] {
    // Its end unloads and frees everything, whatever the caches would keep.
    Rig other;
    Must(other.Chosen(MultiModuleLoaderSpec().AddCudaPtxInMemory(
        Ptx("7.0", "sm_50") + ".visible .global .u32 state;\n")));
    const Ints y = other.Upload({1});
    Must(TwoChains()->Run(*other.stream,
                          BufferAllocations({y, other.Upload({1})})));
    Must(other.executor->AllocateHostMemory(1 << 20));
    EXPECT_EQ(other.Read(y), Values{11});
  }).join();
  std::thread([&] {
    Must(Chosen(MultiModuleLoaderSpec().AddCudaPtxInMemory(
        Ptx("7.0", "sm_50") + ".visible .global .u32 state;\n")));
    Must(executor->Deallocate(Must(executor->Allocate(64 << 20))));
  }).join();
  Must(wrapped->Launch(kOneThread, affine, x, 10, 2));
  Replay(EndCapture());
  EXPECT_EQ(Read(x), Values{12});
  AwaitReferences(1);
}

class Early : public Interop {
 protected:
  void SetUp() override {
    if (!executor->GetDeviceDescription().capabilities.kernel_overlap)
      GTEST_SKIP() << "the device's kernels can't overlap";
  }

  // The caller's own x = 10x + 1, which never waits for the kernel before it.
  void LaunchNatively(CUlaunchAttribute attribute, CUstream on) {
    void* address = x.opaque();
    int a = 10;
    int b = 1;
    void* arguments[] = {&address, &a, &b};
    const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, on, &attribute, 1};
    Must(native.Call(&CudaApi::LaunchKernelEx, &config, function, arguments,
                     nullptr));
  }
  void LaunchEarly(CUstream on) {
    CUlaunchAttribute attribute = {};
    attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attribute.value.programmaticStreamSerializationAllowed = 1;
    LaunchNatively(attribute, on);
  }

  const Ints x = Upload({0});
  const Ints y = Upload({0});
  const CUfunction function =
      static_cast<CUfunction>(Must(GetKernel("affine").native_handle()));
};

TEST_F(Early, TheCallersKernelWaitsForACapturedRunWithOverlap) {
  const auto executable = TwoChains({.overlap = true});
  Must(executable->Initialize(*executor));
  BeginCapture();
  Must(executable->Run(*wrapped, BufferAllocations({x, y})));
  LaunchEarly(theirs.get());
  Replay(EndCapture());
  EXPECT_EQ(Read(x), Values{51});
}

TEST_F(Early, TheCallersKernelWaitsForAPlainLaunchWithOverlap) {
  const auto executable = TwoChains({.overlap = true, .in_order = true});
  Must(executable->Run(*wrapped, BufferAllocations({y, x})));
  LaunchEarly(theirs.get());
  Must(wrapped->BlockHostUntilDone());
  // This stream is exported only after its launches.
  Must(executable->Run(*stream, BufferAllocations({y, x})));
  LaunchEarly(static_cast<CUstream>(Must(stream->native_handle())));
  EXPECT_EQ(Read(x), Values{9191});
}

TEST_F(Early, OurWorkJoinsACaptureAfterAProgrammaticEvent) {
  const auto executable = TwoChains();
  Must(executable->Initialize(*executor));
  const Kernel& affine = GetKernel("affine");
  const auto ours = static_cast<CUstream>(Must(stream->native_handle()));
  gpu::Owned<CudaTraits, CUevent, &CudaApi::EventDestroy> event(native);
  Must(native.Call(&CudaApi::EventCreate, event.out(),
                   CudaTraits::kEventWithoutTiming));
  CUlaunchAttribute attribute = {};
  attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT;
  attribute.value.programmaticEvent.event = event.get();
  const Ints z = Upload({0});
  BeginCapture();
  for (const bool as_graph : {false, true}) {
    LaunchNatively(attribute, theirs.get());
    Must(native.Call(&CudaApi::StreamWaitEvent, ours, event.get(), 0U));
    Must(as_graph ? executable->Run(*stream, BufferAllocations({y, z}))
                  : stream->Launch(kOneThread, affine, y, 1, 1));
    Must(native.Call(&CudaApi::EventRecord, event.get(), ours));
    Must(native.Call(&CudaApi::StreamWaitEvent, theirs.get(), event.get(), 0U));
  }
  Replay(EndCapture());
  EXPECT_EQ(Read(y), Values{11});
}

}  // namespace
}  // namespace stream_executor::inline v1::cuda
