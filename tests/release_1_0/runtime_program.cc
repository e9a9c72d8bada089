// Calls what runtime/ and collectives/ declare, on the host.

#include <cstring>

#include "expect.h"
#include "stream_executor/collectives/collective_thunk.h"
#include "stream_executor/collectives/mpi.h"
#include "stream_executor/collectives/nccl.h"
#include "stream_executor/runtime/executable.h"

namespace {

using Slice = se::BufferAllocation::Slice;

// Adds a scalar to each of four ints, with a kernel of the executable's module.
class AddThunk : public se::Thunk {
 public:
  AddThunk(se::ModuleId module, Slice x, se::Scalar addend)
      : Thunk(kCustom, "add"), module_(module), x_(x), addend_(addend) {}

  Uses uses() const override {
    return {.buffers = {se::Write(x_)},
            .scalars = {addend_},
            .modules = {module_},
            .resources = {"mine"},
            .capturable = false};
  }
  absl::Status Initialize(const se::InitializeParams& params) override {
    EXPECT(params.executor != nullptr && params.modules.size() == 1);
    kernel_ = Ok(params.GetKernel(module_, "affine"));
    return absl::OkStatus();
  }
  void Release(se::StreamExecutor&) override { kernel_.reset(); }
  absl::Status ExecuteOnStream(const se::ExecuteParams& params) override {
    ++*static_cast<int*>(params.user_context);
    const se::DeviceMemoryBase x = Ok(params.GetDeviceAddress(x_));
    EXPECT(x == Ok(params.buffers->GetDeviceAddress(x_, params.scalars)));
    return params.stream->Launch(se::ThreadDim(4), se::BlockDim(1), *kernel_, x,
                                 x, 1,
                                 *Ok(params.GetScalar(addend_))->As<int>());
  }

 private:
  se::ModuleId module_;
  Slice x_;
  se::Scalar addend_;
  std::shared_ptr<const se::Kernel> kernel_;
};

void Executables(se::StreamExecutor& executor, bool in_order) {
  se::ExecutableSpec spec;
  const se::ModuleId module = spec.AddModule(
      "m", se::MultiModuleLoaderSpec().AddHostObjectOnDisk("kernels.so"));
  const Ints values = {1, 2, 3, 4};
  const se::BufferAllocation x = spec.AddConstant(
      "x", std::string(reinterpret_cast<const char*>(values.data()), 16));
  const se::BufferAllocation y = spec.AddAllocation("y", 24),
                             flag = spec.AddAllocation("flag", 4);
  const se::BufferAllocation calls =
      spec.AddSymbol("calls", {.module = module,
                               .symbol = "calls",
                               .contents = std::nullopt,
                               .constant = false});
  const se::Scalar n = spec.AddScalar("n", 1);

  const se::ComputedArgument ten = {
      .size = 4,
      .buffers = {},
      .scalars = {n},
      .compute = [](const se::ExecuteParams&, absl::Span<std::byte> bytes) {
        const int value = 10;
        std::memcpy(bytes.data(), &value, bytes.size());
        return absl::OkStatus();
      }};
  se::KernelThunk& affine = spec.thunks.Add(se::KernelThunk(
      module, "affine", {}, {se::Read(x), se::Write(y), ten, 0}, "first"));
  affine.SetLaunchDimensions({.threads = se::ThreadDim(2)});
  affine.SetScalarDimensions(
      {.blocks_x = n, .blocks_y = {}, .blocks_z = {}, .shared_bytes = {}});
  EXPECT(affine.kernel_name() == "affine" &&
         affine.launch_dimensions().threads.count() == 2 &&
         affine.label() == "first" && affine.kind() == se::Thunk::kKernel);
  affine.set_label("scale");
  spec.thunks.Add(std::make_unique<AddThunk>(module, Slice(y, 0, 16), n));
  spec.thunks.Add(se::FillThunk(flag, 2));
  se::ThunkSequence turn, taken, otherwise;
  turn.Add(se::KernelThunk(module, "count_down", {}, {se::Write(flag)}));
  spec.thunks.Add(se::WhileThunk(flag, std::move(turn)));
  otherwise.Add(se::CopyThunk(calls, Slice(y).At(n, 4, 8)));
  spec.thunks.Add(
      se::ConditionalThunk(flag, std::move(taken), std::move(otherwise)));
  spec.thunks.Add(se::FillThunk(Slice(y, 20), se::ScalarValue::FromStruct(9)));

  const auto executable = Ok(se::Executable::Create(
      std::move(spec),
      {.overlap = true, .in_order = in_order, .recordings_per_stream = 2}));
  Ok(executable->Initialize(executor));
  const se::ScopedDeviceMemory<int> out(&executor,
                                        Ok(executor.Allocate(y.size())));
  const se::BufferAllocations buffers = Ok(executable->AllocateBuffers(
      executor, se::BufferAllocations().Bind(y, *out)));
  const auto stream = Ok(executor.CreateStream());
  se::RunScalars scalars;
  scalars.Set(n, 2);
  int runs = 0;
  Ok(executable->Run(*stream, buffers,
                     {.scalars = &scalars, .user_context = &runs}));
  Ok(executable->RunThunk(1, *stream, buffers, {.user_context = &runs}));
  EXPECT(Read(*stream, buffers.GetDeviceAddress(y.index())) ==
             Ints{13, 23, 33, 43, 7, 9} &&
         runs == 2);

  EXPECT(executable->thunks().size() == 6 &&
         executable->allocations()[1].name() == "y");
  const se::DependencyGraph graph =
      Ok(executable->GetDependencyGraph(executor));
  EXPECT(graph.nodes[1].after[0].from == 0 &&
         graph.nodes[3].bodies.size() == 1 && !graph.CriticalPath().empty() &&
         graph.ToGraphviz().starts_with("digraph"));
  const se::ExecutableStatistics count = executable->GetStatistics();
  EXPECT(count.runs == 1 && count.in_order_runs == in_order);
  EXPECT((count.command_buffers + count.nodes + count.edges +
              count.instantiations + count.node_updates ==
          0) == in_order);
}

void Scalars() {
  se::ScalarValue value = 1.5f;
  Ok(value.ConvertFrom(2));
  EXPECT(value.type() == se::ScalarValue::Type::kFloat && value.size() == 4 &&
         value.ToString() == "f32 2");
  EXPECT(Ok(se::ScalarValue(3).AsSize()) == 3 &&
         se::ScalarValue::FromBytes(value.data(), 4).As<float>() == 2);
}

// There are no other ranks, so nothing runs.
void Collectives(se::StreamExecutor& executor) {
  using se::Collective;
  EXPECT(!se::StartedByMpiLauncher() && !se::NewNcclId(executor).ok());
  EXPECT(!se::CreateNcclCommunicator(executor, se::NcclId(), 0, 1,
                                     {.timeout = absl::Seconds(1)})
              .ok() &&
         !se::WrapNcclCommunicator(executor, nullptr).ok());
  [[maybe_unused]] const auto compiles = [&](se::Stream& stream) {
    const std::shared_ptr<se::Communicator> ranks =
        Ok(se::CreateMpiCommunicator(executor));
    EXPECT(Ok(se::WrapMpiCommunicator(executor, 0))->parent() == &executor &&
           ranks->rank() < ranks->size() && ranks->status().ok());
    for (const Collective& collective :
         {Collective::AllReduce(se::ElementType::kFloat32, se::Reduction::kMax),
          Collective::AllGather(),
          Collective::ReduceScatter(se::ElementType::kInt32),
          Collective::Broadcast(0), Collective::Send(1), Collective::Receive(1),
          Collective::SendReceive(1, 1)}) {
      Ok(ranks->Run(stream, collective, {}, {}));
      se::ThunkSequence().Add(se::CollectiveThunk(ranks, collective, {}, {}));
    }
  };
}

}  // namespace

int main() {
  se::StreamExecutor& executor = *Ok(se::SelectExecutor("host"));
  for (const bool in_order : {false, true}) Executables(executor, in_order);
  Scalars();
  Collectives(executor);
  std::puts("passed");
}
