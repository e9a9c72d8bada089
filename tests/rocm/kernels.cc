#include "stream_executor/platform/portable_kernel.h"

SE_KERNEL(add, SE_GLOBAL int* out, int value) {
  SE_THREADS { out[SE_INDEX_X] += value; }
}

typedef struct {  // NOLINT(modernize-use-using)
  int values[7500];
} Large;

SE_KERNEL(last_of, SE_GLOBAL int* out, Large large) {
  SE_THREADS { out[0] = large.values[7499]; }
}

// Reverses 256 numbers at the end of 48 KiB of dynamic shared memory.
SE_KERNEL_WITH_DYNAMIC_SHARED(both_shared, SE_GLOBAL int* out) {
  SE_SHARED int fixed[256];
  SE_DYNAMIC_SHARED(int, dynamic);
  SE_THREADS { dynamic[12287 - SE_THREAD_X] = SE_THREAD_X; }
  SE_THREADS { fixed[SE_THREAD_X] = dynamic[12032 + SE_THREAD_X]; }
  SE_THREADS { out[SE_THREAD_X] = fixed[SE_THREAD_X]; }
}
