// Uses all of portable_kernel.h that needs no variable, so it is also valid
// OpenCL C 1.2.

#include "stream_executor/platform/portable_kernel.h"

typedef struct {
  se_i8 small;
  double wide;
  se_u16 list[3];
} Record;

SE_FUNCTION int Linear(int x, int y, int z, int size_x, int size_y) {
  return x + size_x * (y + size_y * z);
}

SE_FUNCTION void Fold(SE_LOCAL float* part, int to, int from) {
  part[to] += part[from];
}

SE_KERNEL(nothing) {}

SE_KERNEL(saxpy, float a, SE_GLOBAL const float* x, SE_GLOBAL float* y, int n) {
  SE_THREADS {
    int i = SE_BLOCK_X * SE_BLOCK_SIZE_X + SE_THREAD_X;
    if (i < n) y[i] = a * x[i] + y[i];
  }
}

SE_KERNEL(blur, SE_GLOBAL const float* in, SE_GLOBAL float* out, int n) {
  SE_THREADS_BETWEEN(1, n - 1) {
    int i = SE_INDEX_X;
    out[i] = 0.3f * in[i - 1] + 0.4f * in[i] + 0.3f * in[i + 1];
  }
}

SE_KERNEL(block_sum, SE_GLOBAL const float* in, SE_GLOBAL float* out, int n) {
  SE_SHARED float part[256];
  SE_THREADS { part[SE_THREAD_X] = SE_INDEX_X < n ? in[SE_INDEX_X] : 0.0f; }
  for (int k = 128; k > 0; k /= 2) {
    SE_THREADS {
      if (SE_THREAD_X < k) Fold(part, SE_THREAD_X, SE_THREAD_X + k);
    }
  }
  SE_THREADS {
    if (SE_THREAD_X != 0) continue;
    out[SE_BLOCK_X] = part[0];
  }
}

// Each thread writes its place in the grid, as three pairs of decimal digits.
SE_KERNEL(coordinates, SE_GLOBAL int* out) {
  int threads = SE_BLOCK_SIZE_X * SE_BLOCK_SIZE_Y * SE_BLOCK_SIZE_Z;
  int block = Linear(SE_BLOCK_X, SE_BLOCK_Y, SE_BLOCK_Z, SE_GRID_SIZE_X,
                     SE_GRID_SIZE_Y);
  SE_THREADS {
    int thread = Linear(SE_THREAD_X, SE_THREAD_Y, SE_THREAD_Z, SE_BLOCK_SIZE_X,
                        SE_BLOCK_SIZE_Y);
    out[block * threads + thread] =
        Linear(SE_INDEX_X, SE_INDEX_Y, SE_INDEX_Z, 100, 100) +
        1000000 * SE_GRID_SIZE_Z;
  }
}

SE_KERNEL_WITH_DYNAMIC_SHARED(reverse_blocks, SE_GLOBAL int* data) {
  SE_DYNAMIC_SHARED(int, copy);
  int origin = SE_BLOCK_SIZE_X * SE_BLOCK_X;
  SE_THREADS { copy[SE_THREAD_X] = data[origin + SE_THREAD_X]; }
  SE_THREADS { data[SE_INDEX_X] = copy[SE_BLOCK_SIZE_X - 1 - SE_THREAD_X]; }
}

SE_KERNEL(echo, se_u8 a, se_i64 b, se_i16 c, Record record, se_u32 d,
          SE_GLOBAL double* out) {
  SE_THREADS {
    out[0] = a;
    out[1] = (double)b;
    out[2] = c;
    out[3] = record.small;
    out[4] = record.wide;
    out[5] = record.list[2];
    out[6] = d;
  }
}

SE_KERNEL(maths, float x, float y, SE_GLOBAL float* out) {
  SE_THREADS {
    out[0] = se_sqrt(x);
    out[1] = se_fabs(-x);
    out[2] = se_floor(x);
    out[3] = se_ceil(x);
    out[4] = se_fmin(x, y);
    out[5] = se_fmax(x, y);
    out[6] = se_fma(x, x, 1.0f);
    out[7] = se_exp(x);
    out[8] = se_log(x);
    out[9] = se_sin(x);
    out[10] = se_cos(x);
    out[11] = se_tanh(x);
    out[12] = (float)se_fmax(se_sqrt((double)x), se_fma(1.0, 0.5, 0.25));
  }
}

SE_KERNEL(atomics, SE_GLOBAL int* out, SE_GLOBAL float* sum) {
  SE_SHARED unsigned count;
  SE_THREADS {
    if (SE_THREAD_X == 0) count = 0;
  }
  SE_THREADS {
    se_atomic_add(&count, 1u);
    se_atomic_min(&out[1], -SE_INDEX_X);
    se_atomic_max(&out[2], SE_INDEX_X);
    if (se_atomic_cas(&out[3], 0, 7) == 0) se_atomic_exchange(&out[4], 9);
    se_atomic_add_float(sum, 0.5f);
  }
  SE_THREADS {
    if (SE_THREAD_X == 0) se_atomic_add(&out[0], (int)count);
  }
}

SE_KERNEL(fail_at, int index, SE_GLOBAL int* reached) {
  SE_THREADS {
    if (SE_INDEX_X == index) {
      SE_TRAP();
    } else {
      reached[SE_INDEX_X] = 1;
    }
  }
}
