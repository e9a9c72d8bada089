#include "stream_executor/tests/stress/worker.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::stress {
namespace {

constexpr size_t kStreams = 3;
constexpr size_t kMaxBuffers = 8;
constexpr size_t kMaxModules = 2;

void Affine(Words& words, uint32_t a, uint32_t b) {
  for (uint32_t& word : words) word = word * a + b;
}

void ExpectWords(absl::Span<const uint32_t> actual, const Words& expected,
                 Place place = Place::current()) {
  const auto [is, ought] =
      std::mismatch(actual.begin(), actual.end(), expected.begin());
  if (is == actual.end()) return;
  Expect(false,
         absl::StrCat("word ", is - actual.begin(), " of ", actual.size(),
                      " is ", *is, ", and the model's is ", *ought),
         place);
}

}  // namespace

Worker::Worker(Model& model, uint32_t seed, uint32_t index)
    : model_(model), executor_(model.executor) {
  std::seed_seq sequence = {seed, index};
  random_.seed(sequence);
  for (size_t i = 1; i < kStreams; ++i)
    streams_.push_back(Must(executor_.CreateStream()));
}

void Worker::TakeRandomStep() {
  static constexpr std::pair<void (Worker::*)(), size_t> kStepsByPercent[] = {
      {&Worker::Allocate, 9},
      {&Worker::Deallocate, 6},
      {&Worker::Fill, 4},
      {&Worker::Launch, 14},
      {&Worker::CopyOnDevice, 6},
      {&Worker::Upload, 4},
      {&Worker::CheckNow, 6},
      {&Worker::CheckInCallback, 8},
      {&Worker::HandOver, 4},
      {&Worker::ReplaceStream, 2},
      {&Worker::LoadModule, 5},
      {&Worker::ReleaseModule, 9},
      {&Worker::UseModule, 7},
      {&Worker::MakeRefusedCalls, 2},
      {&Worker::RunCommandBuffer, 5},
      {&Worker::RunExecutable, 8},
      {&Worker::WaitForEverything, 1}};
  size_t left = Below(100);
  for (const auto& [step, percent] : kStepsByPercent) {
    if (left < percent) return (this->*step)();
    left -= percent;
  }
}

void Worker::Finish() {
  for (; !buffers_.empty(); Free(0)) Check(buffers_[0]);
  modules_.clear();
}

uint64_t Worker::references() const {
  uint64_t count = 0;
  for (const Loaded& module : modules_)
    count += static_cast<bool>(module.load.get()) + (module.kernel != nullptr);
  return count;
}

Stream& Worker::stream(size_t index) const {
  return index == 0 ? *model_.shared_stream : *streams_[index - 1];
}

void Worker::MoveTo(Held& held, size_t to) {
  Stream& from = stream(std::exchange(held.stream, to));
  if (&from == &stream(to)) return;
  if (Below(2) == 0) return Must(stream(to).WaitFor(from));
  const std::unique_ptr<Event> event = Must(executor_.CreateEvent());
  Must(from.RecordEvent(*event));
  Must(Below(4) == 0 ? event->Wait() : stream(to).WaitFor(*event));
}

Worker::Held& Worker::PickBuffer() {
  if (buffers_.empty()) Allocate();
  Held& held = buffers_[Below(buffers_.size())];
  if (Below(4) == 0) MoveTo(held, Below(kStreams));
  return held;
}

void Worker::Check(const Held& held) {
  Words actual(held.expected.size());
  Must(stream(held.stream).MemcpyD2H(held.memory, absl::MakeSpan(actual)));
  Must(stream(held.stream).BlockHostUntilDone());
  ExpectWords(actual, held.expected);
}

void Worker::Free(size_t index) {
  const Held& held = buffers_[index];
  model_.RemoveAllocation(held.memory);
  Must(Below(2) == 0 ? executor_.Deallocate(held.memory)
                     : stream(held.stream).Deallocate(held.memory));
  buffers_.erase(buffers_.begin() + index);
}

void Worker::Allocate() {
  if (buffers_.size() == kMaxBuffers) Deallocate();
  const uint64_t count = kRow * (2 + Below(Below(64) == 0 ? 1024 : 6));
  const size_t on = Below(kStreams);
  const DeviceMemory<uint32_t> memory =
      Must(Below(2) == 0 ? executor_.AllocateArray<uint32_t>(count)
                         : stream(on).AllocateArray<uint32_t>(count));
  model_.AddAllocation(memory);
  const uint32_t value = Word();
  Must(stream(on).Memset32(memory, value));
  buffers_.push_back({{memory, Words(count, value)}, on});
}

void Worker::Deallocate() {
  if (!buffers_.empty()) Free(Below(buffers_.size()));
}

void Worker::Fill() {
  Held& held = PickBuffer();
  const size_t first = Below(held.expected.size());
  const size_t count = Below(held.expected.size() - first + 1);
  const uint32_t value = Word();
  Must(stream(held.stream)
           .Memset32(Must(held.memory.Slice(first, count)), value));
  std::fill_n(held.expected.begin() + first, count, value);
}

void Worker::Launch() {
  Held& held = PickBuffer();
  const uint32_t a = Word() | 1;
  const uint32_t b = Word();
  Must(stream(held.stream)
           .Launch(Over(held.memory), *model_.affine, held.memory, a, b));
  Affine(held.expected, a, b);
}

void Worker::CopyOnDevice() {
  Held& from = PickBuffer();
  Held& to = PickBuffer();
  MoveTo(from, to.stream);
  const size_t count =
      Below(1 + std::min(from.expected.size(), to.expected.size()));
  Must(stream(to.stream).MemcpyD2D(Must(from.memory.Slice(0, count)),
                                   to.memory));
  if (&from != &to)
    std::copy_n(from.expected.begin(), count, to.expected.begin());
}

void Worker::Upload() {
  Held& held = PickBuffer();
  Stream& on = stream(held.stream);
  std::generate(held.expected.begin(), held.expected.end(),
                [&] { return Word(); });
  if (Below(2) == 0) {
    // It is freed with the copy in flight.
    const HostMemory pinned =
        Must(executor_.AllocateHostMemory(held.memory.size()));
    std::copy(held.expected.begin(), held.expected.end(),
              pinned.span<uint32_t>().begin());
    Must(on.MemcpyH2D(pinned.span<uint32_t>(), held.memory));
  } else {
    Words pageable = held.expected;
    Must(on.MemcpyH2D(absl::MakeSpan(pageable), held.memory));
    Must(on.DoHostCallback([kept = std::move(pageable)] {}));
  }
}

void Worker::CheckNow() { Check(PickBuffer()); }

void Worker::CheckInCallback() {
  const Held& held = PickBuffer();
  HostMemory pinned = Must(executor_.AllocateHostMemory(held.memory.size()));
  Must(stream(held.stream).MemcpyD2H(held.memory, pinned.span<uint32_t>()));
  Must(stream(held.stream)
           .DoHostCallback(
               [pinned = std::move(pinned), expected = held.expected] {
                 ExpectWords(pinned.span<uint32_t>(), expected);
               }));
}

void Worker::HandOver() {
  Held& held = PickBuffer();
  Parcel parcel = {{held.memory, std::move(held.expected)},
                   Must(executor_.CreateEvent())};
  Must(stream(held.stream).RecordEvent(*parcel.ready));
  std::optional<Parcel> received = model_.Exchange(std::move(parcel));
  if (!received) {
    buffers_.erase(buffers_.begin() + (&held - buffers_.data()));
    return;
  }
  held = {std::move(received->buffer), Below(kStreams)};
  Must(stream(held.stream).WaitFor(*received->ready));
}

void Worker::ReplaceStream() {
  streams_[Below(streams_.size())] = Must(executor_.CreateStream(
      {.priority = static_cast<StreamPriority>(Below(3))}));
}

void Worker::LoadModule() {
  const size_t spec = Below(model_.specs.size());
  Loaded module = {.spec = spec, .is_private = spec != 0 && Below(4) == 0};
  const ModuleHandle handle = Must(executor_.LoadModule(
      model_.specs[spec], {.private_instance = module.is_private}));
  module.load = ScopedModuleHandle(&executor_, handle);
  module.kernel =
      Must(executor_.GetKernel(handle, spec == 0 ? "twice" : "bump"));
  if (spec != 0) module.instance = model_.InstanceOf(handle);
  for (const Loaded& other : modules_) {
    const bool shared =
        other.spec == spec && !other.is_private && !module.is_private;
    Expect((handle == (other.kernel ? other.kernel->module()
                                    : other.load.get())) == shared,
           shared ? "two loads of one spec differ"
                  : "unrelated loads share a module");
  }
  if (modules_.size() == kMaxModules) modules_.erase(modules_.begin());
  modules_.push_back(std::move(module));
}

void Worker::ReleaseModule() {
  if (modules_.empty()) return;
  const auto module = modules_.begin() + Below(modules_.size());
  if (Below(2) == 0) {
    module->load = {};
  } else {
    if (module->kernel && Below(2) == 0)
      Must(executor_.UnloadKernel(*module->kernel));
    module->kernel.reset();
  }
  if (!module->kernel && !module->load.get()) modules_.erase(module);
}

Worker::Loaded& Worker::PickModule() {
  if (modules_.empty()) LoadModule();
  Loaded& module = modules_[Below(modules_.size())];
  if (!module.kernel)
    module.kernel = Must(executor_.GetKernel(
        module.load.get(), module.spec == 0 ? "twice" : "bump"));
  return module;
}

void Worker::UseModule() {
  const Loaded& module = PickModule();
  Held& held = PickBuffer();
  Stream& on = stream(held.stream);
  if (module.instance == nullptr) {
    Must(on.Launch(Over(held.memory), *module.kernel, held.memory));
    Affine(held.expected, 2, 1);
    Must(on.Launch(Over(held.memory), *model_.affine, held.memory, 1, 1));
    return;
  }
  const absl::MutexLock lock(&module.instance->mutex);
  uint32_t& counter = module.instance->counter;
  if (Below(4) == 0) {
    counter = Word() / 4;
    Must(on.Memset32(
        Must(executor_.GetUntypedSymbol("counter", module.kernel->module())),
        counter));
  }
  Must(on.Launch({}, *module.kernel, held.memory));
  held.expected[0] = ++counter;
  // A private instance is often unloaded with this launch in flight.
  if (module.is_private) {
    for (size_t i = 0; i < kStreams; ++i) Must(stream(i).WaitFor(on));
  } else {
    Check(held);
  }
}

void Worker::MakeRefusedCalls() {
  const Held& held = PickBuffer();
  Expect(
      absl::IsInvalidArgument(stream(held.stream)
                                  .Launch({.threads = ThreadDim(0)},
                                          *model_.affine, held.memory, 0, 0)),
      "a launch of no threads isn't refused");
  Expect(absl::IsInvalidArgument(
             executor_.Deallocate(Must(held.memory.Slice(kRow, kRow)))),
         "freeing a slice isn't refused");
  Expect(absl::IsNotFound(
             executor_.GetKernel(PickModule().kernel->module(), "absent")
                 .status()),
         "a missing kernel is found");
}

void Worker::RunCommandBuffer() {
  Held& held = PickBuffer();
  const LaunchDimensions dims = Over(held.memory);
  const std::unique_ptr<CommandBuffer> commands =
      Must(executor_.CreateCommandBuffer());
  // One time in two the rest is in a branch on the buffer's first word.
  const bool branches = Below(2) == 0;
  if (branches) Must(commands->BeginIf(held.memory));
  const CommandBuffer::Node first = Must(commands->AddLaunch(
      dims, *model_.affine, PackKernelArgs(held.memory, 1, 0)));
  for (const uint32_t row : {0, 1}) {
    const DeviceMemoryBase part = Must(held.memory.Slice(row * kRow, kRow));
    Must(commands->AddLaunch(Over(part), *model_.affine,
                             PackKernelArgs(part, 1, row + 1), {first}));
  }
  if (branches) Must(commands->End());
  Must(commands->Finalize());
  for (size_t runs = 1 + Below(3); runs > 0; --runs) {
    const uint32_t b = Word();
    MoveTo(held, Below(kStreams));
    Must(commands->UpdateLaunch(first, dims, *model_.affine,
                                PackKernelArgs(held.memory, 5, b)));
    Must(commands->Submit(stream(held.stream)));
    if (branches && held.expected[0] == 0) continue;
    Affine(held.expected, 5, b);
    for (size_t i = 0; i < 2 * kRow; ++i) held.expected[i] += 1 + i / kRow;
  }
}

void Worker::RunExecutable() {
  Held& held = PickBuffer();
  const std::unique_ptr<Executable> own =
      Below(8) == 0 ? NewExecutable() : nullptr;
  const size_t x = kRow * Below(2);
  const size_t y = kRow - x;
  const uint32_t s = Word();
  RunScalars scalars;
  scalars.Set(Scalar{0}, s);
  const BufferAllocations bound(
      {Must(held.memory.Slice(x, kRow)), Must(held.memory.Slice(y, kRow))});
  Must((own ? own : model_.shared_executable)
           ->Run(stream(held.stream), bound, {.scalars = &scalars}));
  for (size_t i = 0; i < kRow; ++i) {
    held.expected[y + i] = 2 * held.expected[x + i];
    held.expected[x + i] = 3 * held.expected[x + i] + s;
  }
}

void Worker::WaitForEverything() {
  Must(Below(4) == 0 ? executor_.TrimMemory()
                     : executor_.SynchronizeAllActivity());
}

}  // namespace stream_executor::inline v1::stress
