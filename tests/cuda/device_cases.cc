// CUDA's own launches, images and graphs, on the stand-in driver and on a GPU.

#include <cstring>
#include <numeric>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "stream_executor/backends/cuda/cuda.h"
#include "stream_executor/tests/cuda/fixture.h"
#include "stream_executor/tests/cuda/native_images.h"
#include "stream_executor/tests/cuda/portable.h"

namespace stream_executor::inline v1::cuda {
namespace {

using Launches = CudaTest;
using Images = CudaTest;
using Graphs = CudaTest;

TEST_F(Launches, TakeAllTheSharedMemoryThatStaticUseLeaves) {
  const Kernel& kernel = GetKernel("reverse_and_add");
  ASSERT_GE(kernel.metadata().static_shared_bytes, 256);
  const uint64_t most =
      executor->GetDeviceDescription().max_shared_bytes_per_block -
      kernel.metadata().static_shared_bytes;
  // A small one last: the limit must not have been lowered for it.
  for (const uint64_t bytes : {uint64_t{48 << 10}, most, uint64_t{256}}) {
    const int n = static_cast<int>(bytes / sizeof(int));
    Values values(n);
    std::iota(values.begin(), values.end(), 0);
    const Ints x = Upload(values);
    Must(stream->Launch({.threads = ThreadDim(64), .shared_bytes = bytes},
                        kernel, x, n));
    for (int i = 0; i < n; ++i) values[i] = n - 1 - i + i % 64;
    EXPECT_EQ(Read(x), values);
  }
  EXPECT_FAILS(stream->Launch({.shared_bytes = most + 1}, kernel, nullptr, 0),
               kInvalidArgument, "shared");
}

TEST_F(Launches, AGridTooHighGetsTheLimit) {
  EXPECT_FAILS(stream->Launch({.blocks = BlockDim(1, 65536)},
                              GetKernel("affine"), nullptr, 1, 1),
               kInvalidArgument, "65535");
}

TEST_F(Launches, ACooperativeGridThatCantBeResidentIsRefused) {
  const Kernel& kernel = GetKernel("affine");
  const uint64_t resident = Must(kernel.MaxActiveBlocksPerCore(ThreadDim(64))) *
                            executor->GetDeviceDescription().core_count;
  const Ints x = Upload(Values(64 * resident, 1));
  LaunchDimensions dims = {.threads = ThreadDim(64),
                           .blocks = BlockDim(resident + 1),
                           .cooperative = true};
  EXPECT_FAILS(stream->Launch(dims, kernel, x, 2, 1), kInvalidArgument);
  dims.blocks = BlockDim(resident);
  Must(stream->Launch(dims, kernel, x, 2, 1));
  EXPECT_EQ(Read(x), Values(64 * resident, 3));
}

TEST_F(Launches, ClustersGoUpToSixteenBlocks) {
  if (!executor->GetDeviceDescription().capabilities.clusters)
    GTEST_SKIP() << "the device has no clusters";
  const Kernel& kernel = GetKernel("affine");
  const Ints x = Upload(Values(32, 1));
  LaunchDimensions dims = {.blocks = BlockDim(32), .cluster = ClusterDim(32)};
  EXPECT_FAILS(stream->Launch(dims, kernel, x, 2, 1), kInvalidArgument);
  dims.cluster = ClusterDim(16);
  Must(stream->Launch(dims, kernel, x, 2, 1));
  EXPECT_EQ(Read(x), Values(32, 3));
}

TEST(Faults, WakeEveryWaiterAndNameTheKernel) {
  IN_NEW_PROCESS({
    Rig rig;
    const auto other = Must(rig.executor->CreateStream());
    const auto event = Must(rig.executor->CreateEvent());
    const Kernel& trap = rig.GetKernel("trap_if");
    // A first launch may wait for the device, so it comes before the gate.
    Must(rig.stream->Launch(kOneThread, trap, 0));
    // The gate keeps the fault back until all the work is queued.
    absl::Notification gate;
    Must(rig.stream->DoHostCallback([&] { gate.WaitForNotification(); }));
    Must(rig.stream->Launch(kOneThread, trap, 1));
    Must(rig.stream->RecordEvent(*event));
    Must(other->WaitFor(*event));
    Must(other->DoHostCallback([] {}));
    std::thread on_event(
        [&] { EXPECT_FAILS(event->Wait(), kInternal, "trap"); });
    std::thread on_stream(
        [&] { EXPECT_FAILS(other->BlockHostUntilDone(), kInternal, "trap"); });
    gate.Notify();
    const absl::Status fault = rig.stream->BlockHostUntilDone();
    EXPECT_FAILS(fault, kInternal, "trap", "CUDA_ERROR_");
    on_event.join();
    on_stream.join();
    EXPECT_EQ(rig.executor->SynchronizeAllActivity(), fault);
  });
}

TEST_F(Images, BadPtxGetsTheCompilersLog) {
  EXPECT_FAILS(Chosen(MultiModuleLoaderSpec().AddCudaPtxInMemory(
                          Ptx("7.0", "sm_50", "k", "no_such_instruction;")))
                   .status(),
               kInvalidArgument, "no_such_instruction");
}

TEST_F(Images, PtxKeepsItsSetmaxnreg) {
  if (executor->GetDeviceDescription().target != "sm_90")
    GTEST_SKIP() << "the PTX is for sm_90a";
  const auto with = [](std::string_view instruction) {
    std::string ptx =
        Ptx("8.0", "sm_90a", "k",
            absl::StrCat("setmaxnreg.dec.sync.aligned.u32 40;", instruction));
    ptx.insert(ptx.find('{'), ".reqntid 384 .maxnreg 168\n");
    return MultiModuleLoaderSpec().AddCudaPtxInMemory(std::move(ptx));
  };
  // Where the instruction is ignored, the kernel has only the few that it uses.
  EXPECT_EQ(GetKernel(with(""), "k").metadata().registers_per_thread, 168);
  EXPECT_FAILS(Chosen(with("no_such_instruction;")).status(), kInvalidArgument,
               "no_such_instruction");
}

TEST_F(Images, PtxFitsAVisibleFunctionIntoItsCallersRegisters) {
  // It holds 100 values at once, and 1,024 threads have 64 registers each.
  std::string function = ".visible .func reverse() {\n.reg .b32 r<100>;\n";
  for (int i = 0; i < 100; ++i)
    absl::StrAppend(&function, "ld.volatile.global.b32 r", i, ", [x+", 4 * i,
                    "];\n");
  for (int i = 0; i < 100; ++i)
    absl::StrAppend(&function, "st.volatile.global.b32 [x+", 4 * i, "], r",
                    99 - i, ";\n");
  std::string ptx = Ptx("7.0", "sm_50", "k", "call.uni reverse, ();");
  ptx.insert(ptx.find('{'), ".maxntid 1024\n");
  ptx.insert(ptx.find(".visible"),
             ".global .b32 x[100];\n" + function + "ret;\n}\n");
  const Kernel& kernel =
      GetKernel(MultiModuleLoaderSpec().AddCudaPtxInMemory(ptx), "k");
  EXPECT_EQ(kernel.metadata().max_threads_per_block, 1024);
}

TEST_F(Images, PtxKeepsGlobalsThatNoKernelUses) {
  const std::string ptx = Ptx("7.0", "sm_50") +
                          ".visible .global .align 4 .b8 exported[4];\n"
                          ".global .align 4 .b8 hidden[4];\n"
                          ".const .align 4 .b8 constant[4];\n";
  const ModuleHandle module =
      GetKernel(MultiModuleLoaderSpec().AddCudaPtxInMemory(ptx), "k").module();
  for (const char* name : {"exported", "hidden", "constant"}) {
    const Ints global = Must(executor->GetSymbol<int>(name, module));
    Must(stream->Memset32(global, 7));
    EXPECT_EQ(Read(global), Values{7});
  }
}

TEST_F(Images, PtxNewerThanTheDriverGetsBothVersions) {
  EXPECT_FAILS(
      Chosen(MultiModuleLoaderSpec().AddCudaPtxInMemory(Ptx("19.0", "sm_50")))
          .status(),
      kFailedPrecondition, "PTX 19.0",
      executor->GetDeviceDescription().driver_version);
}

TEST_F(Images, SourceNamesFindTemplatesOverloadsAndGlobals) {
  if (executor->GetDeviceDescription().target != "sm_90")
    GTEST_SKIP() << "the fatbins are for sm_90";
  for (const std::string_view fatbin : {Lz4Fatbin(), ZstdFatbin()}) {
    MultiModuleLoaderSpec spec;
    spec.AddCudaFatbinInMemory(fatbin);
    const Kernel& kernel = GetKernel(spec, "ns::add_counter<float>");
    const ModuleHandle module = kernel.module();
    EXPECT_EQ(Must(executor->GetModuleInfo(module)).chosen, "cubin sm_90");
    EXPECT_EQ(kernel.name(), "_ZN2ns11add_counterIfEEvPT_");
    EXPECT_EQ(GetKernel(spec, "ns::clear(double*)").name(), "_ZN2ns5clearEPd");
    EXPECT_FAILS(executor->GetKernel(module, "ns::clear").status(),
                 kInvalidArgument, "int*", "double*");
    EXPECT_EQ(Must(executor->GetSymbol<int>("ns::counter", module)).size(), 4);
  }
}

TEST_F(Graphs, OverlapGivesTheSameBytes) {
  if (!executor->GetDeviceDescription().capabilities.kernel_overlap)
    GTEST_SKIP() << "the device's kernels can't overlap";
  constexpr int kSteps = 64;
  const int n = OnStandIn() ? 256 : 1 << 20;
  Values expected(n);
  std::iota(expected.begin(), expected.end(), 0);
  const Ints x = Upload(expected);
  const Ints y = Upload(expected);

  ExecutableSpec spec;
  const ModuleId module = spec.AddModule("portable", PortableKernels());
  BufferAllocation in = spec.AddAllocation("x", x.size());
  BufferAllocation out = spec.AddAllocation("y", y.size());
  for (int step = 0; step < kSteps; ++step, std::swap(in, out)) {
    spec.thunks.Add(KernelThunk(module, "mirror", Over(n),
                                {stream_executor::Read(in), Write(out), n}));
    const Values old = expected;
    for (int i = 0; i < n; ++i)
      expected[i] = static_cast<int>(old[n - 1 - i] * 2U + old[i]);
  }
  const int64_t edges_before = OnStandIn() ? Driver().EarlyEdges() : 0;
  const auto executable =
      Must(Executable::Create(std::move(spec), {.overlap = true}));
  Must(executable->Run(*stream, BufferAllocations({x, y})));
  EXPECT_TRUE(Read(x) == expected);
  EXPECT_EQ(executable->GetStatistics().instantiations, 1);
  if (OnStandIn()) {
    EXPECT_EQ(Driver().EarlyEdges() - edges_before, kSteps - 1);
  }
}

// A read-back would wait for the gate.
TEST_F(Graphs, ALoopRunsOnTheDeviceAndFollowsItsFlagWhenRebound) {
  if (!executor->GetDeviceDescription().capabilities.native_control_flow)
    GTEST_SKIP() << "the driver has no conditional nodes";
  const auto executable = LoopThenBranch();
  const Ints x = Upload({1});
  const BufferAllocations first({Upload({3}), x, Upload({0})});
  const BufferAllocations second({Upload({2}), x, Upload({7})});
  Must(executable->Run(*stream, first));
  EXPECT_EQ(Read(x), Values{108});
  absl::Notification gate;
  Must(stream->DoHostCallback([&] { gate.WaitForNotification(); }));
  const absl::Status status = executable->Run(*stream, second);
  gate.Notify();
  EXPECT_EQ(Read(x), Values{433}) << status;
  EXPECT_EQ(executable->GetStatistics().instantiations, 1);
}

TEST_F(Graphs, CapturedCopiesAndFillsWriteJustTheirBytes) {
  constexpr int kCount = 3000;
  Values source(kCount);
  std::iota(source.begin(), source.end(), 1 << 30);
  const Ints from = Upload(source);
  const Ints to = Upload(Values(kCount));
  const auto commands = Must(executor->CreateCommandBuffer());
  const auto node =
      Must(commands->AddCaptured([&](Stream& on) { return on.MemZero(to); }));
  Must(commands->Finalize());
  for (const uint64_t start : {0, 16, 4}) {
    for (const uint64_t bytes : {1, 14, 16, 28, 4096, 4099, 5012}) {
      const uint32_t size = bytes % 4 == 0 ? 4 : 2 - bytes % 2;
      const FillPattern pattern = {0x81828384 >> (32 - 8 * size), size};
      const auto work = [&](Stream& on) {
        Must(on.Memset32(to, -1));
        Must(on.Fill(Must(to.ByteSlice(start, bytes)), pattern));
        return on.MemcpyD2D(Must(from.ByteSlice(0, bytes)),
                            Must(to.ByteSlice(6400 + start, bytes)));
      };
      Must(work(*stream));
      const Values expected = Read(to);
      Must(stream->MemZero(to));
      Must(commands->UpdateCaptured(node, work));
      Must(commands->Submit(*stream));
      EXPECT_TRUE(Read(to) == expected) << bytes << " bytes from " << start;
    }
  }
}

class TensorMaps : public CudaTest {
 protected:
  void SetUp() override {
    if (!executor->GetDeviceDescription().capabilities.clusters)
      GTEST_SKIP() << "tensor maps need sm_90";
  }

  const TensorLayout layout = {
      .type = TensorType::kInt32, .shape = {16, 4}, .box = {8, 2}};
  const Ints matrix = Upload(Values(64));
};

TEST_F(TensorMaps, AWrongLayoutIsNamed) {
  const auto encode = [&](auto change) {
    TensorLayout changed = layout;
    change(changed);
    return EncodeTensorMap(*executor, matrix, changed).status();
  };
  EXPECT_FAILS(encode([](auto& l) { l.shape = {}; }), kInvalidArgument,
               "0 dimensions");
  EXPECT_FAILS(encode([](auto& l) { l.box = {8}; }), kInvalidArgument, "box");
  EXPECT_FAILS(encode([](auto& l) { l.box = {8, 257}; }), kInvalidArgument,
               "box[1]", "256");
  EXPECT_FAILS(encode([](auto& l) { l.box = {3, 2}; }), kInvalidArgument,
               "12 bytes");
  EXPECT_FAILS(encode([](auto& l) { l.shape = {15, 4}; }), kInvalidArgument,
               "stride of 60");
  EXPECT_FAILS(encode([](auto& l) { l.shape = {16, 5}; }), kOutOfRange, "320",
               "256");
  EXPECT_FAILS(encode([](auto& l) {
                 l.shape = {16, 1};
                 l.stride_bytes = {uint64_t{1} << 40};
               }),
               kInvalidArgument, "2^40");
  EXPECT_FAILS(encode([](auto& l) { l.nan_outside = true; }), kInvalidArgument,
               "NaN");
  EXPECT_FAILS(
      EncodeTensorMap(*executor, *Upload(Values(65)).Slice(1, 64), layout)
          .status(),
      kInvalidArgument, "aligned");
}

TEST_F(TensorMaps, AnArgumentFollowsItsBufferWhenRebound) {
  ExecutableSpec spec;
  const ModuleId module = spec.AddModule("portable", PortableKernels());
  const BufferAllocation in = spec.AddAllocation("in", matrix.size());
  const BufferAllocation out = spec.AddAllocation("out", sizeof(TensorMap));
  const ComputedArgument descriptor = {
      .size = sizeof(TensorMap),
      .buffers = {stream_executor::Read(in)},
      .compute = [&](const ExecuteParams& params, absl::Span<std::byte> bytes) {
        return EncodeTensorMap(*executor, *params.GetDeviceAddress(in), layout,
                               bytes);
      }};
  spec.thunks.Add(FillThunk(out, 0));
  spec.thunks.Add(KernelThunk(module, "store_descriptor", kOneThread,
                              {descriptor, Write(out)}));
  const auto executable = Must(Executable::Create(std::move(spec)));

  const Ints stored = Upload(Values(sizeof(TensorMap) / sizeof(int)));
  Values previous;
  for (const Ints& bound : {matrix, Upload(Values(64)), matrix}) {
    Must(executable->Run(*stream, BufferAllocations({bound, stored})));
    const TensorMap map = Must(EncodeTensorMap(*executor, bound, layout));
    const Values seen = Read(stored);
    EXPECT_EQ(std::memcmp(seen.data(), &map, sizeof(map)), 0);
    EXPECT_NE(seen, previous);
    previous = seen;
  }
}

TEST(GraphsInNewProcess, ALoopOfCubinKernelsRunsWithNoPtxCompiler) {
  IN_NEW_PROCESS({
    setenv("CUDA_DISABLE_PTX_JIT", "1", 1);
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    Rig rig;
    const Ints x = rig.Upload({5});
    Must(LoopThenBranch()->Run(
        *rig.stream, BufferAllocations({rig.Upload({3}), x, rig.Upload({0})})));
    EXPECT_EQ(rig.Read(x), Values{140});
  });
}

}  // namespace
}  // namespace stream_executor::inline v1::cuda
