// The stand-in's streams, events and captures. Each stream has a thread, and
// none waits for the legacy default stream.

#ifndef STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_STREAMS_H_
#define STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_STREAMS_H_

#include <chrono>
#include <memory>

#include "stream_executor/tests/stand_in_cuda/driver.h"
#include "stream_executor/tests/stand_in_cuda/graphs.h"

namespace stream_executor::inline v1::stand_in_cuda {

// The end of one piece of a stream's work.
struct Marker {
  bool reached = false;
  std::chrono::steady_clock::time_point time = {};
};

// Queues a step, or adds it to the stream's capture.
CUresult Submit(CUstream stream, Step step);
bool IsCapturing(CUstream stream);
// Whether the stream's last work is a kernel that lets the next one start
// early.
bool EndsWithEarlySignal(CUstream stream);
// In a capture, a wait for such an event is an edge of another kind.
CUresult RecordProgrammatic(CUevent event, CUstream stream);

std::shared_ptr<const Marker> LastMarker(CUstream stream);
void AwaitMarker(const Marker& marker);
// Gives the context's fault.
CUresult AwaitStream(CUstream stream);
// Waits for what a context's streams hold now.
void AwaitQueuedWork(const Context& context);

// Breaks the captures that forbid an unsafe call on this thread, if any.
CUresult CheckUnsafeCall();

}  // namespace stream_executor::inline v1::stand_in_cuda

#endif  // STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_STREAMS_H_
