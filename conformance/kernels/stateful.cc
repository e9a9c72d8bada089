// The suite's module with globals. A device that has none needn't compile it.

#include "stream_executor/platform/portable_kernel.h"

SE_VARIABLE(int, counter, 5);
SE_ARRAY(se_i16, history, 3, 1, 2, 3);
SE_ARRAY(int, blank, 64, 0);
SE_CONSTANT(int, stride, 1);
SE_CONSTANT_ARRAY(int, table, 4, 10, 20, 30, 40);

#ifndef SE_TARGET_OPENCL
namespace ns {
SE_VARIABLE(int, depth, 42);
}  // namespace ns
#endif

// For one thread.
SE_KERNEL(bump, SE_GLOBAL int* out) {
  SE_THREADS {
    counter += stride;
    *out = counter;
  }
}

// For four threads.
SE_KERNEL(read_table, SE_GLOBAL int* out) {
  SE_THREADS { out[SE_THREAD_X] = table[SE_THREAD_X]; }
}

// For one thread. It keeps the other globals from being optimised away.
SE_KERNEL(shift_history, int value) {
  SE_THREADS {
    blank[history[0] & 63] += 1;
    history[0] = history[1];
    history[1] = history[2];
    history[2] = (se_i16)value;
#ifndef SE_TARGET_OPENCL
    ns::depth += 1;
#endif
  }
}
