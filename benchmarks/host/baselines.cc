#include "stream_executor/benchmarks/host/baselines.h"

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <deque>
#include <memory>

namespace stream_executor::inline v1::measure {

void EmptyOpenMpLoop(int threads) {
#pragma omp parallel for num_threads(threads)
  for (int i = 0; i < threads; ++i) asm volatile("");
}

void EmptyTbbLoop(int threads) {
  tbb::parallel_for(0, threads, [](int) { asm volatile(""); });
}

void OpenMpSaxpy(int threads, float a, const float* x, float* y, int n) {
#pragma omp parallel for simd num_threads(threads)
  for (int i = 0; i < n; ++i) y[i] = a * x[i] + y[i];
}

void OpenMpStencil(int threads, const float* in, float* out, int n) {
#pragma omp parallel for num_threads(threads)
  for (ptrdiff_t y = 1; y < n - 1; ++y) {
    const float* row = in + y * n;
#pragma omp simd
    for (int x = 1; x < n - 1; ++x)
      out[y * n + x] =
          0.25f * (row[x - 1] + row[x + 1] + row[x - n] + row[x + n]);
  }
}

void OpenMpBlockSum(int threads, const float* in, float* out, int n) {
#pragma omp parallel for num_threads(threads)
  for (int first = 0; first < n; first += 256) {
    const int end = std::min(first + 256, n);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = first; i < end; ++i) sum += in[i];
    out[first / 256] = sum;
  }
}

std::function<void()> TbbChains(int* values, size_t width, size_t chains,
                                size_t nodes) {
  namespace flow = tbb::flow;
  struct Graph {
    flow::graph graph;
    std::deque<flow::continue_node<flow::continue_msg>> nodes;
  };
  const auto built = std::make_shared<Graph>();
  for (size_t i = 0; i < nodes; ++i) {
    built->nodes.emplace_back(built->graph,
                              [own = values + i % chains * width, width](auto) {
                                for (size_t j = 0; j < width; ++j) own[j] += 1;
                              });
    if (i >= chains) flow::make_edge(built->nodes[i - chains], built->nodes[i]);
  }
  return [built, chains] {
    for (size_t i = 0; i < chains; ++i) built->nodes[i].try_put({});
    built->graph.wait_for_all();
  };
}

}  // namespace stream_executor::inline v1::measure
