// HSA signals: integers that threads, queues and copy engines wait on.

#ifndef STREAM_EXECUTOR_TESTS_SIMULATED_AMD_SIGNALS_H_
#define STREAM_EXECUTOR_TESTS_SIMULATED_AMD_SIGNALS_H_

#include <hsa/hsa.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"

namespace stream_executor::inline v1::simulated_amd {

// The device's clock, in nanoseconds.
uint64_t Timestamp();

hsa_signal_value_t Load(hsa_signal_t signal);
bool Satisfies(hsa_signal_value_t value, hsa_signal_condition_t condition,
               hsa_signal_value_t operand);

// Returns once `ready` holds, which is asked again whenever one of `signals`
// changes, or after `timeout_ns`.
void Await(absl::Span<const hsa_signal_t> signals,
           absl::FunctionRef<bool()> ready, uint64_t timeout_ns = UINT64_MAX);

// Reports the end of work that began at `start`. The signal may be null.
void Complete(hsa_signal_t signal, uint64_t start);

// One thread that runs each job once its condition holds. It lives for ever.
class Reactor {
 public:
  struct Job {
    std::vector<hsa_signal_t> signals;  // Those that `ready` reads.
    std::function<bool()> ready;
    std::function<bool()> run;  // True to wait and run again.
  };

  static Reactor& Start();
  virtual void Add(Job job) = 0;

 protected:
  ~Reactor() = default;
};

}  // namespace stream_executor::inline v1::simulated_amd

#endif  // STREAM_EXECUTOR_TESTS_SIMULATED_AMD_SIGNALS_H_
