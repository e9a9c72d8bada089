#include "stream_executor/platform/portable_kernel.h"

typedef struct {
  short low;
  short high;
} Pair;

SE_VARIABLE(int, calls, 5);
SE_CONSTANT_ARRAY(int, weights, 4, 0, 0, 0, 0);

SE_KERNEL(affine, SE_GLOBAL const int* x, SE_GLOBAL int* y, int a, int b) {
  SE_THREADS { y[SE_INDEX_X] = x[SE_INDEX_X] * a + b; }
}

SE_KERNEL(count_down, SE_GLOBAL int* left) {
  SE_THREADS {
    *left -= 1;
    calls += 1;
  }
}

SE_KERNEL_WITH_DYNAMIC_SHARED(weighted_sum, SE_GLOBAL const int* x,
                              SE_GLOBAL int* sum) {
  SE_DYNAMIC_SHARED(int, products);
  SE_THREADS { products[SE_THREAD_X] = x[SE_THREAD_X] * weights[SE_THREAD_X]; }
  SE_THREADS {
    se_atomic_add(sum, products[SE_BLOCK_SIZE_X - 1 - SE_THREAD_X]);
  }
}

SE_KERNEL(every_type, SE_GLOBAL double* out, SE_GLOBAL int* none, se_i8 a,
          se_i16 b, se_i64 c, se_u8 d, se_u16 e, se_u32 f, se_u64 g, float h,
          double i, Pair j) {
  SE_THREADS {
    *out = (none == 0) + a + b + c + d + e + (double)f + g + h + i +
           j.low * j.high;
  }
}
