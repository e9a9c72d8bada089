#include "stream_executor/tests/layers/fixture.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/tests/layers/kernels.h"

namespace stream_executor::inline v1::layers_test {

testing::AssertionResult IsFinding(
    const absl::Status& status, std::initializer_list<std::string_view> words) {
  if (!absl::IsAborted(status)) return testing::AssertionFailure() << status;
  for (const std::string_view word : words) {
    if (!absl::StrContains(status.message(), word))
      return testing::AssertionFailure() << "no '" << word << "' in " << status;
  }
  return testing::AssertionSuccess();
}

std::string NameOf(const Stream& stream) {
  return absl::StrCat("stream ", stream.id());
}

Gate::Gate(Stream& stream) : open_(std::make_shared<absl::Notification>()) {
  Must(stream.DoHostCallback([open = open_] { open->WaitForNotification(); }));
}

void Gate::Open() {
  if (!open_->HasBeenNotified()) open_->Notify();
}

std::unique_ptr<StreamExecutor> NewExecutor(const ExecutorOptions& options) {
  const StreamExecutor* chosen = Must(SelectExecutor());
  return Must(
      chosen->GetPlatform()->CreateExecutor(chosen->device_ordinal(), options));
}

Rig::Rig(const ExecutorOptions& options)
    : executor(NewExecutor(options)),
      a(Must(executor->CreateStream())),
      b(Must(executor->CreateStream())),
      event(Must(executor->CreateEvent())),
      module(executor.get(), Must(executor->LoadModule(Kernels()))),
      increment(Must(executor->GetKernel(module.get(), "increment"))),
      store(Must(executor->GetKernel(module.get(), "store"))),
      count_down(Must(executor->GetKernel(module.get(), "count_down"))) {}

Ints Rig::Unwritten(int count) {
  return *memory_.emplace_back(executor.get(),
                               Must(executor->AllocateArray<int>(count)));
}

Ints Rig::Zeros(int count) {
  const Ints memory = Unwritten(count);
  Must(a->MemZero(memory));
  Must(a->BlockHostUntilDone());
  return memory;
}

absl::Status Rig::Increment(Stream& stream, ConstInts in, Ints out) {
  return stream.Launch(kAllThreads, *increment, in, out);
}

absl::Status Rig::Store(Stream& stream, Ints out, int index) {
  return stream.Launch(kOneThread, *store, out, index, 7);
}

Values Rig::Read(const DeviceMemoryBase& memory) {
  Values values(memory.size() / sizeof(int));
  Must(a->MemcpyD2H(memory, absl::MakeSpan(values)));
  Must(a->BlockHostUntilDone());
  return values;
}

}  // namespace stream_executor::inline v1::layers_test
