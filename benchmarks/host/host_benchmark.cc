// The host backend beside OpenMP, oneTBB and, if OpenCL has a CPU device, PoCL.

#include <algorithm>
#include <ctime>
#include <optional>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stream_executor/benchmarks/host/baselines.h"
#include "stream_executor/benchmarks/host/loops.h"
#include "stream_executor/benchmarks/measure/measure.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1::measure {
namespace {

// All of these pools spin for a while after their work.
constexpr Schedule kSchedule = {.rounds = 21,
                                .pause = std::chrono::milliseconds(25)};
constexpr int kSide = 2048;
constexpr int kValues = kSide * kSide;

// Our kernels and two arrays, on one device.
struct Device {
  explicit Device(StreamExecutor& executor)
      : executor(executor),
        module(&executor, Must(executor.LoadModule(Kernels()))),
        stream(Must(executor.CreateStream())),
        x(&executor, Must(executor.AllocateArray<float>(kValues))),
        y(&executor, Must(executor.AllocateArray<float>(kValues + 1024))) {
    std::vector<float> values(kValues);
    for (int i = 0; i < kValues; ++i) values[i] = static_cast<float>(i % 17);
    Must(stream->MemcpyH2D(absl::MakeConstSpan(values), *x));
    Must(stream->MemZero(*y));
    Must(stream->BlockHostUntilDone());
  }

  // What launches a kernel and waits for it.
  template <typename... Args>
  std::function<void()> Runner(const char* name, LaunchDimensions dims,
                               Args... args) const {
    const std::shared_ptr<Kernel> kernel =
        Must(executor.GetKernel(module.get(), name));
    return [=, this] {
      Must(stream->Launch(dims, *kernel, args...));
      Must(stream->BlockHostUntilDone());
    };
  }

  StreamExecutor& executor;
  ScopedModuleHandle module;
  std::unique_ptr<Stream> stream;
  ScopedDeviceMemory<float> x;
  ScopedDeviceMemory<float> y;
};

const Device& Host() {
  static const auto* host = new Device(*Must(SelectExecutor("host")));
  return *host;
}

const Device* Pocl() {
  static const Device* pocl = []() -> const Device* {
    Platform& opencl =
        *Must(PluginRegistry::Global().PlatformWithName("opencl"));
    for (int i = 0; i < opencl.VisibleDeviceCount().value_or(0); ++i) {
      if (Must(opencl.DescribeDevice(i)).kind == DeviceKind::kCpu)
        return new Device(*Must(opencl.ExecutorForDevice(i)));
    }
    Skip("The host beside PoCL", "OpenCL has no CPU device here");
    return nullptr;
  }();
  return pocl;
}

int Cores() { return Host().executor.GetDeviceDescription().core_count; }

// A sample, after some runs that wake the contender's threads.
auto Sampler(size_t count, std::function<void()> run) {
  return [count, run = std::move(run)] {
    if (run == nullptr) return 0.0;
    SecondsEach(count / 4, run);
    return SecondsEach(count, run);
  };
}

using Launcher = absl::FunctionRef<std::function<void()>(const Device&)>;

auto OnPocl(size_t count, Launcher launcher) {
  return Sampler(count, Pocl() == nullptr ? nullptr : launcher(*Pocl()));
}

void MeasureLaunch() {
  const auto launcher = [](const Device& device) {
    return device.Runner(
        "touch", {.threads = ThreadDim(32), .blocks = BlockDim(Cores())},
        *device.y);
  };
  const auto [ours, openmp, tbb, pocl] = Interleave(
      kSchedule, Sampler(2000, launcher(Host())),
      Sampler(2000, [] { EmptyOpenMpLoop(Cores()); }),
      Sampler(2000, [] { EmptyTbbLoop(Cores()); }), OnPocl(200, launcher));
  const char* work = "A small launch and its wait";
  Report({work, ours, "an empty OpenMP loop", openmp, "s", 1.0});
  Report({work, ours, "an empty oneTBB loop", tbb, "s", 1.0});
  if (Pocl() != nullptr) Report({work, ours, "PoCL", pocl, "s", {}, 5});
}

void Compare(const std::string& work, size_t count, Launcher launcher,
             const std::function<void()>& by_hand,
             std::optional<double> target) {
  // Both write the same array, and must leave the same values in it.
  const absl::Span<float> y(Host().y->base(), kValues);
  std::ranges::fill(y, 1.0f);
  launcher(Host())();
  const std::vector<float> from_ours(y.begin(), y.end());
  std::ranges::fill(y, 1.0f);
  by_hand();
  if (y != absl::MakeConstSpan(from_ours))
    Must(absl::InternalError(work + ": the results differ"));

  const auto [ours, openmp, pocl] =
      Interleave(kSchedule, Sampler(count, launcher(Host())),
                 Sampler(count, by_hand), OnPocl(count / 2, launcher));
  Report({work, ours, "OpenMP by hand", openmp, "s", {}, target});
  if (Pocl() != nullptr) Report({work, ours, "PoCL", pocl, "s", {}, 1});
}

void MeasureKernels() {
  const float* x = Host().x->base();
  float* y = Host().y->base();
  const auto over = [](int n, int rows = 1) {
    return LaunchDimensions{.threads = ThreadDim(256),
                            .blocks = BlockDim((n + 255) / 256, rows)};
  };
  for (const int side : {512, kSide}) {
    const int n = side * side - 3;
    const size_t count = side == kSide ? 16 : 256;
    const std::string size = absl::StrCat(", ", side * side * 4 >> 20, " MiB");
    Compare(
        "Guarded saxpy" + size, count,
        [&](const Device& device) {
          return device.Runner("saxpy", over(n), 2.0f, *device.x, *device.y, n);
        },
        [&] { OpenMpSaxpy(Cores(), 2.0f, x, y, n); }, 0.95);
    Compare(
        "Five-point stencil" + size, count,
        [&](const Device& device) {
          return device.Runner("stencil", over(side, side - 2), *device.x,
                               *device.y, side);
        },
        [&] { OpenMpStencil(Cores(), x, y, side); }, 0.95);
    Compare(
        "Block reduction" + size, count,
        [&](const Device& device) {
          return device.Runner("block_sum", over(n), *device.x, *device.y, n);
        },
        [&] { OpenMpBlockSum(Cores(), x, y, n); }, std::nullopt);
  }
}

void MeasureGraphs() {
  constexpr size_t kNodes = 1000;
  constexpr size_t kWidth = 256;
  const Device& host = Host();
  const auto touch = Must(host.executor.GetKernel(host.module.get(), "touch"));
  for (const size_t chains : {1, 8}) {
    const auto commands = Must(host.executor.CreateCommandBuffer());
    std::vector<CommandBuffer::Node> nodes;
    for (size_t i = 0; i < kNodes; ++i) {
      nodes.push_back(Must(commands->AddLaunch(
          {.threads = ThreadDim(kWidth)}, *touch,
          PackKernelArgs(Must(host.y->Slice(i % chains * kWidth, kWidth))),
          i < chains ? CommandBuffer::After()
                     : CommandBuffer::After(&nodes[i - chains], 1))));
    }
    Must(commands->Finalize());
    const auto [ours, tbb] =
        Interleave(kSchedule,
                   Sampler(100,
                           [&] {
                             Must(commands->Submit(*host.stream));
                             Must(host.stream->BlockHostUntilDone());
                           }),
                   Sampler(100, TbbChains(static_cast<int*>(host.y->opaque()),
                                          kWidth, chains, kNodes)));
    Report({.work = absl::StrCat("Replay of 1,000 small kernels as ",
                                 chains == 1 ? "a chain" : "8 chains"),
            .ours = ours,
            .beside = "oneTBB's flow graph",
            .baseline = tbb,
            .times_faster = 1});
  }
}

void MeasureIdle() {
  const Device& host = Host();
  host.Runner("touch", {.threads = ThreadDim(256), .blocks = BlockDim(4096)},
              *host.y)();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::seconds(1));
  Report({.work = "CPU time of an idle second, with the sleep's own",
          .ours = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC,
          .limit = 1e-3});
}

}  // namespace
}  // namespace stream_executor::inline v1::measure

int main(int argc, char** argv) {
  namespace measure = stream_executor::measure;
  return measure::RunSections(argc, argv,
                              {{"idle", measure::MeasureIdle},
                               {"launch", measure::MeasureLaunch},
                               {"kernels", measure::MeasureKernels},
                               {"graphs", measure::MeasureGraphs}});
}
