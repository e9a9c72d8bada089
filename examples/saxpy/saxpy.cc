// y = 2x + y on the best device, or on the one named: `saxpy cuda:1`.

#include <cstdio>
#include <numeric>
#include <vector>

#include "stream_executor/examples/or_exit.h"
#include "stream_executor/examples/saxpy/kernels.h"
#include "stream_executor/platform/stream_executor.h"

namespace se = stream_executor;

int main(int argc, char** argv) {
  constexpr int kCount = 100000;
  std::vector<float> host(kCount);
  std::iota(host.begin(), host.end(), 0.0f);

  se::StreamExecutor* device =
      OrExit(se::SelectExecutor(argc > 1 ? argv[1] : ""));
  se::ScopedModuleHandle module(device,
                                OrExit(device->LoadModule(SaxpyKernels())));
  auto saxpy = OrExit(device->GetKernel(module.get(), "saxpy"));
  se::ScopedDeviceMemory<float> x(device,
                                  OrExit(device->AllocateArray<float>(kCount)));
  se::ScopedDeviceMemory<float> y(device,
                                  OrExit(device->AllocateArray<float>(kCount)));

  auto stream = OrExit(device->CreateStream());
  OrExit(stream->MemcpyH2D(absl::MakeConstSpan(host), *x));
  OrExit(stream->MemcpyD2D(*x, *y));
  OrExit(stream->Launch(se::ThreadDim(256), se::BlockDim((kCount + 255) / 256),
                        *saxpy, 2.0f, *x, *y, kCount));
  OrExit(stream->MemcpyD2H(*y, absl::MakeSpan(host)));
  OrExit(stream->BlockHostUntilDone());

  int wrong = 0;
  for (int i = 0; i < kCount; ++i)
    wrong += host[i] != static_cast<float>(3 * i);
  std::printf("%s: %d of %d wrong\n", device->name().c_str(), wrong, kCount);
  return wrong == 0 ? 0 : 1;
}
