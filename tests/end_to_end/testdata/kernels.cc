#include "stream_executor/platform/portable_kernel.h"

#ifndef ODD_FACTOR
#define ODD_FACTOR 3
#endif

SE_KERNEL(saxpy, float a, SE_GLOBAL const float* x, SE_GLOBAL float* y, int n) {
  SE_THREADS {
    if (SE_INDEX_X < n) y[SE_INDEX_X] += a * x[SE_INDEX_X];
  }
}

// These three walk a Collatz sequence. `state` has the value, the number of
// steps, whether the value is odd, and whether it is above 1.

SE_KERNEL(classify, SE_GLOBAL int* state) {
  SE_THREADS {
    state[2] = state[0] % 2;
    state[3] = state[0] > 1;
  }
}

SE_KERNEL(halve, SE_GLOBAL int* state) {
  SE_THREADS {
    state[0] /= 2;
    state[1] += 1;
  }
}

SE_KERNEL(grow, SE_GLOBAL int* state) {
  SE_THREADS {
    state[0] = ODD_FACTOR * state[0] + 1;
    state[1] += 1;
  }
}
