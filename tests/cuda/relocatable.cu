// Units of relocatable code. A macro chooses each.

#if defined(CALLER)

extern __device__ int triple(int x);
static __global__ void call(int* x) { *x = triple(*x); }
void* keep = reinterpret_cast<void*>(call);

#elif defined(CALLEE)

__device__ int triple(int x) { return 3 * x; }

#else

__global__ void child(int* x) { *x += 1; }
// clang-format off
__global__ void parent(int* x) { child<<<1, 1>>>(x); }
// clang-format on

#endif
