// Write a kernel once, and compile it as CUDA, HIP, OpenCL C or C++.
//
//   #include "stream_executor/platform/portable_kernel.h"
//
//   SE_KERNEL(saxpy, float a, SE_GLOBAL const float* x, SE_GLOBAL float* y,
//             int n) {
//     SE_THREADS {
//       int i = SE_BLOCK_X * SE_BLOCK_SIZE_X + SE_THREAD_X;
//       if (i < n) y[i] += a * x[i];
//     }
//   }
//
// Every thread of a block runs an SE_THREADS section, with a barrier before and
// after it. Code outside the sections is the same for all threads and writes no
// memory. A value that outlives a section lives in SE_SHARED memory, and a
// section has no `return` or `break`; `continue` ends it for one thread.
//
//   SE_KERNEL(name, parameters...) { }
//   SE_KERNEL_WITH_DYNAMIC_SHARED(name, parameters...) { }
//   SE_THREADS { }
//   SE_THREADS_BETWEEN(first, end) { }      Only first <= SE_INDEX_X < end.
//   SE_FUNCTION float Helper(float x) { }   Sees only its arguments.
//   SE_GLOBAL, SE_LOCAL           Mark pointers to device and shared memory.
//   SE_SHARED float tile[64];     In the kernel's outermost scope.
//   SE_DYNAMIC_SHARED(float, p);  Likewise: p is the launch's shared bytes.
//   SE_THREAD_X, SE_INDEX_X       The thread in its block and in the grid.
//   SE_BLOCK_X, SE_BLOCK_SIZE_X, SE_GRID_SIZE_X   All are ints; Y and Z too.
//   SE_VARIABLE(type, name, value);         State that GetSymbol finds.
//   SE_ARRAY(type, name, count, values...);
//   SE_CONSTANT, SE_CONSTANT_ARRAY          The same, written by the host only.
//   SE_TRAP();                    Fails the launch, where SE_CAN_TRAP is 1.
//   se_i8 ... se_i64, se_u8 ... se_u64
//   se_sqrt, se_fabs, se_floor, se_ceil, se_fmin, se_fmax, se_fma
//   se_exp, se_log, se_sin, se_cos, se_tanh       For float only.
//   se_atomic_add, _min, _max, _exchange, _cas    For int and unsigned.
//   se_atomic_add_float                           For device memory only.
//
// One of SE_TARGET_CUDA, SE_TARGET_HIP, SE_TARGET_OPENCL and SE_TARGET_HOST is
// defined. For the first three this file includes nothing, so a compiler that
// runs in memory needs its text alone. docs/portable_kernels.md has the rest.

#ifndef STREAM_EXECUTOR_PLATFORM_PORTABLE_KERNEL_H_
#define STREAM_EXECUTOR_PLATFORM_PORTABLE_KERNEL_H_

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#define SE_TARGET_OPENCL 1
#elif defined(__HIP__) || defined(__HIPCC_RTC__)
#define SE_TARGET_HIP 1
#elif defined(__CUDACC__) || defined(__CUDACC_RTC__)
#define SE_TARGET_CUDA 1
#else
#define SE_TARGET_HOST 1
#endif

// NOLINTBEGIN(modernize-use-using,google-runtime-int,bugprone-macro-parentheses)
#ifdef SE_TARGET_OPENCL
typedef char se_i8;
typedef long se_i64;
typedef unsigned long se_u64;
#else
typedef signed char se_i8;
typedef long long se_i64;
typedef unsigned long long se_u64;
#endif
typedef short se_i16;
typedef int se_i32;
typedef unsigned char se_u8;
typedef unsigned short se_u16;
typedef unsigned int se_u32;

// Each target defines the SE_INTERNAL_ macros, which users leave alone.
#define SE_THREAD_X SE_INTERNAL_THREAD(x, 0)
#define SE_THREAD_Y SE_INTERNAL_THREAD(y, 1)
#define SE_THREAD_Z SE_INTERNAL_THREAD(z, 2)
#define SE_BLOCK_X SE_INTERNAL_BLOCK(x, 0)
#define SE_BLOCK_Y SE_INTERNAL_BLOCK(y, 1)
#define SE_BLOCK_Z SE_INTERNAL_BLOCK(z, 2)
#define SE_BLOCK_SIZE_X SE_INTERNAL_BLOCK_SIZE(x, 0)
#define SE_BLOCK_SIZE_Y SE_INTERNAL_BLOCK_SIZE(y, 1)
#define SE_BLOCK_SIZE_Z SE_INTERNAL_BLOCK_SIZE(z, 2)
#define SE_GRID_SIZE_X SE_INTERNAL_GRID_SIZE(x, 0)
#define SE_GRID_SIZE_Y SE_INTERNAL_GRID_SIZE(y, 1)
#define SE_GRID_SIZE_Z SE_INTERNAL_GRID_SIZE(z, 2)
#define SE_INDEX_X (SE_BLOCK_X * SE_BLOCK_SIZE_X + SE_THREAD_X)
#define SE_INDEX_Y (SE_BLOCK_Y * SE_BLOCK_SIZE_Y + SE_THREAD_Y)
#define SE_INDEX_Z (SE_BLOCK_Z * SE_BLOCK_SIZE_Z + SE_THREAD_Z)

#define SE_VARIABLE(type, name, ...) \
  SE_INTERNAL_VARIABLE(type, name, , __VA_ARGS__)
#define SE_ARRAY(type, name, count, ...) \
  SE_INTERNAL_VARIABLE(type, name, [count], { __VA_ARGS__ })
#define SE_CONSTANT(type, name, ...) \
  SE_INTERNAL_CONSTANT(type, name, , __VA_ARGS__)
#define SE_CONSTANT_ARRAY(type, name, count, ...) \
  SE_INTERNAL_CONSTANT(type, name, [count], { __VA_ARGS__ })

#ifndef SE_TARGET_HOST
// A loop of one turn, so that a barrier can follow the user's braces.
#define SE_THREADS                                      \
  for (int se_once = (SE_INTERNAL_BARRIER, 1); se_once; \
       se_once = (SE_INTERNAL_BARRIER, 0))
#define SE_THREADS_BETWEEN(first, end) \
  SE_THREADS                           \
  if (SE_INDEX_X >= (first) && SE_INDEX_X < (end))
#endif

// ---------------------------------------------------------------- OpenCL C
#ifdef SE_TARGET_OPENCL

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define SE_KERNEL(name, ...) __kernel void name(__VA_ARGS__)
// The backend sizes a last __local parameter by the launch's shared bytes.
#define SE_KERNEL_WITH_DYNAMIC_SHARED(name, ...) \
  __kernel void name(__VA_ARGS__, __local uint4* se_dynamic_shared)
#define SE_DYNAMIC_SHARED(type, name) \
  __local type* const name = (__local type*)se_dynamic_shared
#define SE_FUNCTION static inline __attribute__((unused))
#define SE_GLOBAL __global
#define SE_LOCAL __local
#define SE_SHARED __local

#define SE_INTERNAL_THREAD(axis, number) ((int)get_local_id(number))
#define SE_INTERNAL_BLOCK(axis, number) ((int)get_group_id(number))
#define SE_INTERNAL_BLOCK_SIZE(axis, number) ((int)get_local_size(number))
#define SE_INTERNAL_GRID_SIZE(axis, number) ((int)get_num_groups(number))
#define SE_INTERNAL_BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
// These need OpenCL C 2.0. The host can't write __constant memory.
#define SE_INTERNAL_VARIABLE(type, name, extent, ...) \
  __global type name extent = __VA_ARGS__
#define SE_INTERNAL_CONSTANT SE_INTERNAL_VARIABLE

// OpenCL has no call that fails a kernel, and on a CPU device a trap
// instruction would end the process.
#ifdef __NV_CL_C_VERSION
#define SE_CAN_TRAP 1
// A store to an address that is never mapped.
#define SE_TRAP() ((void)(*(volatile __global int*)(size_t)8 = 0))
#else
#define SE_CAN_TRAP 0
#define SE_TRAP() ((void)printf("SE_TRAP() at line %d\n", __LINE__))
#endif

#define se_sqrt sqrt
#define se_fabs fabs
#define se_floor floor
#define se_ceil ceil
#define se_fmin fmin
#define se_fmax fmax
#define se_fma fma
#define se_exp exp
#define se_log log
#define se_sin sin
#define se_cos cos
#define se_tanh tanh
#define se_atomic_add atomic_add
#define se_atomic_min atomic_min
#define se_atomic_max atomic_max
#define se_atomic_exchange atomic_xchg
#define se_atomic_cas atomic_cmpxchg

SE_FUNCTION float se_atomic_add_float(__global float* address, float value) {
  int expected;
  int found = 0;
  do {
    expected = found;
    found = atomic_cmpxchg((volatile __global int*)address, expected,
                           as_int(as_float(expected) + value));
  } while (found != expected);
  return as_float(found);
}

#else  // The other three targets are C++.

#define SE_GLOBAL
#define SE_LOCAL
#define SE_CAN_TRAP 1

// -------------------------------------------------------------------- CUDA
#if defined(SE_TARGET_CUDA)

#define SE_KERNEL(name, ...) extern "C" __global__ void name(__VA_ARGS__)
#define SE_FUNCTION __device__ __forceinline__
#define SE_SHARED __shared__
#define SE_TRAP() __trap()

#define SE_INTERNAL_THREAD(axis, number) ((int)threadIdx.axis)
#define SE_INTERNAL_BLOCK(axis, number) ((int)blockIdx.axis)
#define SE_INTERNAL_BLOCK_SIZE(axis, number) ((int)blockDim.axis)
#define SE_INTERNAL_GRID_SIZE(axis, number) ((int)gridDim.axis)
#define SE_INTERNAL_BARRIER __syncthreads()
#define SE_INTERNAL_VARIABLE(type, name, extent, ...) \
  __device__ type name extent = __VA_ARGS__
#define SE_INTERNAL_CONSTANT(type, name, extent, ...) \
  __constant__ type name extent = __VA_ARGS__
#define SE_INTERNAL_MATH(name) name

// --------------------------------------------------------------------- HIP
#elif defined(SE_TARGET_HIP)

// Only the compiler's builtins are used, so clang needs no ROCm installation.
#define SE_KERNEL(name, ...) \
  extern "C" __attribute__((global)) void name(__VA_ARGS__)
#define SE_FUNCTION inline __attribute__((device, always_inline))
#define SE_SHARED __attribute__((shared))
#define SE_TRAP() __builtin_trap()

#define SE_INTERNAL_THREAD(axis, number) \
  ((int)__builtin_amdgcn_workitem_id_##axis())
#define SE_INTERNAL_BLOCK(axis, number) \
  ((int)__builtin_amdgcn_workgroup_id_##axis())
#define SE_INTERNAL_BLOCK_SIZE(axis, number) \
  ((int)__builtin_amdgcn_workgroup_size_##axis())
// The hardware counts the grid in threads.
#define SE_INTERNAL_GRID_SIZE(axis, number)    \
  ((int)(__builtin_amdgcn_grid_size_##axis() / \
         __builtin_amdgcn_workgroup_size_##axis()))
#define SE_INTERNAL_BARRIER                               \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), \
   __builtin_amdgcn_s_barrier(),                          \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define SE_INTERNAL_VARIABLE(type, name, extent, ...) \
  __attribute__((device, used)) type name extent = __VA_ARGS__
#define SE_INTERNAL_CONSTANT(type, name, extent, ...) \
  __attribute__((constant, used)) type name extent = __VA_ARGS__
#define SE_INTERNAL_MATH(name) __builtin_##name

// -------------------------------------------------------------------- Host
#else
#include "stream_executor/platform/kernels/host_target.h"
#endif

// ----------------------------------------- What CUDA, HIP and the host share
#define SE_KERNEL_WITH_DYNAMIC_SHARED SE_KERNEL

#ifndef SE_TARGET_HOST
#define SE_INTERNAL_VECTOR_MATH SE_INTERNAL_MATH
#define SE_DYNAMIC_SHARED(type, name)                                     \
  extern SE_SHARED __attribute__((aligned(16))) char se_dynamic_shared[]; \
  type* const name = (type*)se_dynamic_shared
#endif

#define SE_INTERNAL_DEFINE_MATH(T, f)                                        \
  SE_FUNCTION T se_fabs(T x) { return SE_INTERNAL_MATH(fabs##f)(x); }        \
  SE_FUNCTION T se_floor(T x) { return SE_INTERNAL_MATH(floor##f)(x); }      \
  SE_FUNCTION T se_ceil(T x) { return SE_INTERNAL_MATH(ceil##f)(x); }        \
  SE_FUNCTION T se_sqrt(T x) { return SE_INTERNAL_VECTOR_MATH(sqrt##f)(x); } \
  SE_FUNCTION T se_fmin(T x, T y) {                                          \
    return SE_INTERNAL_VECTOR_MATH(fmin##f)(x, y);                           \
  }                                                                          \
  SE_FUNCTION T se_fmax(T x, T y) {                                          \
    return SE_INTERNAL_VECTOR_MATH(fmax##f)(x, y);                           \
  }                                                                          \
  SE_FUNCTION T se_fma(T x, T y, T z) {                                      \
    return SE_INTERNAL_MATH(fma##f)(x, y, z);                                \
  }
SE_INTERNAL_DEFINE_MATH(float, f)
SE_INTERNAL_DEFINE_MATH(double, )

// HIP has these for double only in a library. Refusing beats losing precision.
#define SE_INTERNAL_DEFINE_FLOAT_MATH(name, ...)               \
  SE_FUNCTION float se_##name(float x) { return __VA_ARGS__; } \
  SE_FUNCTION double se_##name(double x) = delete;
SE_INTERNAL_DEFINE_FLOAT_MATH(exp, SE_INTERNAL_MATH(expf)(x))
SE_INTERNAL_DEFINE_FLOAT_MATH(log, SE_INTERNAL_MATH(logf)(x))
SE_INTERNAL_DEFINE_FLOAT_MATH(sin, SE_INTERNAL_MATH(sinf)(x))
SE_INTERNAL_DEFINE_FLOAT_MATH(cos, SE_INTERNAL_MATH(cosf)(x))
#ifdef SE_TARGET_HIP
// Near 0 the quotient cancels, so the series stands in for it.
SE_INTERNAL_DEFINE_FLOAT_MATH(
    tanh, se_fabs(x) < 0.125f
              ? x * (1.0f + x * x * (x * x * (2.0f / 15.0f) - 1.0f / 3.0f))
              : 1.0f - 2.0f / (se_exp(2.0f * x) + 1.0f))
#else
SE_INTERNAL_DEFINE_FLOAT_MATH(tanh, SE_INTERNAL_MATH(tanhf)(x))
#endif

// Each atomic returns the old value, and orders no other memory access.
#ifdef SE_TARGET_CUDA
// Merely naming atomicExch or atomicCAS has NVRTC 13 add globals to a module,
// which would make it stateful.
#define SE_INTERNAL_DEFINE_ATOMICS(T)                                \
  SE_FUNCTION T se_atomic_add(T* p, T v) { return atomicAdd(p, v); } \
  SE_FUNCTION T se_atomic_min(T* p, T v) { return atomicMin(p, v); } \
  SE_FUNCTION T se_atomic_max(T* p, T v) { return atomicMax(p, v); } \
  SE_FUNCTION T se_atomic_exchange(T* p, T v) {                      \
    T found;                                                         \
    asm volatile("atom.exch.b32 %0, [%1], %2;"                       \
                 : "=r"(found)                                       \
                 : "l"(p), "r"(v)                                    \
                 : "memory");                                        \
    return found;                                                    \
  }                                                                  \
  SE_FUNCTION T se_atomic_cas(T* p, T old, T v) {                    \
    T found;                                                         \
    asm volatile("atom.cas.b32 %0, [%1], %2, %3;"                    \
                 : "=r"(found)                                       \
                 : "l"(p), "r"(old), "r"(v)                          \
                 : "memory");                                        \
    return found;                                                    \
  }
SE_FUNCTION float se_atomic_add_float(float* p, float v) {
  return atomicAdd(p, v);
}
#else
// Replaces *p by change(*p).
template <typename T, typename Change>
SE_FUNCTION T se_internal_atomic_update(T* p, Change change) {
  T old;
  __atomic_load(p, &old, __ATOMIC_RELAXED);
  T next = change(old);
  while (!__atomic_compare_exchange(p, &old, &next, true, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED)) {
    next = change(old);
  }
  return old;
}
#define SE_INTERNAL_DEFINE_ATOMICS(T)                                        \
  SE_FUNCTION T se_atomic_add(T* p, T v) {                                   \
    return __atomic_fetch_add(p, v, __ATOMIC_RELAXED);                       \
  }                                                                          \
  SE_FUNCTION T se_atomic_min(T* p, T v) {                                   \
    return se_internal_atomic_update(p, [v](T x) { return v < x ? v : x; }); \
  }                                                                          \
  SE_FUNCTION T se_atomic_max(T* p, T v) {                                   \
    return se_internal_atomic_update(p, [v](T x) { return v > x ? v : x; }); \
  }                                                                          \
  SE_FUNCTION T se_atomic_exchange(T* p, T v) {                              \
    return __atomic_exchange_n(p, v, __ATOMIC_RELAXED);                      \
  }                                                                          \
  SE_FUNCTION T se_atomic_cas(T* p, T old, T v) {                            \
    __atomic_compare_exchange_n(p, &old, v, false, __ATOMIC_RELAXED,         \
                                __ATOMIC_RELAXED);                           \
    return old;                                                              \
  }
SE_FUNCTION float se_atomic_add_float(float* p, float v) {
  return se_internal_atomic_update(p, [v](float x) { return x + v; });
}
#endif
SE_INTERNAL_DEFINE_ATOMICS(int)
SE_INTERNAL_DEFINE_ATOMICS(unsigned)

#endif  // SE_TARGET_OPENCL
// NOLINTEND(modernize-use-using,google-runtime-int,bugprone-macro-parentheses)

#endif  // STREAM_EXECUTOR_PLATFORM_PORTABLE_KERNEL_H_
