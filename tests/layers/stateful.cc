#include "stream_executor/platform/portable_kernel.h"

SE_ARRAY(int, table, 4, 1, 2, 3, 4);

SE_KERNEL(first, SE_GLOBAL int* out) {
  SE_THREADS { out[0] = table[0]; }
}
