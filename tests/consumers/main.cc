// Runs an embedded kernel, and says what was linked in.

#include <cstdio>

#include "saxpy_kernels.h"
#include "stream_executor/platform/stream_executor.h"

namespace se = stream_executor;

int main() {
  se::StreamExecutor* executor = se::SelectExecutor("host").value();
  const se::ScopedModuleHandle module(
      executor, executor->LoadModule(app::SaxpyKernels()).value());
  const auto kernel = executor->GetKernel(module.get(), "saxpy").value();
  const auto stream = executor->CreateStream().value();
  const se::DeviceMemory<float> x = executor->AllocateArray<float>(1).value();
  float value = 3;
  absl::Status status = stream->MemcpyH2D(absl::MakeConstSpan(&value, 1), x);
  status.Update(stream->Launch(se::ThreadDim(1), se::BlockDim(1), *kernel, 2.0f,
                               x, x, 1));
  status.Update(stream->MemcpyD2H(x, absl::MakeSpan(&value, 1)));
  status.Update(stream->BlockHostUntilDone());

  std::printf("%s y=%g images:", status.ToString().c_str(), value);
  for (const se::ImageSpec& image : app::SaxpyKernels().images()) {
    std::printf(" %s", image.format.c_str());
  }
  std::printf(" cuda=%d\n",
              se::PluginRegistry::Global().PlatformWithName("cuda").ok());
}
