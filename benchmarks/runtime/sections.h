// The parts of the runtime's benchmark.

#ifndef STREAM_EXECUTOR_BENCHMARKS_RUNTIME_SECTIONS_H_
#define STREAM_EXECUTOR_BENCHMARKS_RUNTIME_SECTIONS_H_

#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1::measure {

// Time and memory to prepare 100,000 thunks, beside 10,000.
void MeasurePreparing(StreamExecutor& executor);
// A decoder's step with a new length, beside a fixed one and the bare driver.
void MeasureDecoder(StreamExecutor& executor);

}  // namespace stream_executor::inline v1::measure

#endif  // STREAM_EXECUTOR_BENCHMARKS_RUNTIME_SECTIONS_H_
