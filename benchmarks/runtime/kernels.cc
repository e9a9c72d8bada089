#include "stream_executor/platform/portable_kernel.h"

SE_KERNEL(successor, SE_GLOBAL const int* in, SE_GLOBAL int* out) {
  SE_THREADS { *out = *in + 1; }
}
