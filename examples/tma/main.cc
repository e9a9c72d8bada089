// Runs a kernel that reads its input through a TMA descriptor. The descriptor
// holds the input's address, so it is a computed argument: the Executable makes
// it again when the input is bound to other memory. Needs sm_90 or later.

#include <cstdio>
#include <numeric>
#include <vector>

#include "stream_executor/examples/or_exit.h"
#include "stream_executor/examples/tma/kernels.h"
#include "stream_executor/runtime/executable.h"
#include "stream_executor/runtime/tensor_map.h"

namespace se = stream_executor;

namespace {

// Not whole tiles: TMA reads zeros beyond the edges.
constexpr int kRows = 100;
constexpr int kColumns = 72;
constexpr size_t kCount = size_t{kRows} * kColumns;

std::unique_ptr<se::Executable> MakeTranspose() {
  se::ExecutableSpec spec;
  const se::ModuleId module = spec.AddModule("tma", examples::TmaKernels());
  const auto in = spec.AddAllocation("in", kCount * sizeof(float));
  const auto out = spec.AddAllocation("out", kCount * sizeof(float));
  const se::TensorMapArgument descriptor = {se::Read(in),
                                            {.type = se::TensorType::kFloat32,
                                             .shape = {kColumns, kRows},
                                             .box = {32, 32}}};
  spec.thunks.Add(se::FillThunk(out, -1.0F));
  spec.thunks.Add(se::KernelThunk(
      module, "transpose",
      {.threads = se::ThreadDim(32, 32),
       .blocks = se::BlockDim((kColumns + 31) / 32, (kRows + 31) / 32)},
      {descriptor, se::Write(out), kRows, kColumns}));
  return OrExit(se::Executable::Create(std::move(spec)));
}

}  // namespace

int main() {
  se::StreamExecutor* executor = OrExit(se::SelectExecutor("cuda"));
  const auto stream = OrExit(executor->CreateStream());
  const auto transpose = MakeTranspose();

  // Two matrices and a result. Each element holds its own index.
  std::vector<float> host(3 * kCount);
  std::iota(host.begin(), host.end(), 0.0F);
  const se::ScopedDeviceMemory<float> all(
      executor, OrExit(executor->AllocateArray<float>(host.size())));
  OrExit(stream->MemcpyH2D(absl::MakeConstSpan(host), *all));
  const auto out = OrExit(all->Slice(2 * kCount, kCount));

  for (const size_t matrix : {0, 1, 0}) {
    const auto in = OrExit(all->Slice(matrix * kCount, kCount));
    OrExit(transpose->Run(*stream, se::BufferAllocations({in, out})));
    std::vector<float> result(kCount);
    OrExit(stream->MemcpyD2H(out, absl::MakeSpan(result)));
    OrExit(stream->BlockHostUntilDone());
    int wrong = 0;
    for (size_t i = 0; i < kCount; ++i) {
      const size_t source = i % kRows * kColumns + i / kRows;
      wrong += result[i] == host[matrix * kCount + source] ? 0 : 1;
    }
    const se::ExecutableStatistics statistics = transpose->GetStatistics();
    std::printf("matrix %zu: %d wrong; so far %lu graphs and %lu updates\n",
                matrix, wrong, statistics.instantiations,
                statistics.node_updates);
    if (wrong != 0) return 1;
  }
}
