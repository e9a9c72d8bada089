// MPI's library, opened at run time, and its life in this process.

#ifndef STREAM_EXECUTOR_COLLECTIVES_INTERNAL_MPI_LIBRARY_H_
#define STREAM_EXECUTOR_COLLECTIVES_INTERNAL_MPI_LIBRARY_H_

#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

#define SE_MPI_FUNCTIONS(X) \
  X(Init_thread)            \
  X(Initialized)            \
  X(Finalize)               \
  X(Finalized)              \
  X(Query_thread)           \
  X(Error_string)           \
  X(Comm_idup)              \
  X(Comm_free)              \
  X(Comm_rank)              \
  X(Comm_size)              \
  X(Comm_test_inter)        \
  X(Comm_get_errhandler)    \
  X(Comm_set_errhandler)    \
  X(Errhandler_free)        \
  X(Iallreduce)             \
  X(Iallgather)             \
  X(Ireduce_scatter_block)  \
  X(Ibcast)                 \
  X(Isend)                  \
  X(Irecv)                  \
  X(Test)                   \
  X(Get_count)

namespace stream_executor::inline v1::internal {

struct MpiApi {
  // `what` is "an all-reduce".
  absl::Status Check(std::string_view what, int result) const;
  bool IsFinalized() const;

#define SE_MPI_MEMBER(name) decltype(&MPI_##name) name = nullptr;
  SE_MPI_FUNCTIONS(SE_MPI_MEMBER)
#undef SE_MPI_MEMBER
};

// Opens libmpi.so.12, or the file that STREAMEXEC_MPI_LIBRARY names, and checks
// that any thread may call it. Thread-safe.
absl::StatusOr<const MpiApi*> OpenMpi(bool may_initialize,
                                      absl::Duration timeout);

// A rank is lost, so finalising would wait for it in vain.
void SkipMpiFinalize();

// Stands for a queued collective. MPI may be finalised only when none is left,
// so the exit waits for them.
class PendingMpiCall {
 public:
  PendingMpiCall();
  PendingMpiCall(const PendingMpiCall&) = delete;
  ~PendingMpiCall();
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_COLLECTIVES_INTERNAL_MPI_LIBRARY_H_
