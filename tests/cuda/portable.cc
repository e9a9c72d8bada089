// The kernels that run on the stand-in driver as well as on a GPU.

#include "stream_executor/platform/portable_kernel.h"

// These don't commute, so a result shows the order in which they ran.
SE_KERNEL(affine, SE_GLOBAL int* x, int a, int b) {
  SE_THREADS {
    x[SE_INDEX_X] = (int)((se_u32)x[SE_INDEX_X] * (se_u32)a + (se_u32)b);
  }
}

// Reads what other blocks of the kernel before it wrote.
SE_KERNEL(mirror, SE_GLOBAL const int* __restrict__ in,
          SE_GLOBAL int* __restrict__ out, int n) {
  SE_THREADS {
    out[SE_INDEX_X] =
        (int)((se_u32)in[n - 1 - SE_INDEX_X] * 2u + (se_u32)in[SE_INDEX_X]);
  }
}

// One block of 64 threads reverses `n` items and adds i % 64 to item i.
SE_KERNEL_WITH_DYNAMIC_SHARED(reverse_and_add, SE_GLOBAL int* x, int n) {
  SE_SHARED int addend[64];
  SE_DYNAMIC_SHARED(int, copy);
  SE_THREADS {
    addend[63 - SE_THREAD_X] = 63 - SE_THREAD_X;
    for (int i = SE_THREAD_X; i < n; i += 64) copy[i] = x[i];
  }
  SE_THREADS {
    for (int i = SE_THREAD_X; i < n; i += 64)
      x[i] = copy[n - 1 - i] + addend[SE_THREAD_X];
  }
}

struct Descriptor {
  se_u64 words[16];
};

SE_KERNEL(store_descriptor, Descriptor descriptor, SE_GLOBAL Descriptor* out) {
  SE_THREADS { *out = descriptor; }
}

SE_KERNEL(trap_if, int condition) {
  SE_THREADS {
    if (condition != 0) SE_TRAP();
  }
}
