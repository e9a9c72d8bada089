// Transposes a matrix of floats. A block of 32 by 32 threads has the tensor
// memory accelerator (TMA) fetch its tile.

struct alignas(64) TensorMap {
  char bytes[128];
};

extern "C" __global__ void transpose(const __grid_constant__ TensorMap in,
                                     float* out, int rows, int columns) {
  __shared__ alignas(128) float tile[32][32];
  __shared__ alignas(8) unsigned long long arrival;
  const unsigned barrier = __cvta_generic_to_shared(&arrival);
  const int first_column = blockIdx.x * 32;
  const int first_row = blockIdx.y * 32;

  if (threadIdx.x == 0 && threadIdx.y == 0) {
    const unsigned to = __cvta_generic_to_shared(tile);
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], 1;\n"
        "fence.proxy.async.shared::cta;\n"
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;\n"
        "cp.async.bulk.tensor.2d.shared::cluster.global"
        ".mbarrier::complete_tx::bytes [%2], [%3, {%4, %5}], [%0];"
        :
        : "r"(barrier), "n"(sizeof(tile)), "r"(to), "l"(&in), "r"(first_column),
          "r"(first_row)
        : "memory");
  }
  __syncthreads();
  for (unsigned arrived = 0; arrived == 0;) {
    asm volatile(
        "{ .reg .pred done;\n"
        "mbarrier.try_wait.parity.shared::cta.b64 done, [%1], 0;\n"
        "selp.u32 %0, 1, 0, done; }"
        : "=r"(arrived)
        : "r"(barrier)
        : "memory");
  }

  const int row = first_row + threadIdx.x;
  const int column = first_column + threadIdx.y;
  if (row < rows && column < columns)
    out[column * rows + row] = tile[threadIdx.x][threadIdx.y];
}
