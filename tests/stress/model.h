// What the threads of the stress test share: the device's objects, and a model
// of what they must hold. A difference ends the process. Thread-safe.

#ifndef STREAM_EXECUTOR_TESTS_STRESS_MODEL_H_
#define STREAM_EXECUTOR_TESTS_STRESS_MODEL_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <source_location>
#include <string_view>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "stream_executor/runtime/executable.h"

namespace stream_executor::inline v1::stress {

using Place = std::source_location;

void Expect(bool condition, std::string_view what,
            Place place = Place::current());
void Must(const absl::Status& status, Place place = Place::current());
template <typename T>
T Must(absl::StatusOr<T> result, Place place = Place::current()) {
  Must(result.status(), place);
  return *std::move(result);
}

using Words = std::vector<uint32_t>;

// Buffers are whole rows, and launches have a block for each row.
inline constexpr uint64_t kRow = 64;
LaunchDimensions Over(const DeviceMemoryBase& memory);

// Memory, and what it holds once the work queued so far has run.
struct Buffer {
  DeviceMemory<uint32_t> memory;
  Words expected;
};

// A buffer on its way to another thread.
struct Parcel {
  Buffer buffer;
  std::unique_ptr<Event> ready;
};

// On one row x, with a scalar s: x = 3 * x + s, by way of a second row, which
// ends as 2 * x.
std::unique_ptr<Executable> NewExecutable();

class Model {
 public:
  explicit Model(StreamExecutor& device);

  // Ranges that are allocated must not overlap.
  void AddAllocation(const DeviceMemoryBase& memory);
  void RemoveAllocation(const DeviceMemoryBase& memory);

  // The state of one instance of the stateful module.
  struct Instance {
    absl::Mutex mutex;
    uint32_t counter ABSL_GUARDED_BY(mutex) = 5;
  };
  // It starts fresh with each new handle, and holders of one handle share it.
  std::shared_ptr<Instance> InstanceOf(ModuleHandle module);

  // Gives the parcel that was left here last, if any.
  std::optional<Parcel> Exchange(Parcel parcel);

  // These two need all threads to be at rest. `references` are those that the
  // threads hold.
  void BeginRound();
  void EndRound(uint64_t references);

  StreamExecutor& executor;
  // The first is stateless. Each of the others has an identity of its own.
  std::vector<MultiModuleLoaderSpec> specs;
  std::unique_ptr<Kernel> affine;
  std::unique_ptr<Stream> shared_stream;
  std::unique_ptr<Executable> shared_executable;

 private:
  absl::Mutex mutex_;
  std::map<uintptr_t, uint64_t> allocations_ ABSL_GUARDED_BY(mutex_);
  std::map<uint64_t, std::shared_ptr<Instance>> instances_
      ABSL_GUARDED_BY(mutex_);
  std::optional<Parcel> parcel_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::stress

#endif  // STREAM_EXECUTOR_TESTS_STRESS_MODEL_H_
