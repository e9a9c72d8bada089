// The host backend, with one bug planted in it.

#ifndef STREAM_EXECUTOR_TESTS_PLANTED_BUGS_BUGGY_BACKEND_H_
#define STREAM_EXECUTOR_TESTS_PLANTED_BUGS_BUGGY_BACKEND_H_

#include <memory>

#include "stream_executor/platform/platform.h"

namespace stream_executor::inline v1::conformance {

enum class Bug {
  kNone,
  // Modules.
  kEarlyUnload,
  kSharedGlobals,
  kStaleCode,
  kCompiledSourceRefused,
  kShortSymbol,
  // Launches.
  kArgumentsReadLate,
  kSliceOffsetIgnored,
  kWideScalarTruncated,
  kGridAxesSwapped,
  kLargeGridCut,
  kLaunchBlocks,
  // Memory.
  kMisalignedAllocation,
  kShortCopy,
  kDownloadOverruns,
  kUploadReadsAtTheCall,
  kPairFilledAsBytes,
  // Ordering.
  kDroppedEventWait,
  kEventKeepsFirstRecording,
  kPollAlwaysComplete,
  kCallbackHoldsNothingBack,
  kTimerReadsZero,
  // Command buffers.
  kDroppedUpdate,
  kLoopRunsOnce,
  kElseNeverRuns,
  // Reporting.
  kFaultSwallowed,
  kCapabilityOverstated,
};

std::unique_ptr<Platform> HostWith(Bug bug);

}  // namespace stream_executor::inline v1::conformance

#endif  // STREAM_EXECUTOR_TESTS_PLANTED_BUGS_BUGGY_BACKEND_H_
