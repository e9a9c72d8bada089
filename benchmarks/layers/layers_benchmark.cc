// What the checker and the trace cost a launch, on the best device.

#include <unistd.h>

#include <filesystem>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "stream_executor/benchmarks/layers/kernels.h"
#include "stream_executor/benchmarks/measure/measure.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1::measure {
namespace {

constexpr uint64_t kThreads = 256;

// Of the device that is selected.
std::unique_ptr<StreamExecutor> NewExecutor(const ExecutorOptions& options) {
  StreamExecutor* selected = Must(SelectExecutor());
  return Must(selected->GetPlatform()->CreateExecutor(
      selected->device_ordinal(), options));
}

// Launches a kernel of one block, which is given `count` elements to read.
class Launcher {
 public:
  Launcher(const ExecutorOptions& options, uint64_t count)
      : executor_(NewExecutor(options)),
        module_(executor_.get(), Must(executor_->LoadModule(Kernels()))),
        kernel_(Must(executor_->GetKernel(module_.get(), "increment"))),
        in_(executor_.get(), Must(executor_->AllocateArray<int>(count))),
        out_(executor_.get(), Must(executor_->AllocateArray<int>(kThreads))),
        stream_(Must(executor_->CreateStream())) {
    Must(stream_->MemZero(*in_));
  }

  std::string device() const { return std::string(executor_->name()); }

  // With one wait at the end.
  double SecondsEachOf(size_t launches) {
    const DeviceMemory<const int> in = *in_;
    return SecondsEach(
        launches,
        [&] {
          Must(stream_->Launch(ThreadDim(kThreads), BlockDim(1), *kernel_, in,
                               *out_));
        },
        [&] { Must(stream_->BlockHostUntilDone()); });
  }

 private:
  std::unique_ptr<StreamExecutor> executor_;
  ScopedModuleHandle module_;
  std::unique_ptr<Kernel> kernel_;
  ScopedDeviceMemory<int> in_;
  ScopedDeviceMemory<int> out_;
  std::unique_ptr<Stream> stream_;
};

void Compare(std::string_view work, const ExecutorOptions& options,
             uint64_t count, size_t launches) {
  Launcher with(options, count);
  Launcher without({}, count);
  const auto [ours, baseline] = Interleave(
      {}, [&] { return with.SecondsEachOf(launches); },
      [&] { return without.SecondsEachOf(launches); });
  Report({.work = absl::StrCat(work, ", on ", with.device()),
          .ours = ours,
          .beside = "no layer",
          .baseline = baseline});
}

void MeasureChecker() {
  Compare("Under the checker, a launch that reads 1 KiB", {.check = true},
          kThreads, 500);
  Compare("Under the checker, a launch that reads 4 MiB", {.check = true},
          1 << 20, 20);
}

void MeasureTrace() {
  const std::string path = std::filesystem::temp_directory_path() /
                           absl::StrCat("streamexec_trace_", getpid(), ".json");
  Compare("A traced launch", {.trace_file = path}, kThreads, 500);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace stream_executor::inline v1::measure

int main(int argc, char** argv) {
  namespace measure = stream_executor::measure;
  return measure::RunSections(
      argc, argv,
      {{"checker", measure::MeasureChecker}, {"trace", measure::MeasureTrace}});
}
