// Communicators on NCCL for a CUDA executor, and on RCCL for a ROCm one. The
// library, 2.14 or later, is opened at run time. This header needs none of its.
//
//   NcclId id = *NewNcclId(*executor);  // On one rank; send it to the others.
//   std::unique_ptr<Communicator> communicator =
//       *CreateNcclCommunicator(*executor, id, rank, size);
//
// kUnavailable if there is no library, and kUnimplemented on other platforms.

#ifndef STREAM_EXECUTOR_COLLECTIVES_NCCL_H_
#define STREAM_EXECUTOR_COLLECTIVES_NCCL_H_

#include <array>
#include <memory>

#include "absl/status/statusor.h"
#include "stream_executor/collectives/communicator.h"

namespace stream_executor::inline v1 {

// The bytes of an ncclUniqueId.
struct NcclId {
  std::array<char, 128> bytes = {};
};

// Serves one communicator. This process must live until that has been made.
absl::StatusOr<NcclId> NewNcclId(StreamExecutor& executor);

// Waits for all `size` ranks, each on a thread or in a process of its own.
absl::StatusOr<std::unique_ptr<Communicator>> CreateNcclCommunicator(
    StreamExecutor& executor, const NcclId& id, int rank, int size,
    const CommunicatorOptions& options = {});

// Uses the caller's ncclComm_t, which is of the executor's device and must
// outlive the result. The caller destroys it, unless Communicator::status() is
// an error: then it has been aborted, which frees it. If it was made blocking,
// the timeout doesn't cover a call that blocks, as the first does to connect.
absl::StatusOr<std::unique_ptr<Communicator>> WrapNcclCommunicator(
    StreamExecutor& executor, void* nccl_comm,
    const CommunicatorOptions& options = {});

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_COLLECTIVES_NCCL_H_
