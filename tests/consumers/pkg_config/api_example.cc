// A tour of the API, on saxpy.so in the working directory.

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "stream_executor/platform/stream_executor.h"

namespace se = stream_executor;

namespace {

void Check(const absl::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::exit(1);
}

template <typename T>
T Get(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

}  // namespace

int main() {
  se::Platform* host =
      Get(se::PluginRegistry::Global().PlatformWithName("host"));
  se::StreamExecutor* executor = Get(se::SelectExecutor("host"));
  if (executor != Get(host->ExecutorForDevice(0))) return 1;

  // The host passes over the other backends' images, whatever they hold.
  const std::string cubin = "cubin", ptx = "ptx", hsaco = "hsaco",
                    text = "text";
  se::MultiModuleLoaderSpec spec;
  spec.AddCudaCubinInMemory(cubin)
      .AddCudaPtxInMemory(ptx)
      .AddHsacoInMemory(hsaco)
      .AddOpenCLTextInMemory(text)
      .AddHostObjectOnDisk("saxpy.so");
  se::ModuleHandle module = Get(executor->LoadModule(spec));
  se::DeviceMemory<int> counter =
      Get(executor->GetSymbol<int>("ns::counter", module));
  std::unique_ptr<se::Kernel> kernel =
      Get(executor->GetKernel(module, "saxpy"));

  se::MultiKernelLoaderSpec kernel_spec(/*arity=*/4);
  kernel_spec.AddCudaPtxInMemory(ptx, "saxpy")
      .AddHostObjectOnDisk("saxpy.so", "saxpy");
  std::unique_ptr<se::Kernel> other = Get(executor->GetKernel(kernel_spec));

  const int n = 1000;
  const int blocks = (n + 255) / 256;
  std::vector<float> host_x(n, 3.0f), host_y(n);
  int count = 0;
  std::unique_ptr<se::Stream> stream = Get(executor->CreateStream());
  se::DeviceMemory<float> x = Get(executor->AllocateArray<float>(n));
  se::DeviceMemory<float> y = Get(executor->AllocateArray<float>(n));
  Check(stream->MemcpyH2D(absl::MakeConstSpan(host_x), x));
  Check(stream->MemZero(y));
  Check(stream->Launch(se::ThreadDim(256), se::BlockDim(blocks), *kernel, 2.0f,
                       x, y, n));
  Check(stream->Launch(se::ThreadDim(256), se::BlockDim(blocks), *other, 1.0f,
                       x, y, n));
  Check(stream->MemcpyD2H(y, absl::MakeSpan(host_y)));
  Check(stream->MemcpyD2H(counter, absl::MakeSpan(&count, 1)));
  Check(stream->BlockHostUntilDone());
  Check(executor->UnloadModule(module));
  Check(executor->Deallocate(x));
  Check(executor->Deallocate(y));

  // An error is made by the library's Abseil, and read and freed by ours.
  const absl::Status error = executor->UnloadModule(module);
  std::printf("y=%g counter=%d error=%s\n", host_y[n - 1], count,
              absl::StatusCodeToString(error.code()).c_str());
}
