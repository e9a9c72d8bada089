#include <step.h>

#include "stream_executor/platform/portable_kernel.h"

SE_KERNEL(add_step, SE_GLOBAL int* x) {
  SE_THREADS { x[SE_INDEX_X] += STEP * TIMES; }
}
