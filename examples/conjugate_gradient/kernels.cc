// The pieces of a conjugate-gradient iteration. Sums are taken in a fixed
// order, so a device gives the same bits on every run.

#include "stream_executor/platform/portable_kernel.h"

// out = A v on a grid `width` wide, where A is `diagonal` less the neighbours.
// Block row y has row y of `out`. `v` has one more row above, and one below.
SE_KERNEL(apply, SE_GLOBAL const float* v, SE_GLOBAL float* out, int width,
          float diagonal) {
  int row = SE_BLOCK_Y;
  SE_THREADS_BETWEEN(0, width) {
    int column = SE_INDEX_X;
    int i = (row + 1) * width + column;
    float sum = diagonal * v[i];
    if (column > 0) sum -= v[i - 1];
    if (column + 1 < width) sum -= v[i + 1];
    out[i - width] = sum - v[i - width] - v[i + width];
  }
}

// Each block of 256 threads adds up its share of a[i] * b[i], or of a[i] if `b`
// is null.
SE_KERNEL(sum_products, SE_GLOBAL const float* a, SE_GLOBAL const float* b,
          SE_GLOBAL float* sums, int n) {
  SE_SHARED float part[256];
  SE_THREADS {
    float sum = 0.0f;
    for (int i = SE_INDEX_X; i < n; i += 256 * SE_GRID_SIZE_X)
      sum += b ? a[i] * b[i] : a[i];
    part[SE_THREAD_X] = sum;
  }
  for (int k = 128; k > 0; k /= 2) {
    SE_THREADS {
      if (SE_THREAD_X < k) part[SE_THREAD_X] += part[SE_THREAD_X + k];
    }
  }
  SE_THREADS {
    if (SE_THREAD_X == 0) sums[SE_BLOCK_X] = part[0];
  }
}

// y += sign * (top / bottom) * x
SE_KERNEL(add_scaled, float sign, SE_GLOBAL const float* top,
          SE_GLOBAL const float* bottom, SE_GLOBAL const float* x,
          SE_GLOBAL float* y, int n) {
  float scale = sign * *top / *bottom;
  SE_THREADS_BETWEEN(0, n) { y[SE_INDEX_X] += scale * x[SE_INDEX_X]; }
}

// y = x + (top / bottom) * y
SE_KERNEL(scale_and_add, SE_GLOBAL const float* top,
          SE_GLOBAL const float* bottom, SE_GLOBAL const float* x,
          SE_GLOBAL float* y, int n) {
  float scale = *top / *bottom;
  SE_THREADS_BETWEEN(0, n) {
    y[SE_INDEX_X] = x[SE_INDEX_X] + scale * y[SE_INDEX_X];
  }
}

// For one thread. Decides on another iteration, and counts it. `rr` and `bb`
// are the squared lengths of the residual and of the right-hand side.
SE_KERNEL(decide, SE_GLOBAL const float* rr, SE_GLOBAL const float* bb,
          float tolerance, int max_iterations, SE_GLOBAL int* iterations,
          SE_GLOBAL int* again) {
  SE_THREADS {
    *again = *rr > tolerance * tolerance * *bb && *iterations < max_iterations;
    *iterations += *again;
  }
}
