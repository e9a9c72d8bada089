#include "stream_executor/platform/portable_kernel.h"

SE_KERNEL(add, SE_GLOBAL int* value, int step) {
  SE_THREADS { value[SE_INDEX_X] += step; }
}
