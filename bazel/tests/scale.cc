#include "stream_executor/bazel/tests/factor.h"
#include "stream_executor/platform/portable_kernel.h"

SE_KERNEL(scale, SE_GLOBAL float* x) {
  SE_THREADS { x[SE_INDEX_X] = x[SE_INDEX_X] * FACTOR + OFFSET; }
}
