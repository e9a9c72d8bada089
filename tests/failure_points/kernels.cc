#include "stream_executor/platform/portable_kernel.h"

#ifndef SE_TARGET_OPENCL
SE_VARIABLE(int, seed, 3);

// It keeps the global from being optimised away.
SE_KERNEL(advance) {
  SE_THREADS { seed += 1; }
}
#endif

SE_KERNEL(affine, SE_GLOBAL int* x, int a, int b) {
  SE_THREADS { x[SE_INDEX_X] = x[SE_INDEX_X] * a + b; }
}
