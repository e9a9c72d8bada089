// Uses each kind of variable.

#include "stream_executor/platform/portable_kernel.h"

SE_VARIABLE(int, calls, 5);
SE_ARRAY(se_i16, history, 3, 1, 2, 3);
SE_CONSTANT(int, stride, 1);
SE_CONSTANT_ARRAY(float, table, 4, 0);

#ifndef SE_TARGET_OPENCL
namespace ns {
SE_VARIABLE(se_i64, counter, 42);
}
#endif

SE_KERNEL(count_call, SE_GLOBAL int* out) {
  SE_THREADS {
    calls += stride;
    *out = calls + history[2] + (int)table[3];
  }
}
