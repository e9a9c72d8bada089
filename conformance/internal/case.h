// What a conformance case is written with.
//
//   CASE(stream, RunsLaunchesInOrder) {
//     Ints x = t.Upload({1, 2});
//     t.Affine(t.stream, x, 10, 3);
//     MUST(t.stream.BlockHostUntilDone());
//     EXPECT_HOLDS(x, 13, 23);
//   }
//
// `t` owns what its helpers return. A case gives back all else that it takes:
// a module reference or an allocation that is left behind fails it.
//
// A failed check opens every gate, waits for the device, and then throws, so it
// must be on the case's thread or in RunThreads, and never in a host callback.

#ifndef STREAM_EXECUTOR_CONFORMANCE_INTERNAL_CASE_H_
#define STREAM_EXECUTOR_CONFORMANCE_INTERNAL_CASE_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "stream_executor/conformance/internal/registry.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1::conformance {

class Session;

using Ints = DeviceMemory<int>;
using Values = std::vector<int>;

inline constexpr uint64_t kMiB = uint64_t{1} << 20;

// The files of conformance/kernels.
enum class Module : uint8_t { kStateless, kSmall, kStateful };

#define CASE(subject, name) CASE_(subject, name, false)
// For a case after which the process can't be used. It runs in a child.
#define LAST_CASE_OF_PROCESS(subject, name) CASE_(subject, name, true)
#define CASE_(subject, name, ruins_process)                             \
  void subject##name(Case& t);                                          \
  [[maybe_unused]] const bool k##subject##name =                        \
      RegisterCase({#subject "." #name, subject##name, ruins_process}); \
  void subject##name(Case& t)

// The value of an absl::StatusOr, or nothing for an absl::Status.
#define MUST(...) AT_(#__VA_ARGS__).Must(__VA_ARGS__)
#define EXPECT(...) AT_(#__VA_ARGS__).True(static_cast<bool>(__VA_ARGS__))
#define EXPECT_EQ(actual, ...) AT_(#actual).Equal(actual, __VA_ARGS__)
// The ints in device memory, after the work of t.stream.
#define EXPECT_HOLDS(memory, ...) AT_(#memory).Holds(memory, {__VA_ARGS__})
// A status with that code, whose message has each of the further arguments.
#define EXPECT_ERROR(result, code, ...) \
  AT_(#result).Error(StatusOf(result), absl::StatusCode::code, {__VA_ARGS__})

#define AT_(text) Check(t, __FILE__ ":" TEXT_OF_(__LINE__) ": " text)
#define TEXT_OF_(line) QUOTED_(line)
#define QUOTED_(line) #line

// Blocks threads until it is opened. Copies share one state.
class Latch {
 public:
  Latch();
  void Open() const;
  void Wait() const;
  bool is_open() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Holds a stream's later work back, by a host callback, until it is opened or
// destroyed. Drivers set the rules: only one gate is closed at a time; copies
// behind it use pinned memory; and loads, allocations, a kernel's first launch
// and a command buffer's first submission come before it.
class Gate {
 public:
  Gate(Case& t, Stream& stream);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { Open(); }

  void Open() const { latch_.Open(); }

 private:
  Latch latch_;
};

class Case {
 public:
  Case(Session& session, Stream& case_stream);
  ~Case();

  Platform& platform;
  const int ordinal;
  StreamExecutor& executor;  // Shared with the cases before and after.
  Stream& stream;            // This case's own.
  const DeviceDescription& device;
  const DeviceCapabilities& can;

  // Skips the case, for that reason, unless `condition` holds.
  void Require(bool condition, std::string_view reason);

  // Kernels and modules. All that name Module::kStateful skip the case on a
  // device without globals.

  // Of Module::kStateless. It skips the case if the kernel was compiled out.
  // `set`, `affine`, `add` and `churn` have been launched before.
  Kernel& kernel(std::string_view name);
  // Every image of the module, in a spec that shares no identity with another.
  MultiModuleLoaderSpec Spec(Module module);
  // The same, and never a skip.
  MultiModuleLoaderSpec AllImages(Module module);
  // The one that this device chose, which lives as long as the session.
  const ImageSpec& Image(Module module);
  ModuleHandle Load(const MultiModuleLoaderSpec& spec,
                    const LoadOptions& options = {});
  ModuleHandle Load(Module module) { return Load(Spec(module)); }
  // References and allocations on `executor`, beyond those at the case's start.
  int64_t references() const;
  int64_t allocations() const;

  // Objects. They are of `executor`, unless `on` names another.

  StreamExecutor& NewExecutor(const ExecutorOptions& options = {});
  // Keeps an executor, and checks it for leaks at the end.
  StreamExecutor& Watch(std::unique_ptr<StreamExecutor> other);
  // Another device's executor, or a skip.
  StreamExecutor& SecondDevice();
  Stream& NewStream(StreamExecutor* on = nullptr);
  Timer& NewTimer();
  Event& NewEvent(StreamExecutor* on = nullptr);
  CommandBuffer& NewCommands(StreamExecutor* on = nullptr);
  Kernel& NewKernel(Module module, std::string_view name,
                    StreamExecutor* on = nullptr);
  Latch NewLatch();  // It opens when the case fails or ends.
  // A path in a folder that is removed when the case ends.
  std::string WriteFile(std::string_view name, std::string_view bytes);

  template <typename T>
  T& Keep(std::unique_ptr<T> object) {
    T& kept = *object;
    Own(object.release(), [](void* p) { delete static_cast<T*>(p); });
    return kept;
  }

  // Commands like the calls Set and Affine below.
  CommandBuffer::Node AddSet(CommandBuffer& to, const DeviceMemoryBase& x,
                             int value, CommandBuffer::After after = {});
  CommandBuffer::Node AddAffine(CommandBuffer& to, const DeviceMemoryBase& x,
                                int a, int b, CommandBuffer::After after = {});

  // Memory. Uploads have finished when these return.

  DeviceMemoryBase Uninitialized(uint64_t bytes, StreamExecutor* on = nullptr);
  DeviceMemoryBase UploadBytes(std::string_view bytes,
                               StreamExecutor* on = nullptr);
  Ints Upload(const Values& values, StreamExecutor* on = nullptr);
  Ints Zeros(size_t count, StreamExecutor* on = nullptr);
  absl::Span<int> Pinned(const Values& values);
  Ints Slice(const Ints& memory, uint64_t first, uint64_t count);

  // These follow the work of `on`, or else of `stream`.
  std::string ReadBytes(const DeviceMemoryBase& memory, Stream* on = nullptr);
  Values Read(const DeviceMemoryBase& memory, Stream* on = nullptr);

  // Work.

  // Queue `x = value` and `x = x * a + b` on each int.
  void Set(Stream& on, const DeviceMemoryBase& x, int value);
  void Affine(Stream& on, const DeviceMemoryBase& x, int a, int b);
  // Runs a kernel that takes one int*, on one thread of its own executor, and
  // gives the int, which was `initial`.
  int Call(const Kernel& kernel, int initial = 0);
  int Call(ModuleHandle module, std::string_view name,
           StreamExecutor* on = nullptr);
  // Finalizes `commands` and submits them to `stream`.
  void Run(CommandBuffer& commands);
  // Whether the work queued on `on` is still unfinished after a short wait.
  bool IsHeldBack(Stream& on);

  // Runs body(0) to body(count - 1) at once, and joins them.
  void RunThreads(int count, absl::FunctionRef<void(int)> body);

  // Whether `condition` comes to hold within some seconds.
  static bool Eventually(absl::FunctionRef<bool()> condition);

  // Ends the process with all as it is now. The case passes if that goes well.
  [[noreturn]] void PassAndExit();

  [[noreturn]] void Fail(const std::string& message);

 private:
  friend class Check;
  friend class Session;
  struct State;

  void Own(void* object, void (*destroy)(void*));
  // Destroys what the case owns, and tells of anything left behind.
  std::string Finish();

  Session& session_;
  std::unique_ptr<State> state_;
};

// One thread for each int of `memory`.
LaunchDimensions Over(const DeviceMemoryBase& memory);
inline constexpr LaunchDimensions kOneThread = {};

// Specs of one image. They borrow `bytes`, or else the image's own.
MultiModuleLoaderSpec SpecOf(const ImageSpec& image);
MultiModuleLoaderSpec SpecOf(const ImageSpec& image, std::string_view bytes);
MultiKernelLoaderSpec KernelSpecOf(const ImageSpec& image,
                                   std::string_view name, size_t arity = 1);

// first, first + 1, ...
Values Iota(size_t count, int first = 0);
Values Copy(absl::Span<const int> values);
// Bytes that don't repeat, so that a shifted or short copy shows.
std::string Noise(size_t size, uint64_t seed = 1);
// What the kernel `churn` makes of `x`.
int Churned(int x, int turns);

inline const absl::Status& StatusOf(const absl::Status& status) {
  return status;
}
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// What the macros expand to.
class Check {
 public:
  Check(Case& t, const char* place);

  void Must(const absl::Status& status) const;
  template <typename T>
  T Must(absl::StatusOr<T> result) const {
    Must(result.status());
    return *std::move(result);
  }
  void True(bool condition) const;
  void Holds(const DeviceMemoryBase& memory,
             std::initializer_list<int> expected) const;
  void Error(const absl::Status& status, absl::StatusCode code,
             std::initializer_list<std::string_view> words) const;

  void Equal(std::string_view actual, std::string_view expected) const;
  void Equal(const Values& actual, const Values& expected) const;
  void Equal(const std::vector<int64_t>& actual,
             const std::vector<int64_t>& expected) const;
  void Equal(const absl::Status& actual, const absl::Status& expected) const;
  template <typename A, typename B>
    requires(std::is_arithmetic_v<A> && std::is_arithmetic_v<B>)
  void Equal(A actual, B expected) const {
    EqualNumbers(actual, expected);
  }

 private:
  // A long double holds every 64-bit integer.
  void EqualNumbers(long double actual, long double expected) const;
  [[noreturn]] void Fail(const std::string& detail) const;

  Case& t_;
  const char* place_;
};

}  // namespace stream_executor::inline v1::conformance

#endif  // STREAM_EXECUTOR_CONFORMANCE_INTERNAL_CASE_H_
