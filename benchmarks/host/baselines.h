// The host's baselines, written by hand and compiled at -O3: OpenMP and oneTBB.

#ifndef STREAM_EXECUTOR_BENCHMARKS_HOST_BASELINES_H_
#define STREAM_EXECUTOR_BENCHMARKS_HOST_BASELINES_H_

#include <cstddef>
#include <functional>

namespace stream_executor::inline v1::measure {

void EmptyOpenMpLoop(int threads);
void EmptyTbbLoop(int threads);

void OpenMpSaxpy(int threads, float a, const float* x, float* y, int n);
void OpenMpStencil(int threads, const float* in, float* out, int n);
// A sum for each 256 values.
void OpenMpBlockSum(int threads, const float* in, float* out, int n);

// Builds a flow graph of `chains` chains, and gives what runs it once. Each of
// its nodes adds 1 to its chain's `width` values.
std::function<void()> TbbChains(int* values, size_t width, size_t chains,
                                size_t nodes);

}  // namespace stream_executor::inline v1::measure

#endif  // STREAM_EXECUTOR_BENCHMARKS_HOST_BASELINES_H_
