#include "stream_executor/conformance/internal/case.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <numeric>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "stream_executor/conformance/internal/session.h"
#include "stream_executor/platform/base/environment.h"

namespace stream_executor::inline v1::conformance {
namespace {

// How long work that ought to be held back is given to run ahead. Too short a
// time can miss a bug, but never fails a sound backend.
constexpr absl::Duration kTimeToRunAhead = absl::Milliseconds(20);
constexpr absl::Duration kPatience = absl::Seconds(30);

// MUST for the helpers here, whose failure names the case's last check.
void Need(Case& t, const absl::Status& status, std::string_view doing) {
  if (!status.ok())
    t.Fail(absl::StrCat(doing, " failed with ", status.ToString()));
}

template <typename T>
T Need(Case& t, absl::StatusOr<T> result, std::string_view doing) {
  Need(t, result.status(), doing);
  return *std::move(result);
}

std::string LeaksNow(StreamExecutor& executor, int64_t references_before,
                     int64_t allocations_before) {
  if (const absl::Status status = executor.SynchronizeAllActivity();
      !status.ok()) {
    return "after the case, the executor reports " + status.ToString();
  }
  const int64_t references =
      static_cast<int64_t>(executor.GetModuleStatistics().references) -
      references_before;
  const int64_t allocations =
      static_cast<int64_t>(executor.GetAllocatorStatistics().live_allocations) -
      allocations_before;
  if (references == 0 && allocations == 0) return "";
  return absl::StrFormat(
      "the case left %d module references and %d allocations behind",
      references, allocations);
}

// A driver lets go of what a caller's graph held some time after the graph.
std::string Leaks(StreamExecutor& executor, int64_t references_before,
                  int64_t allocations_before) {
  const bool may_lag =
      executor.GetDeviceDescription().capabilities.stream_capture;
  for (int tries = may_lag ? 500 : 1;; absl::SleepFor(absl::Milliseconds(4))) {
    std::string leaks =
        LeaksNow(executor, references_before, allocations_before);
    if (leaks.empty() || --tries == 0) return leaks;
  }
}

}  // namespace

struct Latch::State {
  std::atomic<bool> claimed = false;
  absl::Notification opened;
};

Latch::Latch() : state_(std::make_shared<State>()) {}
void Latch::Open() const {
  if (!state_->claimed.exchange(true)) state_->opened.Notify();
}
void Latch::Wait() const { state_->opened.WaitForNotification(); }
bool Latch::is_open() const { return state_->claimed; }

Gate::Gate(Case& t, Stream& stream) : latch_(t.NewLatch()) {
  Need(t, stream.DoHostCallback([latch = latch_] { latch.Wait(); }),
       "closing a gate");
}

struct Case::State {
  void AtEnd(std::function<void()> cleanup) {
    const absl::MutexLock lock(&mutex);
    cleanups.push_back(std::move(cleanup));
  }

  // Makes it safe to unwind: queued work may refer to the case's locals.
  void Drain() {
    std::vector<StreamExecutor*> busy;
    {
      const absl::MutexLock lock(&mutex);
      for (const Latch& latch : latches) latch.Open();
      busy = executors;
    }
    for (StreamExecutor* executor : busy)
      executor->SynchronizeAllActivity().IgnoreError();
  }

  absl::Mutex mutex;
  std::vector<std::function<void()>> cleanups ABSL_GUARDED_BY(mutex);
  std::vector<Latch> latches ABSL_GUARDED_BY(mutex);
  std::vector<StreamExecutor*> executors ABSL_GUARDED_BY(mutex);

  absl::Mutex kernels_mutex;  // Guards the session's kernels.
  std::atomic<int64_t> references_before = 0;
  int64_t allocations_before = 0;
  std::string folder;
  std::string leaks;
};

Case::Case(Session& session, Stream& case_stream)
    : platform(session.platform_),
      ordinal(session.ordinal_),
      executor(*session.executor_),
      stream(case_stream),
      device(executor.GetDeviceDescription()),
      can(device.capabilities),
      session_(session),
      state_(std::make_unique<State>()) {
  const absl::MutexLock lock(&state_->mutex);
  state_->executors.push_back(&executor);
  state_->references_before = references();
  state_->allocations_before = allocations();
}

Case::~Case() = default;

std::string Case::Finish() {
  state_->Drain();
  if (const absl::Status status = stream.BlockHostUntilDone(); !status.ok()) {
    state_->leaks = "after the case, its stream reports " + status.ToString();
  }
  std::vector<std::function<void()>> cleanups;
  {
    const absl::MutexLock lock(&state_->mutex);
    cleanups.swap(state_->cleanups);
  }
  for (; !cleanups.empty(); cleanups.pop_back()) cleanups.back()();
  // On a simulator that checks races, each launch costs by the bytes reserved.
  if (executor.GetAllocatorStatistics().reserved_bytes >
          device.memory_bytes / 512 &&
      device.kind == DeviceKind::kOther)
    executor.TrimMemory().IgnoreError();
  return state_->leaks.empty() ? Leaks(executor, state_->references_before,
                                       state_->allocations_before)
                               : state_->leaks;
}

void Case::Own(void* object, void (*destroy)(void*)) {
  state_->AtEnd([=] { destroy(object); });
}

void Case::Fail(const std::string& message) {
  const std::string_view check = session_.last_check();
  const std::string text = check.empty() || message.starts_with(check)
                               ? message
                               : absl::StrCat(message, "\nlast check: ", check);
  state_->Drain();
  throw CaseEnded{Outcome::kFailed, text};
}

void Case::Require(bool condition, std::string_view reason) {
  if (condition) return;
  state_->Drain();
  throw CaseEnded{Outcome::kSkipped, std::string(reason)};
}

void Case::PassAndExit() {
  session_.pass_and_exit_();
  Fail("the process didn't exit");
}

Kernel& Case::kernel(std::string_view name) {
  absl::Status status;
  {
    const absl::MutexLock lock(&state_->kernels_mutex);
    auto& kernels = session_.kernels_;
    if (const auto found = kernels.find(name); found != kernels.end())
      return *found->second;
    absl::StatusOr<std::unique_ptr<Kernel>> loaded =
        executor.GetKernel(kernels["set"]->module(), name);
    if (loaded.ok()) {
      ++state_->references_before;
      return *kernels.emplace(name, *std::move(loaded)).first->second;
    }
    status = loaded.status();
  }
  const bool optional = name == "store_f64" || name == "trap_if";
  Require(!(optional && absl::IsNotFound(status)),
          absl::StrCat("the device's compiler leaves out the kernel ", name));
  Fail(absl::StrCat("getting the kernel ", name, " failed with ",
                    status.ToString()));
}

const ImageSpec& Case::Image(Module module) {
  Require(module != Module::kStateful || can.module_globals,
          "the device has no module globals");
  const auto index = static_cast<size_t>(module);
  return session_.specs_[index].images()[session_.chosen_[index]];
}

MultiModuleLoaderSpec Case::Spec(Module module) {
  Image(module);
  return AllImages(module);
}

MultiModuleLoaderSpec Case::AllImages(Module module) {
  MultiModuleLoaderSpec spec;
  for (const ImageSpec& image :
       session_.specs_[static_cast<size_t>(module)].images()) {
    spec.AddImageInMemory(image.format, image.bytes.view());
  }
  return spec;
}

ModuleHandle Case::Load(const MultiModuleLoaderSpec& spec,
                        const LoadOptions& options) {
  const ModuleHandle module =
      Need(*this, executor.LoadModule(spec, options), "loading a module");
  return Keep(std::make_unique<ScopedModuleHandle>(&executor, module)).get();
}

int64_t Case::references() const {
  return static_cast<int64_t>(executor.GetModuleStatistics().references) -
         state_->references_before;
}

int64_t Case::allocations() const {
  return static_cast<int64_t>(
             executor.GetAllocatorStatistics().live_allocations) -
         state_->allocations_before;
}

StreamExecutor& Case::Watch(std::unique_ptr<StreamExecutor> other) {
  StreamExecutor& kept = Keep(std::move(other));
  state_->AtEnd([this, &kept] {
    if (state_->leaks.empty()) state_->leaks = Leaks(kept, 0, 0);
  });
  const absl::MutexLock lock(&state_->mutex);
  state_->executors.push_back(&kept);
  return kept;
}

StreamExecutor& Case::NewExecutor(const ExecutorOptions& options) {
  return Watch(Need(*this, platform.CreateExecutor(ordinal, options),
                    "creating an executor"));
}

StreamExecutor& Case::SecondDevice() {
  const int count =
      Need(*this, platform.VisibleDeviceCount(), "counting devices");
  for (int other = 0; other < count; ++other) {
    // One platform may gather the devices of unrelated drivers.
    if (other == ordinal ||
        Need(*this, platform.DescribeDevice(other), "describing a device")
                .vendor != device.vendor)
      continue;
    return Watch(
        Need(*this, platform.CreateExecutor(other), "creating an executor"));
  }
  throw CaseEnded{Outcome::kSkipped,
                  "there is no second device of this vendor"};
}

Stream& Case::NewStream(StreamExecutor* on) {
  return Keep(
      Need(*this, (on ? *on : executor).CreateStream(), "creating a stream"));
}

Timer& Case::NewTimer() {
  return Keep(Need(*this, executor.CreateTimer(), "creating a timer"));
}

Event& Case::NewEvent(StreamExecutor* on) {
  return Keep(
      Need(*this, (on ? *on : executor).CreateEvent(), "creating an event"));
}

CommandBuffer& Case::NewCommands(StreamExecutor* on) {
  return Keep(Need(*this, (on ? *on : executor).CreateCommandBuffer(),
                   "creating a command buffer"));
}

Kernel& Case::NewKernel(Module module, std::string_view name,
                        StreamExecutor* on) {
  StreamExecutor& owner = on ? *on : executor;
  const ScopedModuleHandle handle(
      &owner, Need(*this, owner.LoadModule(Spec(module)), "loading a module"));
  return Keep(
      Need(*this, owner.GetKernel(handle.get(), name), "getting a kernel"));
}

Latch Case::NewLatch() {
  const absl::MutexLock lock(&state_->mutex);
  return state_->latches.emplace_back();
}

std::string Case::WriteFile(std::string_view name, std::string_view bytes) {
  if (state_->folder.empty()) {
    using internal::EnvironmentVariable;
    std::string folder =
        absl::StrCat(EnvironmentVariable("TEST_TMPDIR",
                                         EnvironmentVariable("TMPDIR", "/tmp")),
                     "/streamexec-conform-XXXXXX");
    Require(mkdtemp(folder.data()) != nullptr,
            "no temporary folder can be made: set TMPDIR");
    state_->folder = folder;
    state_->AtEnd([folder] {
      std::error_code ignored;
      std::filesystem::remove_all(folder, ignored);
    });
  }
  std::string path = absl::StrCat(state_->folder, "/", name);
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes).flush()) Fail("can't write " + path);
  return path;
}

DeviceMemoryBase Case::Uninitialized(uint64_t bytes, StreamExecutor* on) {
  StreamExecutor& owner = on ? *on : executor;
  return *Keep(std::make_unique<ScopedDeviceMemory<char>>(
      &owner, Need(*this, owner.Allocate(bytes), "allocating")));
}

DeviceMemoryBase Case::UploadBytes(std::string_view bytes, StreamExecutor* on) {
  const DeviceMemoryBase memory = Uninitialized(bytes.size(), on);
  Stream& queue = on == nullptr || on == &executor ? stream : NewStream(on);
  Need(*this, queue.MemcpyH2D(bytes.data(), memory, bytes.size()), "uploading");
  Need(*this, queue.BlockHostUntilDone(), "waiting for an upload");
  return memory;
}

Ints Case::Upload(const Values& values, StreamExecutor* on) {
  return Ints(UploadBytes({reinterpret_cast<const char*>(values.data()),
                           values.size() * sizeof(int)},
                          on));
}

Ints Case::Zeros(size_t count, StreamExecutor* on) {
  return Upload(Values(count), on);
}

absl::Span<int> Case::Pinned(const Values& values) {
  HostMemory memory =
      Need(*this, executor.AllocateHostMemory(values.size() * sizeof(int)),
           "allocating pinned memory");
  const absl::Span<int> span =
      Keep(std::make_unique<HostMemory>(std::move(memory))).span<int>();
  std::copy(values.begin(), values.end(), span.begin());
  return span;
}

Ints Case::Slice(const Ints& memory, uint64_t first, uint64_t count) {
  return Need(*this, memory.Slice(first, count), "slicing");
}

std::string Case::ReadBytes(const DeviceMemoryBase& memory, Stream* on) {
  std::string bytes(memory.size(), '\xa5');
  Stream& queue = on ? *on : stream;
  Need(*this, queue.MemcpyD2H(memory, bytes.data(), bytes.size()),
       "reading memory");
  Need(*this, queue.BlockHostUntilDone(), "waiting for a read");
  return bytes;
}

Values Case::Read(const DeviceMemoryBase& memory, Stream* on) {
  const std::string bytes = ReadBytes(memory, on);
  Values values(bytes.size() / sizeof(int));
  if (!values.empty())
    std::memcpy(values.data(), bytes.data(), values.size() * sizeof(int));
  return values;
}

void Case::Set(Stream& on, const DeviceMemoryBase& x, int value) {
  Need(*this, on.Launch(Over(x), kernel("set"), x, value), "launching set");
}

void Case::Affine(Stream& on, const DeviceMemoryBase& x, int a, int b) {
  Need(*this, on.Launch(Over(x), kernel("affine"), x, a, b),
       "launching affine");
}

int Case::Call(const Kernel& kernel, int initial) {
  StreamExecutor* owner = kernel.parent();
  std::unique_ptr<Stream> other;
  if (owner != &executor)
    other = Need(*this, owner->CreateStream(), "creating a stream");
  Stream& queue = other ? *other : stream;
  const ScopedDeviceMemory<int> out(
      owner, Need(*this, owner->Allocate(sizeof(int)), "allocating"));
  Need(*this, queue.Memset32(*out, static_cast<uint32_t>(initial)), "filling");
  Need(*this, queue.Launch(kOneThread, kernel, *out),
       "launching " + kernel.name());
  return Read(*out, &queue)[0];
}

int Case::Call(ModuleHandle module, std::string_view name, StreamExecutor* on) {
  return Call(*Need(*this, (on ? *on : executor).GetKernel(module, name),
                    "getting a kernel"));
}

CommandBuffer::Node Case::AddSet(CommandBuffer& to, const DeviceMemoryBase& x,
                                 int value, CommandBuffer::After after) {
  return Need(
      *this,
      to.AddLaunch(Over(x), kernel("set"), PackKernelArgs(x, value), after),
      "adding a launch of set");
}

CommandBuffer::Node Case::AddAffine(CommandBuffer& to,
                                    const DeviceMemoryBase& x, int a, int b,
                                    CommandBuffer::After after) {
  return Need(
      *this,
      to.AddLaunch(Over(x), kernel("affine"), PackKernelArgs(x, a, b), after),
      "adding a launch of affine");
}

void Case::Run(CommandBuffer& commands) {
  Need(*this, commands.Finalize(), "finalizing");
  Need(*this, commands.Submit(stream), "submitting");
}

bool Case::Eventually(absl::FunctionRef<bool()> condition) {
  const absl::Time deadline = absl::Now() + kPatience;
  while (!condition()) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Microseconds(200));
  }
  return true;
}

bool Case::IsHeldBack(Stream& on) {
  Event& event = NewEvent(on.parent());
  Need(*this, on.RecordEvent(event), "recording an event");
  const absl::Status status = event.Wait(kTimeToRunAhead);
  if (absl::IsDeadlineExceeded(status)) return true;
  Need(*this, status, "waiting for an event");
  return false;
}

void Case::RunThreads(int count, absl::FunctionRef<void(int)> body) {
  const Latch start;
  std::vector<std::exception_ptr> failures(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      start.Wait();
      try {
        body(i);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    });
  }
  start.Open();
  for (std::thread& thread : threads) thread.join();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

// Few shapes of block, since some drivers compile a kernel again for each.
LaunchDimensions Over(const DeviceMemoryBase& memory) {
  const uint64_t count = memory.size() / sizeof(int);
  const uint64_t threads = count % 64 == 0 ? 64 : 1;
  return {.threads = ThreadDim(threads), .blocks = BlockDim(count / threads)};
}

MultiModuleLoaderSpec SpecOf(const ImageSpec& image) {
  return SpecOf(image, image.bytes.view());
}

MultiModuleLoaderSpec SpecOf(const ImageSpec& image, std::string_view bytes) {
  return MultiModuleLoaderSpec().AddImageInMemory(image.format, bytes);
}

MultiKernelLoaderSpec KernelSpecOf(const ImageSpec& image,
                                   std::string_view name, size_t arity) {
  return MultiKernelLoaderSpec(arity).AddImageInMemory(
      image.format, image.bytes.view(), name);
}

Values Iota(size_t count, int first) {
  Values values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Values Copy(absl::Span<const int> values) {
  return {values.begin(), values.end()};
}

std::string Noise(size_t size, uint64_t seed) {
  std::string bytes(size, '\0');
  for (size_t i = 0; i < size; i += sizeof(seed)) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    const uint64_t word = seed ^ (seed >> 29);
    std::memcpy(&bytes[i], &word, std::min(sizeof(word), size - i));
  }
  return bytes;
}

int Churned(int x, int turns) {
  auto state = static_cast<uint32_t>(x);
  for (int i = 0; i < turns; ++i)
    state = (state ^ (state >> 7)) * 1664525U + 1U;
  return static_cast<int>(state);
}

}  // namespace stream_executor::inline v1::conformance
