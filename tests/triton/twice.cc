// The host twin of the kernel in docs/triton.md, with the two scratch arguments
// that Triton adds. A block of 128 threads covers 256 elements.

#include "stream_executor/platform/portable_kernel.h"

SE_KERNEL(twice, SE_GLOBAL float* y, SE_GLOBAL const float* x, int n,
          SE_GLOBAL char* scratch, SE_GLOBAL char* profile_scratch) {
  SE_THREADS {
    const int first = 2 * SE_INDEX_X;
    for (int i = first; i < first + 2 && i < n; ++i) y[i] = 2 * x[i];
  }
}
