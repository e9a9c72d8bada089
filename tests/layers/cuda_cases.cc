// The layers beside a caller's own use of the CUDA driver.

#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/backends/gpu/capture.h"
#include "stream_executor/backends/gpu/stream.h"
#include "stream_executor/tests/layers/fixture.h"

namespace stream_executor::inline v1::layers_test {
namespace {

using cuda::CudaApi;
using cuda::CudaTraits;

class Native : public testing::Test, public Rig {
 protected:
  Native()
      : Rig({.check = true, .trace_file = testing::TempDir() + "native.json"}) {
  }

  const cuda::CudaDevice native_ = {
      *Must(cuda::OpenCudaDriver()),
      static_cast<CUcontext>(Must(executor->native_handle()))};
  const gpu::Stream<CudaTraits>::OwnedHandle theirs_ = Must(
      gpu::Stream<CudaTraits>::NewHandle(native_, StreamPriority::kDefault));
  const std::unique_ptr<Stream> wrapped_ =
      Must(executor->WrapStream(theirs_.get()));
};

TEST_F(Native, WritesAndWaitsAreNoFinding) {
  const Ints x = Unwritten(), y = Zeros();
  Must(native_.Call(&CudaApi::MemsetD32Async, x.address(), 3U, size_t{kCount},
                    theirs_.get()));
  Must(wrapped_->MemcpyD2D(x, y));
  Must(native_.Call(&CudaApi::StreamSynchronize, theirs_.get()));
  EXPECT_EQ(Read(y), Values(kCount, 3));
}

TEST_F(Native, AWrappedStreamsKernelIsStillWatched) {
  EXPECT_FINDING(Store(*wrapped_, Zeros(), kCount), "write out of bounds");
}

TEST_F(Native, LaunchesAndLoopsJoinACallersCapture) {
  if (!executor->GetDeviceDescription().capabilities.native_control_flow)
    GTEST_SKIP() << "the driver has no conditional nodes";
  const Ints x = Zeros(), turns = Unwritten(1);
  const Ints freed = Must(executor->AllocateArray<int>(1));
  Must(executor->Deallocate(freed));
  const auto commands = Must(executor->CreateCommandBuffer());
  Must(commands->BeginWhile(turns, {Must(commands->AddFill(turns, {3, 4}))}));
  Must(commands->AddLaunch(kAllThreads, *increment, PackKernelArgs(x, x)));
  Must(commands->AddLaunch(kOneThread, *count_down, PackKernelArgs(turns)));
  Must(commands->End());
  Must(commands->Finalize());

  Must(native_.Call(&CudaApi::StreamBeginCapture, theirs_.get(),
                    CU_STREAM_CAPTURE_MODE_GLOBAL));
  Must(Increment(*wrapped_, x, x));
  EXPECT_FINDING(wrapped_->MemZero(freed), "use after free");
  Must(commands->Submit(*wrapped_));
  gpu::OwnedGraph<CudaTraits> graph(native_);
  Must(native_.Call(&CudaApi::StreamEndCapture, theirs_.get(), graph.out()));
  gpu::OwnedGraphExec<CudaTraits> instance(native_);
  Must(native_.Call(&CudaApi::GraphInstantiateWithFlags, instance.out(),
                    graph.get(), 0U));
  EXPECT_EQ(Read(x), Values(kCount, 0));
  Must(native_.Call(&CudaApi::GraphLaunch, instance.get(), theirs_.get()));
  Must(native_.Call(&CudaApi::StreamSynchronize, theirs_.get()));
  EXPECT_EQ(Read(x), Values(kCount, 4));
}

TEST_F(Native, CapturedWorkRunsAndIsCheckedWhenItIsSubmitted) {
  const Ints x = Zeros();
  const auto commands = Must(executor->CreateCommandBuffer());
  Must(commands->AddCaptured(
      [&](Stream& stream) { return Increment(stream, x, x); }));
  Must(commands->Finalize());
  Must(commands->Submit(*a));
  EXPECT_FINDING(commands->Submit(*b), "race: captured work");
  EXPECT_EQ(Read(x), Values(kCount, 1));
}

}  // namespace
}  // namespace stream_executor::inline v1::layers_test
