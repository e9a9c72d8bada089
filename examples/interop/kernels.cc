#include "stream_executor/platform/portable_kernel.h"

// Small whole numbers, so that sums of their products are exact.
SE_KERNEL(fill_pattern, SE_GLOBAL float* x, int n) {
  SE_THREADS {
    if (SE_INDEX_X < n) x[SE_INDEX_X] = (float)(SE_INDEX_X % 7 - 3);
  }
}

SE_KERNEL(relu, SE_GLOBAL float* x, int n) {
  SE_THREADS {
    if (SE_INDEX_X < n) x[SE_INDEX_X] = se_fmax(x[SE_INDEX_X], 0.0f);
  }
}

SE_KERNEL(saxpy, float a, SE_GLOBAL const float* x, SE_GLOBAL float* y, int n) {
  SE_THREADS {
    if (SE_INDEX_X < n) y[SE_INDEX_X] += a * x[SE_INDEX_X];
  }
}
