// Our kernels and cuBLAS on one stream and one buffer, with no copy or wait
// between them: we fill A and x, cuBLAS computes y = A x, and we apply a ReLU.

#include <algorithm>
#include <cstdio>
#include <vector>

#include "stream_executor/examples/cublas.h"
#include "stream_executor/examples/interop/kernels.h"
#include "stream_executor/examples/or_exit.h"

namespace se = stream_executor;

int main() {
  constexpr int kRows = 1000;
  constexpr int kColumns = 300;
  constexpr int kMatrix = kRows * kColumns;
  constexpr int kInputs = kMatrix + kColumns;

  se::StreamExecutor* executor = OrExit(se::SelectExecutor("cuda"));
  const auto stream = OrExit(executor->CreateStream());
  const auto cublas = OrExit(examples::Cublas::Open(*executor));
  const se::ScopedDeviceMemory<char> workspace(
      executor, OrExit(executor->Allocate(examples::Cublas::kWorkspaceBytes)));
  const se::ScopedModuleHandle module(
      executor, OrExit(executor->LoadModule(examples::InteropKernels())));
  const auto fill = OrExit(executor->GetKernel(module.get(), "fill_pattern"));
  const auto relu = OrExit(executor->GetKernel(module.get(), "relu"));

  const se::ScopedDeviceMemory<float> all(
      executor, OrExit(executor->AllocateArray<float>(kInputs + kRows)));
  const auto y = OrExit(all->Slice(kInputs, kRows));

  const se::ThreadDim threads(256);
  OrExit(stream->Launch(threads, se::BlockDim((kInputs + 255) / 256), *fill,
                        *all, kInputs));
  OrExit(cublas->Multiply(*stream, *workspace,
                          {.matrix = OrExit(all->Slice(0, kMatrix)),
                           .x = OrExit(all->Slice(kMatrix, kColumns)),
                           .y = y,
                           .rows = kRows,
                           .columns = kColumns,
                           .adds = false}));
  OrExit(stream->Launch(threads, se::BlockDim((kRows + 255) / 256), *relu, y,
                        kRows));

  std::vector<float> result(kRows);
  OrExit(stream->MemcpyD2H(y, absl::MakeSpan(result)));
  OrExit(stream->BlockHostUntilDone());
  int wrong = 0;
  for (int row = 0; row < kRows; ++row) {
    int sum = 0;
    for (int k = 0; k < kColumns; ++k)
      sum += ((k * kRows + row) % 7 - 3) * ((kMatrix + k) % 7 - 3);
    wrong += result[row] == static_cast<float>(std::max(sum, 0)) ? 0 : 1;
  }
  std::printf("relu(A x) on %s: %d of %d wrong\n",
              executor->GetDeviceDescription().name.c_str(), wrong, kRows);
  return wrong == 0 ? 0 : 1;
}
