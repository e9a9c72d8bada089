// The Vulkan backend beside hand-written Vulkan, with memory passed by address
// and by binding.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stream_executor/benchmarks/measure/measure.h"
#include "stream_executor/benchmarks/vulkan/by_hand.h"
#include "stream_executor/benchmarks/vulkan/shaders.h"
#include "stream_executor/platform/plugin_registry.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1::measure {
namespace {

constexpr LaunchDimensions kDims = {.threads = ThreadDim(256),
                                    .blocks = BlockDim(kFloats / 256)};
constexpr int kReplayed = 256;

// The first run has the GPU change over from the other contender's VkDevice.
template <typename Run>
auto Sampler(Run run) {
  return [run] {
    run();
    return SecondsEach(5, run);
  };
}

class Contest {
 public:
  Contest(StreamExecutor& executor, bool by_address)
      : executor_(executor),
        way_(by_address ? ", by address" : ", by binding"),
        spirv_(by_address ? SaxpyByAddress() : SaxpyByBinding()),
        by_hand_(executor.GetDeviceDescription().name, spirv_, by_address),
        saxpy_(Must(executor.GetKernel(
            MultiKernelLoaderSpec(4).AddVulkanSpirvInMemory(spirv_, "main")))),
        stream_(Must(executor.CreateStream())),
        memory_(&executor,
                Must(executor.AllocateArray<float>((1 + kChains) * kFloats))) {
    Must(stream_->MemZero(*memory_));
  }

  void MeasureReplays() {
    const auto chain = Chains(1);
    const auto chains = Chains(kChains);
    const auto replay = [&](CommandBuffer& commands) {
      return Sampler([&] {
        Must(commands.Submit(*stream_));
        Must(stream_->BlockHostUntilDone());
      });
    };
    const auto by_hand = [&](int count) {
      return [this, count] {
        by_hand_.Record(kReplayed, count, 0);
        return Sampler([this] { by_hand_.SubmitAndWait(); })();
      };
    };
    const auto [our_chain, their_chain, our_chains, their_chains] =
        Interleave({.rounds = 41}, replay(*chain), by_hand(1), replay(*chains),
                   by_hand(kChains));
    Show("Replay of 256 dependent dispatches", our_chain, "by hand",
         their_chain, 1.05);
    Show("The same in 8 chains", our_chains, "by hand in order", their_chain,
         0.3);
    Show("The same in 8 chains", our_chains, "by hand in 8 chains",
         their_chains);
  }

  void MeasureLaunches() {
    for (const int count : {1000, 1}) {
      const DeviceMemory<float> x = Vector(0);
      const DeviceMemory<float> y = Vector(1);
      const auto [ours, theirs] = Interleave(
          {.rounds = 41}, Sampler([&] {
            for (int i = 0; i < count; ++i)
              Must(stream_->Launch(kDims, *saxpy_, x, y, 1.0f, kFloats));
            Must(stream_->BlockHostUntilDone());
          }),
          Sampler([&] {
            by_hand_.Record(count, 1,
                            VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
            by_hand_.SubmitAndWait();
          }));
      Show(count == 1 ? "One launch and a wait" : "1,000 launches and a wait",
           ours, "by hand, with its recording", theirs,
           count == 1 ? std::nullopt : std::optional(1.5));
    }
  }

 private:
  DeviceMemory<float> Vector(uint64_t index) const {
    return Must(memory_->Slice(index * kFloats, kFloats));
  }

  std::unique_ptr<CommandBuffer> Chains(int count) const {
    auto commands = Must(executor_.CreateCommandBuffer());
    for (int chain = 0; chain < count; ++chain) {
      std::vector<CommandBuffer::Node> last;
      for (int i = 0; i < kReplayed / count; ++i) {
        last = {Must(commands->AddLaunch(
            kDims, *saxpy_,
            PackKernelArgs(Vector(0), Vector(1 + chain), 1.0f, kFloats),
            last))};
      }
    }
    Must(commands->Finalize());
    return commands;
  }

  // The targets are for GPUs.
  void Show(const std::string& work, double ours, const std::string& how,
            double theirs, std::optional<double> at_most = {}) const {
    if (executor_.GetDeviceDescription().kind != DeviceKind::kGpu)
      at_most.reset();
    Report({.work = work + way_,
            .ours = ours,
            .beside = "Vulkan " + how,
            .baseline = theirs,
            .at_most = at_most});
  }

  StreamExecutor& executor_;
  const std::string way_;
  const std::string_view spirv_;
  ByHand by_hand_;
  const std::unique_ptr<Kernel> saxpy_;
  const std::unique_ptr<Stream> stream_;
  const ScopedDeviceMemory<float> memory_;
};

int Main(int argc, char** argv) {
  const absl::StatusOr<StreamExecutor*> executor = SelectExecutor("vulkan");
  if (!executor.ok()) {
    Skip("Vulkan", executor.status().message());
    return 0;
  }
  Contest by_address(**executor, /*by_address=*/true);
  Contest by_binding(**executor, /*by_address=*/false);
  const auto both = [&](void (Contest::*measure)()) {
    return [&, measure] {
      (by_address.*measure)();
      (by_binding.*measure)();
    };
  };
  return RunSections(argc, argv,
                     {{"replays", both(&Contest::MeasureReplays)},
                      {"launches", both(&Contest::MeasureLaunches)}});
}

}  // namespace
}  // namespace stream_executor::inline v1::measure

int main(int argc, char** argv) {
  return stream_executor::measure::Main(argc, argv);
}
