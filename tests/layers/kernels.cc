#include "stream_executor/platform/portable_kernel.h"

// None checks its bounds, so a launch decides what it touches.

SE_KERNEL(increment, SE_GLOBAL const int* in, SE_GLOBAL int* out) {
  SE_THREADS { out[SE_INDEX_X] = in[SE_INDEX_X] + 1; }
}

SE_KERNEL(store, SE_GLOBAL int* out, int index, int value) {
  SE_THREADS { out[index] = value; }
}

SE_KERNEL(count_down, SE_GLOBAL int* flag) {
  SE_THREADS { flag[0] -= 1; }
}
