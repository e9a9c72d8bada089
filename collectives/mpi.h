// Communicators on MPI, which is opened at run time. It must have MPICH's ABI.
// This header needs none of MPI's.
//
//   // In each process that mpiexec started:
//   std::unique_ptr<Communicator> world = *CreateMpiCommunicator(*executor);
//
// Data passes through host memory, so the executor may be of any platform.
// Every rank makes these calls together.

#ifndef STREAM_EXECUTOR_COLLECTIVES_MPI_H_
#define STREAM_EXECUTOR_COLLECTIVES_MPI_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "stream_executor/collectives/communicator.h"

namespace stream_executor::inline v1 {

// Whether a launcher such as mpiexec started this process. Opens nothing.
bool StartedByMpiLauncher();

// A communicator of all ranks. If the program hasn't initialised MPI, this
// does, and finalises it at exit, after the queued collectives. kUnavailable if
// there is no library.
absl::StatusOr<std::unique_ptr<Communicator>> CreateMpiCommunicator(
    StreamExecutor& executor, const CommunicatorOptions& options = {});

// A communicator on a duplicate of the caller's MPI_Comm, so their messages
// never mix. MPI must have been initialised with MPI_THREAD_MULTIPLE.
// kInvalidArgument for an intercommunicator.
absl::StatusOr<std::unique_ptr<Communicator>> WrapMpiCommunicator(
    StreamExecutor& executor, intptr_t mpi_comm,
    const CommunicatorOptions& options = {});

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_COLLECTIVES_MPI_H_
