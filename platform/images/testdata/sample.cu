// Kernels with parameters, bounds and variables of each kind that the readers
// report.
struct Large {
  char bytes[8000];
};
struct alignas(16) Quad {
  float values[4];
};

namespace ns {
__device__ int counter = 7;
}
__constant__ float table[5];

template <typename T>
__global__ void scale(T* x, T factor) {
  x[threadIdx.x] *= factor * table[0];
}
template __global__ void scale<float>(float*, float);
template __global__ void scale<double>(double*, double);

extern "C" __global__ void __launch_bounds__(128)
    mixed(char a, Quad b, short c, int* out) {
  *out = a + b.values[1] + c + ns::counter;
}
extern "C" __global__ void large(int* out, Large big, int i) {
  *out = big.bytes[i];
}
extern "C" __global__ void empty() {}
#if __CUDA_ARCH__ >= 900
extern "C" __global__ void __cluster_dims__(2, 1, 1) clustered() {}
#endif
