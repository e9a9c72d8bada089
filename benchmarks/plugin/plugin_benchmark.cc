// What the C ABI adds to a launch. Both sides do nothing with the launch: one
// in a plugin's entry, and one in a C++ backend's method.

#include <memory>

#include "stream_executor/backends/plugin/boundary.h"
#include "stream_executor/backends/plugin/plugin_platform.h"
#include "stream_executor/benchmarks/measure/measure.h"
#include "stream_executor/conformance/kernels/stateless.h"
#include "stream_executor/layers/wrappers/forwarding.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor {
namespace {

using measure::Must;

struct DirectStream : internal::ForwardingStream {
  using ForwardingStream::ForwardingStream;
  absl::Status Launch(internal::KernelInterface& /*kernel*/,
                      const LaunchDimensions& /*dims*/,
                      KernelArgs /*args*/) override {
    return absl::OkStatus();
  }
};

class Launcher {
 public:
  explicit Launcher(Platform& platform)
      : executor_(Must(platform.CreateExecutor(0))),
        module_(executor_.get(),
                Must(executor_->LoadModule(conformance::StatelessKernels()))),
        saxpy_(Must(executor_->GetKernel(module_.get(), "saxpy"))),
        x_(executor_.get(), Must(executor_->Allocate(1024))),
        stream_(Must(executor_->CreateStream())) {}

  double SecondsForEachLaunch() {
    return measure::SecondsEach(20000, [&] {
      Must(stream_->Launch(ThreadDim(256), BlockDim(1), *saxpy_, 2.0f, *x_, *x_,
                           256));
    });
  }

 private:
  const std::unique_ptr<StreamExecutor> executor_;
  const ScopedModuleHandle module_;
  const std::unique_ptr<Kernel> saxpy_;
  const ScopedDeviceMemory<float> x_;
  const std::unique_ptr<Stream> stream_;
};

void MeasureLaunch() {
  SePlugin table = *se_plugin_init(&plugin::Library());
  table.launch = [](SeStream*, const SeLaunch*) -> SeError* { return nullptr; };
  Platform plugin(Must(plugin::AdaptPlugin(&table)));
  Platform direct(internal::MakeLayer<internal::ExecutorWith<DirectStream>>(
      plugin.implementation(), "direct"));
  Launcher through_plugin(plugin);
  Launcher through_method(direct);
  const auto [abi, method] = measure::Interleave(
      {.rounds = 201}, [&] { return through_plugin.SecondsForEachLaunch(); },
      [&] { return through_method.SecondsForEachLaunch(); });
  measure::Report(
      {.work = "One launch of 4 arguments into a plugin that ignores it",
       .ours = abi,
       .beside = "a C++ backend that does",
       .baseline = method});
  measure::Report({.work = "What the plugin ABI adds to a launch",
                   .ours = abi - method,
                   .limit = 20e-9});
}

}  // namespace
}  // namespace stream_executor

int main(int argc, char** argv) {
  return stream_executor::measure::RunSections(
      argc, argv, {{"launch", stream_executor::MeasureLaunch}});
}
