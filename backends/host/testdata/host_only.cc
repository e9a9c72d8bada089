// Kernels that do what only the host's can.

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <thread>

#include "stream_executor/platform/portable_kernel.h"

// Each block waits until `count` have arrived, and then counts itself as met.
// One that runs alone gives up.
SE_KERNEL(meet, int* arrived, int* met, int count) {
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::seconds(20);
  const std::atomic_ref<int> here(*arrived);
  for (++here; here < count; std::this_thread::yield()) {
    if (std::chrono::steady_clock::now() > deadline) return;
  }
  ++std::atomic_ref<int>(*met);
}

SE_KERNEL(divide, float a, float b, float* out) {
  SE_THREADS { *out = a / b; }
}

SE_KERNEL(throws) { throw std::runtime_error("out of cheese"); }
