#include "stream_executor/platform/portable_kernel.h"

SE_VARIABLE(int, total, 100);
SE_CONSTANT_ARRAY(int, table, 2, 0, 0);

SE_KERNEL(add_table, int index) {
  SE_THREADS { total += table[index]; }
}

SE_KERNEL(trap, int wanted) {
  SE_THREADS {
    if (wanted) SE_TRAP();
  }
}
