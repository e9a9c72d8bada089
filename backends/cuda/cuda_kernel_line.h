// Reads captured work that is a straight line of ordinary kernels, as most
// calls of a library are. Its kernels can then be nodes of our own graph.
//
// Copies and fills in the line become kernels too. Nodes of other kinds are
// slow to start: a fill holds up the kernels around it for 5 microseconds.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_KERNEL_LINE_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_KERNEL_LINE_H_

#include <memory>
#include <string>
#include <vector>

#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/backends/cuda/cuda_own_kernels.h"

namespace stream_executor::inline v1::cuda {

struct KernelLine {
  // The arguments of the kernel that replaces a copy or a fill.
  struct Replacement {
    CopyOrFill work;
    void* pointer = &work;
  };

  struct Kernel {
    CUgraphNode node = nullptr;
    CUgraphEdgeData edge = {};  // From the kernel before it.
    // They borrow from the replacement if there is one, or else from the node.
    CUDA_KERNEL_NODE_PARAMS parameters = {};
    std::unique_ptr<Replacement> replacement = {};
  };

  std::vector<Kernel> kernels = {};
  // All that an update can't change: the clusters, and the kinds of edge.
  std::string shape = {};
};

// It has no kernels if the graph is of another form, or the driver can't tell.
KernelLine ReadKernelLine(const CudaDevice& device, CUgraph graph,
                          OwnKernel& copy_or_fill);

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_KERNEL_LINE_H_
