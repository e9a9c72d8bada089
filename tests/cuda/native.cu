// Kernels that use what only CUDA has. Only a GPU can run them.

#include <cooperative_groups.h>

namespace cg = cooperative_groups;

namespace ns {

__device__ int counter = 7;

template <typename T>
__global__ void add_counter(T* x) {
  *x += counter;
}
template __global__ void add_counter<int>(int*);
template __global__ void add_counter<float>(float*);

__global__ void clear(int* x) { *x = 0; }
__global__ void clear(double* x) { *x = 0; }

}  // namespace ns

struct Large {
  int items[7500];
};

extern "C" __global__ void spread(const __grid_constant__ Large large,
                                  int* out) {
  for (int i = threadIdx.x; i < 7500; i += blockDim.x) out[i] = large.items[i];
}

// Each block reads the index of the next one in its cluster from that block's
// shared memory.
__device__ void ReadNeighbour(int* out) {
  __shared__ int index;
  const cg::cluster_group cluster = cg::this_cluster();
  index = blockIdx.x;
  cluster.sync();
  out[blockIdx.x] = *cluster.map_shared_rank(
      &index, (cluster.block_rank() + 1) % cluster.num_blocks());
  cluster.sync();
}

extern "C" __global__ void neighbour(int* out) { ReadNeighbour(out); }

extern "C" __global__ void __cluster_dims__(2, 1, 1)
    neighbour_in_pair(int* out) {
  ReadNeighbour(out);
}

// Every block sees the count of all blocks.
extern "C" __global__ void count_blocks(int* total, int* out) {
  atomicAdd(total, 1);
  cg::this_grid().sync();
  out[blockIdx.x] = *total;
}

extern "C" __global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}
