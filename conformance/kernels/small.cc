// A second module with no globals, for the cases that load one again and again.

#include "stream_executor/platform/portable_kernel.h"

#ifndef ANSWER
#define ANSWER 2
#endif

// stateless.cc has a kernel of this name too.
SE_KERNEL(answer, SE_GLOBAL int* out) {
  SE_THREADS { out[SE_INDEX_X] = ANSWER; }
}

SE_KERNEL(twice, SE_GLOBAL int* x) {
  SE_THREADS { x[SE_INDEX_X] *= 2; }
}

// Kernels with mangled names, which are looked up and never launched.
#if defined(SE_TARGET_CUDA) || defined(SE_TARGET_HIP)
namespace ns {
template <typename T>
__attribute__((global)) void store(T* out, T value) {
  *out = value;
}
template __attribute__((global)) void store<float>(float*, float);
template __attribute__((global)) void store<double>(double*, double);
}  // namespace ns
#endif
