#include "stream_executor/platform/portable_kernel.h"

SE_KERNEL(touch, SE_GLOBAL int* values) {
  SE_THREADS { values[SE_INDEX_X] += 1; }
}

SE_KERNEL(saxpy, float a, SE_GLOBAL const float* x, SE_GLOBAL float* y, int n) {
  SE_THREADS {
    int i = SE_INDEX_X;
    if (i < n) y[i] = a * x[i] + y[i];
  }
}

// One row of blocks for each inner row of an n by n grid.
SE_KERNEL(stencil, SE_GLOBAL const float* in, SE_GLOBAL float* out, int n) {
  SE_GLOBAL const float* row = in + (se_i64)(SE_BLOCK_Y + 1) * n;
  SE_GLOBAL float* to = out + (se_i64)(SE_BLOCK_Y + 1) * n;
  SE_THREADS_BETWEEN(1, n - 1) {
    int x = SE_INDEX_X;
    to[x] = 0.25f * (row[x - 1] + row[x + 1] + (row - n)[x] + (row + n)[x]);
  }
}

SE_KERNEL(block_sum, SE_GLOBAL const float* in, SE_GLOBAL float* out, int n) {
  SE_SHARED float part[256];
  SE_THREADS {
    int i = SE_INDEX_X;
    part[SE_THREAD_X] = i < n ? in[i] : 0.0f;
  }
  for (int k = 128; k > 0; k /= 2) {
    SE_THREADS {
      if (SE_THREAD_X < k) part[SE_THREAD_X] += part[SE_THREAD_X + k];
    }
  }
  SE_THREADS {
    if (SE_THREAD_X == 0) out[SE_BLOCK_X] = part[0];
  }
}
