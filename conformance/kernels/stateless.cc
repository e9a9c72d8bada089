// The conformance suite's main module. It has no globals, and is valid
// OpenCL C 1.2. Unless a kernel takes a count, it has a thread for each item.

#include "stream_executor/platform/portable_kernel.h"

SE_KERNEL(nothing) {}

// small.cc has a kernel of this name too.
SE_KERNEL(answer, SE_GLOBAL int* out) {
  SE_THREADS { out[SE_INDEX_X] = 1; }
}

SE_KERNEL(set, SE_GLOBAL int* out, int value) {
  SE_THREADS { out[SE_INDEX_X] = value; }
}

// These don't commute, so a result shows the order in which they ran.
SE_KERNEL(affine, SE_GLOBAL int* x, int a, int b) {
  SE_THREADS {
    x[SE_INDEX_X] = (int)((se_u32)x[SE_INDEX_X] * (se_u32)a + (se_u32)b);
  }
}

SE_KERNEL(add, SE_GLOBAL const int* a, SE_GLOBAL const int* b,
          SE_GLOBAL int* out) {
  SE_THREADS {
    out[SE_INDEX_X] = (int)((se_u32)a[SE_INDEX_X] + (se_u32)b[SE_INDEX_X]);
  }
}

SE_KERNEL(saxpy, float a, SE_GLOBAL const float* x, SE_GLOBAL float* y, int n) {
  SE_THREADS {
    int i = SE_BLOCK_X * SE_BLOCK_SIZE_X + SE_THREAD_X;
    if (i < n) y[i] += a * x[i];
  }
}

SE_KERNEL(increment_bytes, SE_GLOBAL se_u8* bytes) {
  SE_THREADS { bytes[SE_INDEX_X] = (se_u8)(bytes[SE_INDEX_X] + 1); }
}

// Takes a while: steps a random number generator `turns` times.
SE_KERNEL(churn, SE_GLOBAL int* x, int turns) {
  SE_THREADS {
    se_u32 state = (se_u32)x[SE_INDEX_X];
    for (int i = 0; i < turns; ++i)
      state = (state ^ (state >> 7)) * 1664525u + 1u;
    x[SE_INDEX_X] = (int)state;
  }
}

// Grids.

// Each thread writes its index, its block's, and the sizes of both.
SE_KERNEL(coordinates, SE_GLOBAL int* out) {
  int block =
      SE_BLOCK_X + SE_GRID_SIZE_X * (SE_BLOCK_Y + SE_GRID_SIZE_Y * SE_BLOCK_Z);
  int threads = SE_BLOCK_SIZE_X * SE_BLOCK_SIZE_Y * SE_BLOCK_SIZE_Z;
  SE_THREADS {
    int thread =
        SE_THREAD_X +
        SE_BLOCK_SIZE_X * (SE_THREAD_Y + SE_BLOCK_SIZE_Y * SE_THREAD_Z);
    int first = 12 * (block * threads + thread);
    out[first + 0] = SE_THREAD_X;
    out[first + 1] = SE_THREAD_Y;
    out[first + 2] = SE_THREAD_Z;
    out[first + 3] = SE_BLOCK_X;
    out[first + 4] = SE_BLOCK_Y;
    out[first + 5] = SE_BLOCK_Z;
    out[first + 6] = SE_BLOCK_SIZE_X;
    out[first + 7] = SE_BLOCK_SIZE_Y;
    out[first + 8] = SE_BLOCK_SIZE_Z;
    out[first + 9] = SE_GRID_SIZE_X;
    out[first + 10] = SE_GRID_SIZE_Y;
    out[first + 11] = SE_GRID_SIZE_Z;
  }
}

SE_KERNEL(count_threads, SE_GLOBAL int* total) {
  SE_THREADS { se_atomic_add(total, 1); }
}

SE_KERNEL(mark_between, SE_GLOBAL int* out, int first, int end) {
  SE_THREADS_BETWEEN(first, end) { out[SE_INDEX_X] = 1; }
}

// Shared memory.

// For blocks of 64 threads.
SE_KERNEL(block_sum, SE_GLOBAL const int* in, SE_GLOBAL int* out) {
  SE_SHARED int part[64];
  SE_THREADS { part[SE_THREAD_X] = in[SE_INDEX_X]; }
  for (int k = 32; k > 0; k /= 2) {
    SE_THREADS {
      if (SE_THREAD_X < k) part[SE_THREAD_X] += part[SE_THREAD_X + k];
    }
  }
  SE_THREADS {
    if (SE_THREAD_X == 0) out[SE_BLOCK_X] = part[0];
  }
}

// Of a square matrix, by blocks of 4 by 4 threads.
SE_KERNEL(transpose, SE_GLOBAL const int* in, SE_GLOBAL int* out, int n) {
  SE_SHARED int tile[4][4];
  SE_THREADS {
    tile[SE_THREAD_Y][SE_THREAD_X] = in[SE_INDEX_Y * n + SE_INDEX_X];
  }
  SE_THREADS {
    out[(SE_BLOCK_X * 4 + SE_THREAD_Y) * n + SE_BLOCK_Y * 4 + SE_THREAD_X] =
        tile[SE_THREAD_X][SE_THREAD_Y];
  }
}

// Each block reverses `n` items of its own.
SE_KERNEL_WITH_DYNAMIC_SHARED(reverse, SE_GLOBAL int* data, int n) {
  SE_DYNAMIC_SHARED(int, copy);
  int origin = n * SE_BLOCK_X;
  SE_THREADS {
    for (int i = SE_THREAD_X; i < n; i += SE_BLOCK_SIZE_X)
      copy[i] = data[origin + i];
  }
  SE_THREADS {
    for (int i = SE_THREAD_X; i < n; i += SE_BLOCK_SIZE_X)
      data[origin + i] = copy[n - 1 - i];
  }
}

// One block of 64 threads reverses `n` items and adds i % 64 to item i.
SE_KERNEL_WITH_DYNAMIC_SHARED(reverse_and_add, SE_GLOBAL int* data, int n) {
  SE_SHARED int addend[64];
  SE_DYNAMIC_SHARED(int, copy);
  SE_THREADS {
    addend[63 - SE_THREAD_X] = 63 - SE_THREAD_X;
    for (int i = SE_THREAD_X; i < n; i += 64) copy[i] = data[i];
  }
  SE_THREADS {
    for (int i = SE_THREAD_X; i < n; i += 64)
      data[i] = copy[n - 1 - i] + addend[SE_THREAD_X];
  }
}

// Arguments. Each of these runs on one thread.

// NOLINTBEGIN(bugprone-macro-parentheses,modernize-use-using)
#define STORE_KERNEL(name, type)                     \
  SE_KERNEL(name, type value, SE_GLOBAL type* out) { \
    SE_THREADS { *out = value; }                     \
  }
STORE_KERNEL(store_i8, se_i8)
STORE_KERNEL(store_u8, se_u8)
STORE_KERNEL(store_i16, se_i16)
STORE_KERNEL(store_u16, se_u16)
STORE_KERNEL(store_i32, se_i32)
STORE_KERNEL(store_u32, se_u32)
STORE_KERNEL(store_i64, se_i64)
STORE_KERNEL(store_u64, se_u64)
STORE_KERNEL(store_f32, float)
#if !defined(SE_TARGET_OPENCL) || defined(cl_khr_fp64)
STORE_KERNEL(store_f64, double)
#endif

typedef struct {
  se_i8 small;
  se_i64 wide;
  se_u16 list[3];
} Padded;
typedef struct {
  se_u8 bytes[3];
} Odd;
typedef struct {
  int items[900];
} Large;
typedef struct {
  se_u64 address;
  int value;
} Reference;
// NOLINTEND(bugprone-macro-parentheses,modernize-use-using)

SE_KERNEL(mixed_sizes, se_u8 a, se_i64 b, se_i16 c, float d, se_i8 e,
          SE_GLOBAL se_i64* out, se_u32 f) {
  SE_THREADS {
    out[0] = a;
    out[1] = b;
    out[2] = c;
    out[3] = (se_i64)d;
    out[4] = (se_i64)e;  // NOLINT(bugprone-signed-char-misuse)
    out[5] = f;
  }
}

SE_KERNEL(padded_struct, se_u8 before, Padded value, se_u8 after,
          SE_GLOBAL se_i64* out) {
  SE_THREADS {
    out[0] = before;
    out[1] = (se_i64)value.small;  // NOLINT(bugprone-signed-char-misuse)
    out[2] = value.wide;
    out[3] = value.list[0];
    out[4] = value.list[2];
    out[5] = after;
  }
}

SE_KERNEL(odd_structs, Odd a, Odd b, int c, SE_GLOBAL int* out) {
  SE_THREADS {
    out[0] = a.bytes[0];
    out[1] = a.bytes[2];
    out[2] = b.bytes[0];
    out[3] = b.bytes[2];
    out[4] = c;
  }
}

SE_KERNEL(large_struct, Large value, SE_GLOBAL int* out) {
  SE_THREADS {
    out[0] = value.items[0];
    out[1] = value.items[450];
    out[2] = value.items[899];
  }
}

SE_KERNEL(many_arguments, SE_GLOBAL se_i64* out, int a, int b, int c, int d,
          int e, int f, int g, int h, int i, int j, int k, int l, int m, int n,
          int o, int p, int q, int r) {
  SE_THREADS {
    const int digits[18] = {a, b, c, d, e, f, g, h, i,
                            j, k, l, m, n, o, p, q, r};
    se_i64 number = 0;
    for (int digit = 0; digit < 18; ++digit)
      number = 10 * number + digits[digit];
    *out = number;
  }
}

SE_KERNEL(read_or_default, SE_GLOBAL const int* in, int fallback,
          SE_GLOBAL int* out) {
  SE_THREADS { *out = in ? *in : fallback; }
}

// NOLINTBEGIN(performance-no-int-to-ptr)
SE_KERNEL(store_through_struct, Reference to) {
  SE_THREADS { *(SE_GLOBAL int*)to.address = to.value; }
}

SE_KERNEL(store_through_memory, SE_GLOBAL const se_u64* address, int value) {
  SE_THREADS { *(SE_GLOBAL int*)*address = value; }
}
// NOLINTEND(performance-no-int-to-ptr)

// The rest of portable_kernel.h.

SE_KERNEL(exact_maths, float x, float y, SE_GLOBAL float* out) {
  SE_THREADS {
    out[0] = se_fabs(-x);
    out[1] = se_floor(x);
    out[2] = se_ceil(x);
    out[3] = se_fmin(x, y);
    out[4] = se_fmax(x, y);
    out[5] = se_fma(x, x, y);
  }
}

SE_KERNEL(rounded_maths, float x, SE_GLOBAL float* out) {
  SE_THREADS {
    out[0] = se_sqrt(x);
    out[1] = se_exp(x);
    out[2] = se_log(x);
    out[3] = se_sin(x);
    out[4] = se_cos(x);
    out[5] = se_tanh(x);
  }
}

SE_KERNEL(atomics, SE_GLOBAL int* out, SE_GLOBAL float* sum) {
  SE_THREADS {
    se_atomic_min(&out[0], -SE_INDEX_X);
    se_atomic_max(&out[1], SE_INDEX_X);
    if (se_atomic_cas(&out[2], 0, 7) == 0) se_atomic_add(&out[3], 1);
    if (se_atomic_exchange(&out[4], 9) == 0) se_atomic_add(&out[5], 1);
    se_atomic_add_float(sum, 0.5f);
  }
}

SE_KERNEL(count_in_shared, SE_GLOBAL int* out) {
  SE_SHARED int count;
  SE_THREADS {
    if (SE_THREAD_X == 0) count = 0;
  }
  SE_THREADS {
    if (SE_THREAD_X % 3 != 0) continue;
    se_atomic_add(&count, 1);
  }
  SE_THREADS {
    if (SE_THREAD_X == 0) out[SE_BLOCK_X] = count;
  }
}

#if SE_CAN_TRAP
SE_KERNEL(trap_if, int condition, SE_GLOBAL int* out) {
  SE_THREADS {
    if (condition != 0) SE_TRAP();
    *out = 1;
  }
}
#endif
