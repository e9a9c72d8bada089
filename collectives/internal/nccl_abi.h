// The part of NCCL's C interface that is used, as of 2.14. RCCL's is the same.
// Its header comes only with the library, which is hundreds of megabytes.

#ifndef STREAM_EXECUTOR_COLLECTIVES_INTERNAL_NCCL_ABI_H_
#define STREAM_EXECUTOR_COLLECTIVES_INTERNAL_NCCL_ABI_H_

#include <cstddef>

#include "stream_executor/collectives/nccl.h"

namespace stream_executor::inline v1::nccl {

inline constexpr int kOldestVersion = 21400;

enum Result : int {
  kSuccess = 0,
  kSystemError = 2,
  kInvalidArgument = 4,
  kInvalidUsage = 5,
  kRemoteError = 6,
  kInProgress = 7,
  kTimeout = 8,  // Only in later releases.
};

// Later releases append fields, and fill in those that `version` lacks.
struct Config {
  size_t size = sizeof(Config);
  unsigned magic = 0xcafebeef;
  unsigned version = kOldestVersion;
  int blocking = 0;
};
static_assert(sizeof(Config) == 24 && sizeof(NcclId) == 128);

using Comm = struct OpaqueComm*;
// ElementType and Reduction have the numbers of these.
using DataType = int;
using RedOp = int;
static_assert(static_cast<int>(ElementType::kUint8) == 1 &&
              static_cast<int>(ElementType::kFloat16) == 6 &&
              static_cast<int>(ElementType::kBfloat16) == 9 &&
              static_cast<int>(Reduction::kMin) == 3);

#define SE_NCCL_FUNCTIONS(X)                                                   \
  X(const char*, GetErrorString, (Result))                                     \
  X(const char*, GetLastError, (Comm))                                         \
  X(Result, GetUniqueId, (NcclId*))                                            \
  X(Result, CommInitRankConfig, (Comm*, int size, NcclId, int rank, Config*))  \
  X(Result, CommFinalize, (Comm))                                              \
  X(Result, CommDestroy, (Comm))                                               \
  X(Result, CommAbort, (Comm))                                                 \
  X(Result, CommGetAsyncError, (Comm, Result*))                                \
  X(Result, CommCount, (Comm, int*))                                           \
  X(Result, CommUserRank, (Comm, int*))                                        \
  X(Result, CommCuDevice, (Comm, int*))                                        \
  X(Result, GroupStart, ())                                                    \
  X(Result, GroupEnd, ())                                                      \
  X(Result, AllReduce,                                                         \
    (const void*, void*, size_t, DataType, RedOp, Comm, void* stream))         \
  X(Result, ReduceScatter,                                                     \
    (const void*, void*, size_t, DataType, RedOp, Comm, void* stream))         \
  X(Result, AllGather,                                                         \
    (const void*, void*, size_t, DataType, Comm, void* stream))                \
  X(Result, Broadcast,                                                         \
    (const void*, void*, size_t, DataType, int root, Comm, void* stream))      \
  X(Result, Send, (const void*, size_t, DataType, int to, Comm, void* stream)) \
  X(Result, Recv, (void*, size_t, DataType, int from, Comm, void* stream))

struct Functions {
#define SE_NCCL_MEMBER(type, name, parameters) type(*name) parameters = nullptr;
  SE_NCCL_FUNCTIONS(SE_NCCL_MEMBER)
#undef SE_NCCL_MEMBER
};

}  // namespace stream_executor::inline v1::nccl

#endif  // STREAM_EXECUTOR_COLLECTIVES_INTERNAL_NCCL_ABI_H_
