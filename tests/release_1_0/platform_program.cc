// Calls what platform/ and the vendors' headers declare, on the host.

#include <fstream>
#include <iterator>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "expect.h"
#include "stream_executor/backends/cuda/cuda.h"
#include "stream_executor/backends/opencl/opencl.h"
#include "stream_executor/platform/dlpack.h"

namespace {

constexpr se::LaunchDimensions kFour = {.threads = se::ThreadDim(2),
                                        .blocks = se::BlockDim(2),
                                        .shared_bytes = 0,
                                        .cluster = se::ClusterDim(1),
                                        .cooperative = false};

se::Platform* Platforms() {
  static_assert(STREAMEXEC_VERSION_MAJOR >= 1 &&
                STREAMEXEC_VERSION_MINOR >= 0 && STREAMEXEC_VERSION_PATCH >= 0);
  se::PluginRegistry& registry = se::PluginRegistry::Global();
  Ok(registry.LoadPlugin("./plugin.so"));
  EXPECT(Ok(se::SelectExecutor("example"))->name() == "example:0");
  EXPECT(registry.AllPlatforms().size() >= 5);
  se::Platform* host = Ok(registry.PlatformWithName("host"));
  EXPECT(host->Name() == "host" && Ok(host->VisibleDeviceCount()) == 1);
  EXPECT(Ok(host->ExecutorForDevice(0))->GetPlatform() == host);
  EXPECT(Ok(se::ExecutorOptions::FromEnvironment()).caching_allocator);

  const se::DeviceDescription d = Ok(host->DescribeDevice(0));
  EXPECT(d.kind == se::DeviceKind::kHost && d.kind != se::DeviceKind::kGpu &&
         d.kind != se::DeviceKind::kCpu && d.kind != se::DeviceKind::kOther);
  EXPECT(!(d.name + d.vendor + d.target + d.driver_version).empty());
  EXPECT(d.core_count > 0 && d.threads_per_warp > 0 && d.memory_bytes > 0 &&
         d.max_allocation_bytes > 0 &&
         d.max_threads_per_block + d.max_threads_per_core > 0 &&
         d.max_thread_dim.x > 0 && d.max_block_dim.y > 0 &&
         d.max_threads_per_axis > 0 && d.max_shared_bytes_per_block > 0 &&
         d.max_parameter_bytes > 0);
  const se::DeviceCapabilities& can = d.capabilities;
  EXPECT(can.module_globals && can.host_addressable &&
         can.indirect_addressing && can.reports_faults);
  EXPECT(can.clusters + can.cooperative_launch + can.occupancy +
             can.memory_usage + can.native_handles + can.stream_capture +
             can.stream_priorities + can.kernel_overlap +
             can.native_command_buffers + can.native_control_flow >
         0);
  return host;
}

se::ScopedModuleHandle Modules(se::StreamExecutor& executor) {
  std::ifstream file("kernels.so", std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  se::MultiModuleLoaderSpec spec;
  spec.AddHostObjectInMemory(bytes)
      .AddHostObjectOnDisk("kernels.so")
      .AddCompilerOption("-DUNUSED");
  spec.AddCudaCubinInMemory(bytes)
      .AddCudaCubinOnDisk("a")
      .AddCudaPtxInMemory("")
      .AddCudaPtxOnDisk("a")
      .AddCudaFatbinInMemory(bytes)
      .AddCudaFatbinOnDisk("a")
      .AddHsacoInMemory(bytes)
      .AddHsacoOnDisk("a")
      .AddOpenCLTextInMemory("")
      .AddOpenCLTextOnDisk("a")
      .AddOpenCLBinaryInMemory(bytes)
      .AddOpenCLBinaryOnDisk("a")
      .AddSpirvInMemory(std::vector<uint32_t>(1))
      .AddSpirvOnDisk("a")
      .AddSourceInMemory("")
      .AddSourceOnDisk("a")
      .AddCudaSourceInMemory("")
      .AddCudaSourceOnDisk("a")
      .AddHipSourceInMemory("")
      .AddHipSourceOnDisk("a")
      .AddImageInMemory(se::image_format::kCubin,
                        se::ImageBytes(bytes.data(), 1))
      .AddImageOnDisk("mine", "a");
  EXPECT(spec.images()[1].path == "kernels.so" &&
         spec.compiler_options().size() == 1);
  se::ScopedModuleHandle module(
      &executor, Ok(executor.LoadModule(
                     spec, {.private_instance = false, .overlap = true})));
  const se::ModuleHandle again = Ok(executor.LoadModules({spec})[0]);
  EXPECT(again == module.get() && again.id() != 0);
  Ok(executor.UnloadModule(again));

  const se::ModuleInfo info = Ok(executor.GetModuleInfo(module.get()));
  EXPECT(info.image_index == 0 && info.format == se::image_format::kHost &&
         !info.chosen.empty() && info.stateful && info.kernels.size() == 4 &&
         info.globals.size() == 2);
  const se::ModuleStatistics count = executor.GetModuleStatistics();
  EXPECT(count.live_modules == 1 && count.cached_modules == 0 &&
         count.references == 1 && count.driver_loads == 1 &&
         count.shared_loads == 1);
  EXPECT(Ok(executor.GetUntypedSymbol("weights")).size() == 16);

  se::MultiKernelLoaderSpec kernel_spec(/*arity=*/1);
  kernel_spec.AddHostObjectInMemory(bytes, "count_down")
      .AddCompilerOption("-DUNUSED");
  const std::unique_ptr<se::KernelBase> kernel =
      Ok(executor.GetKernel(kernel_spec));
  EXPECT(kernel->module() == module.get() && kernel->parent() == &executor &&
         kernel->name() == kernel->demangled_name());
  const se::KernelMetadata& m = kernel->metadata();
  EXPECT(m.parameter_sizes == std::vector<uint32_t>{8} &&
         m.max_threads_per_block > 0 && m.static_shared_bytes == 0 &&
         !m.required_threads && !m.required_cluster &&
         !m.registers_per_thread && !m.spill_bytes_per_thread);
  EXPECT(kernel->MaxActiveBlocksPerCore(se::ThreadDim(1)).value_or(1) > 0 &&
         !kernel->native_handle().ok());
  Ok(executor.UnloadKernel(*kernel));
  return module;
}

void Streams(se::StreamExecutor& executor, se::ModuleHandle module) {
  const auto stream =
      Ok(executor.CreateStream({.priority = se::StreamPriority::kHighest}));
  const auto other =
      Ok(executor.CreateStream({.priority = se::StreamPriority::kLowest}));
  EXPECT(stream->parent() == &executor && stream->id() != other->id() &&
         stream->priority() != se::StreamPriority::kDefault &&
         !stream->lifetime().expired());
  const se::ScopedDeviceMemory<int> x(&executor,
                                      Ok(executor.AllocateArray<int>(4)));
  const se::DeviceMemory<int> y = Ok(stream->AllocateArray<int>(4));
  const se::HostMemory pinned = Ok(executor.AllocateHostMemory(16));
  for (int i = 0; int& value : pinned.span<int>()) value = ++i;
  const auto timer = Ok(executor.CreateTimer());
  Ok(stream->StartTimer(*timer));
  Ok(stream->MemcpyH2D(pinned.data(), *x, pinned.size()));

  using Affine = se::TypedKernel<se::DeviceMemory<const int>,
                                 se::DeviceMemory<int>, int, int>;
  const Affine affine =
      Ok(Affine::Create(executor.GetKernel(module, "affine")));
  Ok(stream->Launch(kFour, affine, *x, y, 2, 0));
  // An address as an integer, and an integer as the bits of a float.
  Ok(stream->Launch(kFour.threads, kFour.blocks, *affine, y.address(), y, 1,
                    0.0f));
  se::KernelArgsArray<4> args;
  const int one = 1;
  args.add_device_memory_argument(y, se::MemoryAccess::kRead);
  args.add_argument(y);
  args.add_bytes_argument(&one, sizeof(one));
  args.add_argument(one);
  const se::KernelArgs view = args;
  EXPECT(args.number_of_arguments() == view.size() &&
         view.type(0).is_memory() && view.memory(1) == y);
  EXPECT(view.type(2) == se::KernelArgType{4, se::KernelArgType::kValue});
  Ok(stream->Launch(kFour, *affine, view));
  Ok(stream->StopTimer(*timer));
  EXPECT(Read(*stream, y) == Ints{3, 5, 7, 9} &&
         Ok(timer->Elapsed()) >= absl::ZeroDuration());

  const auto event = Ok(executor.CreateEvent());
  Ok(stream->MemZero(*x));
  Ok(stream->RecordEvent(*event));
  Ok(other->WaitFor(*event));
  Ok(other->Memset32(Ok(x->Slice(0, 1)), 7));
  Ok(other->Fill(Ok(x->ByteSlice(4, 1)), {.value = 8, .size = 1}));
  Ok(other->MemcpyD2D(Ok(y.Slice(3, 1)), Ok(x->Slice(3, 1))));
  Ok(stream->WaitFor(*other));
  int calls = 0;
  Ok(stream->DoHostCallback([&] { ++calls; }));
  Ok(stream->DoHostCallbackWithStatus([&] {
    ++calls;
    return absl::OkStatus();
  }));
  EXPECT(Read(*stream, *x) == Ints{7, 8, 0, 9} && calls == 2);
  Ok(event->Wait(absl::Seconds(10)));
  EXPECT(Ok(event->Poll()) && event->parent() == &executor);
  EXPECT(!stream->IsCapturing() && stream->RetainInCapture(nullptr).ok() &&
         !stream->native_handle().ok());
  EXPECT(y.ElementCount() == 4 && y.base() == y.opaque() && !y.is_null() &&
         !y.Overlaps(*x));
  EXPECT(se::DeviceMemory<int>::MakeFromByteSize(y.opaque(), 8)
             .Overlaps(executor.WrapMemory(y.opaque(), 4)));

  const se::DLPackPtr<> tensor = Ok(se::ToDLPack(executor, y, {2, 2}));
  EXPECT(Ok(se::ToDLPack<DLManagedTensorVersioned>(executor, y, {kDLInt, 8, 1},
                                                   {16}))
             ->dl_tensor.device.device_type ==
         Ok(se::ToDLDevice(executor)).device_type);
  EXPECT(Ok(se::FromDLPack<int>(executor, tensor->dl_tensor)) == y);
  Ok(stream->Deallocate(y));
  Ok(executor.Deallocate(Ok(stream->Allocate(1))));
}

void CommandBuffers(se::StreamExecutor& executor, se::ModuleHandle module) {
  const auto stream = Ok(executor.CreateStream());
  const auto count_down = Ok(executor.GetKernel(module, "count_down"));
  const se::DeviceMemoryBase a = Ok(executor.Allocate(4)),
                             b = Ok(executor.Allocate(4));
  const auto child = Ok(executor.CreateCommandBuffer());
  Ok(child->AddFill(b, {0, 1}));
  Ok(child->Finalize());
  const auto commands = Ok(executor.CreateCommandBuffer());
  const se::CommandBuffer::Node fill = Ok(commands->AddFill(a, {1, 4}));
  const auto loop = Ok(commands->BeginWhile(
      a, {Ok(commands->AddJoin({fill, Ok(commands->AddChild(*child))}))}));
  const auto launch =
      Ok(commands->AddLaunch({}, *count_down, se::PackKernelArgs(a)));
  Ok(commands->End());
  Ok(commands->BeginIf(a, {loop}));
  Ok(commands->Else());
  const auto copy = Ok(commands->AddCopy(a, b));
  Ok(commands->End());
  const auto nothing = [](se::Stream&) { return absl::OkStatus(); };
  EXPECT(commands->AddCaptured(nothing).ok() ==
         executor.GetDeviceDescription().capabilities.stream_capture);
  Ok(commands->Finalize());
  Ok(commands->UpdateFill(fill, a, {3, 4}));
  Ok(commands->UpdateFlag(loop, a));
  Ok(commands->UpdateLaunch(launch, {}, *count_down, se::PackKernelArgs(a)));
  Ok(commands->UpdateCopy(copy, Ok(executor.GetSymbol<int>("calls", module)),
                          b));
  EXPECT(!commands->UpdateCaptured(copy, nothing).ok());
  Ok(commands->Submit(*stream));
  EXPECT(Read(*stream, b) == Ints{8});
  const se::CommandBuffer::Statistics count = commands->GetStatistics();
  EXPECT(count.nodes >= 7 && count.edges == 4 && count.instantiations <= 2 &&
         count.node_updates == 2);
  Ok(executor.Deallocate(a));
  Ok(executor.Deallocate(b));
}

// The host is no GPU, so these refuse.
void Vendors(se::StreamExecutor& executor) {
  const se::cuda::TensorLayout layout = {
      .type = se::cuda::TensorType::kFloat32,
      .shape = {4},
      .stride_bytes = {},
      .box = {4},
      .swizzle = se::cuda::TensorSwizzle::kNone,
      .promotion = se::cuda::TensorPromotion::kNone,
      .nan_outside = false};
  se::cuda::TensorMap map;
  EXPECT(!se::cuda::EncodeTensorMap(executor, {}, layout).ok());
  EXPECT(!se::cuda::EncodeTensorMap(executor, {}, layout,
                                    absl::MakeSpan(map.bytes))
              .ok());
  EXPECT(
      !se::opencl::ShareContext(nullptr, nullptr).ok() &&
      !se::opencl::WrapBuffer(executor, nullptr).ok() &&
      se::opencl::FindBuffer({}).value_or(se::opencl::BufferSlice()).buffer ==
          nullptr);
  EXPECT(!executor.native_handle().ok() && !executor.WrapStream(nullptr).ok());
}

}  // namespace

int main() {
  const auto executor =
      Ok(Platforms()->CreateExecutor(0, {.caching_allocator = true,
                                         .memory_limit = 1 << 30,
                                         .check = false,
                                         .trace_file = ""}));
  EXPECT(executor->device_ordinal() == 0 &&
         executor->CanEnablePeerAccess(*executor));
  Ok(executor->EnablePeerAccess(*executor));
  se::ScopedModuleHandle module = Modules(*executor);
  Streams(*executor, module.get());
  CommandBuffers(*executor, module.get());
  Vendors(*executor);
  Ok(executor->UnloadModule(module.Release()));
  Ok(executor->SynchronizeAllActivity());
  Ok(executor->TrimMemory());
  const se::AllocatorStatistics memory = executor->GetAllocatorStatistics();
  EXPECT(memory.live_allocations + memory.live_bytes + memory.reserved_bytes +
             memory.largest_free_block ==
         0);
  EXPECT(memory.peak_live_bytes > 0 && memory.peak_reserved_bytes > 0 &&
         memory.driver_allocations > 0);
  const se::MemoryUsage usage =
      executor->DeviceMemoryUsage().value_or(se::MemoryUsage());
  EXPECT(usage.free_bytes <= usage.total_bytes &&
         absl::IsFailedPrecondition(executor->CheckForLeaks()));
  // The prefix brings this much of Abseil.
  const absl::flat_hash_map<int, std::string> words = {{1, "passed"}};
  absl::PrintF("%s\n", words.at(1));
}
