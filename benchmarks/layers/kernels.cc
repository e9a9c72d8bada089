#include "stream_executor/platform/portable_kernel.h"

SE_KERNEL(increment, SE_GLOBAL const int* in, SE_GLOBAL int* out) {
  SE_THREADS { out[SE_INDEX_X] = in[SE_INDEX_X] + 1; }
}
