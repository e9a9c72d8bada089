// The memory that an executor holds while its host runs far ahead, on the
// device that STREAMEXEC_PLATFORM names.

#include <cmath>
#include <random>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "stream_executor/benchmarks/measure/measure.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1::measure {
namespace {

constexpr uint64_t kMiB = 1 << 20;
constexpr int kSteps = 150;

// Each thread keeps its last allocation until it has the next, and never waits.
void RunLoop(StreamExecutor& executor, std::string_view sizes, uint64_t largest,
             bool on_stream, int seed) {
  const auto stream = Must(executor.CreateStream());
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> exponent(-8, 0);
  DeviceMemoryBase old;
  for (int step = 1; step <= kSteps + 1; ++step) {
    uint64_t size = largest;
    if (sizes == "growing") size = largest / kSteps * step;
    if (sizes == "random")
      size = static_cast<uint64_t>(static_cast<double>(largest) *
                                   std::exp2(exponent(random)));
    if (step > kSteps) size = 0;
    const DeviceMemoryBase memory =
        Must(on_stream ? stream->Allocate(size) : executor.Allocate(size));
    Must(stream->DoHostCallback(
        [] { absl::SleepFor(absl::Microseconds(500)); }));
    Must(stream->MemZero(Must(memory.ByteSlice(0, std::min(size, kMiB)))));
    Must(on_stream ? stream->Deallocate(old) : executor.Deallocate(old));
    old = memory;
  }
}

// With `limited`, the limit is twice what can be live, and a refusal is an
// error.
void MeasureLoops(bool limited) {
  const StreamExecutor& chosen = *Must(SelectExecutor());
  const uint64_t most_live =
      std::min(2048 * kMiB, chosen.GetDeviceDescription().memory_bytes / 8);
  for (const std::string_view sizes : {"fixed", "growing", "random"}) {
    for (const int threads : {1, 8}) {
      for (const bool on_stream : {false, true}) {
        const auto executor = Must(chosen.GetPlatform()->CreateExecutor(
            chosen.device_ordinal(),
            {.memory_limit = limited ? 2 * most_live : UINT64_MAX}));
        const uint64_t largest = most_live / 2 / threads / kMiB * kMiB;
        {
          std::vector<std::jthread> all;
          all.reserve(threads);
          for (int i = 0; i < threads; ++i)
            all.emplace_back(RunLoop, std::ref(*executor), sizes, largest,
                             on_stream, i);
        }
        const AllocatorStatistics held = executor->GetAllocatorStatistics();
        Report({.work = absl::StrCat(
                    "Memory held on ", chosen.name(),
                    limited ? " under a limit: " : ": ", sizes, " sizes, ",
                    threads == 1 ? "1 thread, " : "8 threads, ",
                    on_stream ? "in" : "outside", " stream order"),
                .ours = static_cast<double>(held.peak_reserved_bytes),
                .beside = "twice the peak of live bytes, and 256 MiB",
                .baseline =
                    static_cast<double>(2 * held.peak_live_bytes + 256 * kMiB),
                .unit = "bytes",
                .at_most = 1});
      }
    }
  }
}

}  // namespace
}  // namespace stream_executor::inline v1::measure

int main(int argc, char** argv) {
  namespace measure = stream_executor::measure;
  return measure::RunSections(
      argc, argv,
      {{"unlimited", [] { measure::MeasureLoops(false); }},
       {"limited", [] { measure::MeasureLoops(true); }}});
}
