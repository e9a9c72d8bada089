// The steps of examples/decoder. New lengths lie evenly around the fixed one,
// so both do the same work. A decoder needs each step's logits for the next, so
// each step is followed by a wait.

#include "stream_executor/examples/decoder/decoder.h"

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stream_executor/benchmarks/cuda/bare_driver.h"
#include "stream_executor/benchmarks/measure/measure.h"
#include "stream_executor/benchmarks/runtime/sections.h"
#include "stream_executor/examples/decoder/kernels.h"

namespace stream_executor::inline v1::measure {
namespace {

using examples::Cublas;
using examples::Decoder;

constexpr int kFirstPosition = 112;
constexpr int kSteps = 33;
constexpr int kFixedPosition = kFirstPosition + kSteps / 2;

int TokenAt(int position) {
  return position * 7 % examples::Shape().vocabulary;
}

// The same calls on the bare driver, with all their arguments made beforehand.
class BareDecoder {
 public:
  BareDecoder(StreamExecutor& executor, const Decoder& decoder, Cublas* cublas,
              const BufferAllocations& buffers)
      : executor_(executor),
        module_(&executor,
                Must(executor.LoadModule(examples::DecoderKernels()))),
        cublas_(cublas),
        workspace_(&executor,
                   Must(executor.Allocate(Cublas::kWorkspaceBytes))) {
    for (int position = kFirstPosition; position < kFirstPosition + kSteps;
         ++position) {
      RunScalars scalars;
      decoder.SetStep(TokenAt(position), position, scalars);
      std::deque<Call>& step = steps_.emplace_back();
      for (const examples::Call& call : decoder.calls) {
        if (const auto* kernel = std::get_if<examples::KernelCall>(&call)) {
          step.emplace_back(Prepare(*kernel, buffers, scalars));
        } else {
          step.emplace_back(
              Must(Resolve(std::get<examples::CublasCall>(call), buffers)));
        }
      }
    }
  }

  double Time() const {
    std::optional<Cublas::Session> session;
    if (cublas_ != nullptr)
      session.emplace(*cublas_, stream_.get(), *workspace_);
    auto step = steps_.begin();
    return SecondsEach(kSteps, [&] {
      for (const Call& call : *step++) {
        if (const auto* launch = std::get_if<Launch>(&call)) {
          const auto& [function, dims, args] = *launch;
          CU(cuLaunchKernel, function, dims.blocks.x, 1, 1, dims.threads.x, 1,
             1, dims.shared_bytes, stream_.get(),
             const_cast<void**>(KernelArgs(args).values()), nullptr);
        } else {
          Must(session->Multiply(std::get<Product>(call)));
        }
      }
      stream_.Wait();
    });
  }

 private:
  struct Launch {
    CUfunction function;
    LaunchDimensions dims;
    KernelArgsArray<6> args = {};
  };
  using Product = examples::MatrixProduct<DeviceMemoryBase>;
  using Call = std::variant<Launch, Product>;

  Launch Prepare(const examples::KernelCall& call,
                 const BufferAllocations& buffers, const RunScalars& scalars) {
    std::unique_ptr<Kernel>& kernel = kernels_[call.name];
    if (kernel == nullptr)
      kernel = Must(executor_.GetKernel(module_.get(), call.name));
    Launch launch = {static_cast<CUfunction>(Must(kernel->native_handle())),
                     call.dims};
    if (call.shared_bytes)
      launch.dims.shared_bytes =
          Must(scalars.Find(*call.shared_bytes)->AsSize());
    for (const auto& argument : call.arguments) {
      if (const auto* use = std::get_if<BufferUse>(&argument)) {
        launch.args.add_argument(
            Must(buffers.GetDeviceAddress(use->slice, &scalars)));
      } else if (const auto* scalar = std::get_if<Scalar>(&argument)) {
        launch.args.add_argument(*scalars.Find(*scalar)->As<int>());
      } else {
        launch.args.add_argument(std::get<int>(argument));
      }
    }
    return launch;
  }

  StreamExecutor& executor_;
  ScopedModuleHandle module_;
  std::map<std::string, std::unique_ptr<Kernel>> kernels_;
  Cublas* cublas_;
  ScopedDeviceMemory<std::byte> workspace_;
  std::vector<std::deque<Call>> steps_;
  BareStream stream_;
};

std::vector<float> Logits(Stream& stream, const Decoder& decoder,
                          const BufferAllocations& buffers) {
  std::vector<float> logits(decoder.logits.size() / sizeof(float));
  Must(stream.MemcpyD2H(buffers.GetDeviceAddress(decoder.logits.index()),
                        absl::MakeSpan(logits)));
  Must(stream.BlockHostUntilDone());
  return logits;
}

void MeasureSteps(StreamExecutor& executor, Cublas* cublas) {
  const examples::Model model(examples::Shape(), /*seed=*/1);
  const Decoder decoder = Must(examples::MakeDecoder(model, cublas));
  Executable& executable = *decoder.executable;
  const BufferAllocations buffers = Must(executable.AllocateBuffers(executor));
  const auto stream = Must(executor.CreateStream());
  RunScalars scalars;
  const auto step = [&](int position) {
    decoder.SetStep(TokenAt(position), position, scalars);
    Must(executable.Run(*stream, buffers, {.scalars = &scalars}));
    Must(stream->BlockHostUntilDone());
  };
  const auto time_growing = [&] {
    int position = kFirstPosition;
    return SecondsEach(kSteps, [&] { step(position++); });
  };
  const auto time_fixed = [&] {
    step(kFixedPosition);
    return SecondsEach(kSteps, [&] { step(kFixedPosition); });
  };

  for (int position = 0; position < kFirstPosition; ++position) step(position);
  const uint64_t graphs = executable.GetStatistics().instantiations;
  const std::string work = absl::StrCat(
      "A decoder step with a new length on ", executor.name(),
      cublas != nullptr ? ", with cuBLAS" : ", portable kernels only");
  const auto [growing, fixed] =
      Interleave({.rounds = 41}, time_growing, time_fixed);
  Report({.work = work,
          .ours = growing,
          .beside = "a fixed length",
          .baseline = fixed,
          .at_most = 1.15});
  Report({.work = "Graphs instantiated for those lengths",
          .ours = static_cast<double>(
              executable.GetStatistics().instantiations - graphs),
          .unit = "graphs",
          .limit = 0});

  if (executor.GetPlatform()->Name() != "cuda")
    return Skip("The same beside the bare driver", "it needs CUDA");
  CU(cuCtxSetCurrent, static_cast<CUcontext>(Must(executor.native_handle())));
  const BareDecoder bare(executor, decoder, cublas, buffers);
  time_growing();
  const std::vector<float> expected = Logits(*stream, decoder, buffers);
  step(0);  // Leaves other logits.
  bare.Time();
  if (Logits(*stream, decoder, buffers) != expected)
    Must(absl::InternalError("the bare driver's calls give other logits"));
  const auto [ours, one_by_one] =
      Interleave({.rounds = 41}, time_growing, [&] { return bare.Time(); });
  Report({.work = work,
          .ours = ours,
          .beside = "the same calls one by one on the bare driver",
          .baseline = one_by_one,
          .at_most = 1});
}

}  // namespace

void MeasureDecoder(StreamExecutor& executor) {
  MeasureSteps(executor, nullptr);
  if (const auto cublas = Cublas::Open(executor); cublas.ok()) {
    MeasureSteps(executor, cublas->get());
  } else {
    Skip("A decoder step with cuBLAS", cublas.status().message());
  }
}

}  // namespace stream_executor::inline v1::measure
