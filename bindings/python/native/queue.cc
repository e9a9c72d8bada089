#include "stream_executor/bindings/python/native/queue.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "absl/time/clock.h"

namespace stream_executor::inline v1::python {
namespace {

// The queues that hold objects. The list is never destroyed, so the memory that
// their work uses outlives the interpreter.
std::vector<std::shared_ptr<Queue>>& BusyQueues() {
  static auto* const queues = new std::vector<std::shared_ptr<Queue>>;
  return *queues;
}

// After a fault nothing more runs. A call that is only refused, as it is in a
// host callback, says nothing about the work.
bool HasStopped(const absl::Status& status) {
  return !status.ok() && !absl::IsFailedPrecondition(status);
}

// Sleeping would make a short wait up to a quarter longer.
absl::Status SpinThenWait(const Event& event, absl::Duration spin,
                          absl::Duration wait) {
  for (const absl::Time end = absl::Now() + std::min(spin, wait);
       !event.Poll().value_or(true) && absl::Now() < end;)
    std::this_thread::yield();
  return event.Wait(wait);
}

}  // namespace

std::vector<std::shared_ptr<Queue>> StillOpen(
    const std::vector<std::weak_ptr<Queue>>& queues) {
  std::vector<std::shared_ptr<Queue>> open;
  for (const std::weak_ptr<Queue>& weak : queues) {
    if (auto queue = weak.lock(); queue != nullptr && queue->is_open())
      open.push_back(std::move(queue));
  }
  return open;
}

Device::~Device() {
  // The executor's threads may need the GIL to drop a thunk.
  const ReleasedGil released;
  default_stream.reset();
  own_stream.reset();
  own.reset();
}

std::shared_ptr<Queue> Device::OwnQueue() {
  if (own_stream == nullptr) own_stream = Check(executor.CreateStream());
  return Queue::Create(*this, own_stream);
}

std::shared_ptr<Queue> Queue::Create(Device& device,
                                     std::shared_ptr<Stream> stream,
                                     nb::handle foreign) {
  auto queue = std::make_shared<Queue>();
  queue->device_ = device.shared_from_this();
  queue->foreign_ = nb::borrow(foreign);
  queue->stream_ = std::move(stream);
  if (device.queues.size() == device.queues.capacity())
    std::erase_if(device.queues,
                  [](const auto& other) { return other.expired(); });
  device.queues.push_back(queue);
  return queue;
}

std::shared_ptr<Queue> Queue::Borrow(Device& device, Stream& stream) {
  const std::vector<std::shared_ptr<Queue>> open = device.OpenQueues();
  const auto lender = std::ranges::find(
      open, &stream, [](const auto& other) { return other->stream_.get(); });
  auto queue = Create(device, std::shared_ptr<Stream>(&stream, [](Stream*) {}));
  // A stream that only captures has no queue.
  if (lender != open.end()) queue->lender_ = *lender;
  return queue;
}

std::unique_ptr<Event> Queue::RecordEnd() {
  if (stream_ == nullptr) return nullptr;
  absl::StatusOr<std::unique_ptr<Event>> end = device_->executor.CreateEvent();
  if (!end.ok() || !stream_->RecordEvent(**end).ok()) return nullptr;
  return *std::move(end);
}

void Queue::Hold(std::shared_ptr<const void> object) {
  if (stream_ == nullptr) return;
  std::unique_ptr<Event> end = RecordEnd();
  // A capture's memory is its owner's to keep.
  if (end == nullptr && stream_->IsCapturing()) return;
  // A thunk's queue may be closed before it can try again.
  Queue& keeper = end == nullptr ? lasting() : *this;
  if (keeper.held_.empty()) BusyQueues().push_back(keeper.shared_from_this());
  keeper.held_.push_back({std::move(end), std::move(object)});
}

bool Queue::HasFinished(Held& held) {
  if (held.end == nullptr) held.end = RecordEnd();
  // A stream's wait for itself only tells whether the device is usable.
  if (held.end == nullptr)
    return stream_ != nullptr && HasStopped(stream_->WaitFor(*stream_));
  const absl::StatusOr<bool> happened = held.end->Poll();
  return happened.value_or(HasStopped(happened.status()));
}

void Queue::ReleaseFinished() {
  // Dropped last, since that can run any Python code.
  std::vector<std::shared_ptr<const void>> finished;
  std::erase_if(BusyQueues(), [&](const std::shared_ptr<Queue>& queue) {
    std::deque<Held>& held = queue->held_;
    for (; !held.empty() && queue->HasFinished(held.front()); held.pop_front())
      finished.push_back(std::move(held.front().object));
    if (held.empty()) finished.push_back(queue);
    return held.empty();
  });
}

void Queue::Synchronize(std::optional<double> timeout) {
  Stream& waited = stream();
  const absl::StatusOr<std::unique_ptr<Event>> end =
      device_->executor.CreateEvent();
  // If there can be no event, the plain wait says why.
  if (end.ok() && waited.RecordEvent(**end).ok()) Await(**end, timeout);
  Unlocked([&] { return waited.BlockHostUntilDone(); });
  ReleaseFinished();
}

void Await(const Event& event, std::optional<double> timeout) {
  if (timeout && std::isnan(*timeout))
    Raise("ArgumentError", "the timeout is NaN");
  const absl::Time deadline =
      timeout ? absl::Now() + absl::Seconds(*timeout) : absl::InfiniteFuture();
  // A CPU needs its cores for the work.
  const bool is_gpu =
      event.parent()->GetDeviceDescription().kind == DeviceKind::kGpu;
  for (absl::Duration spin = absl::Microseconds(is_gpu ? 10'000 : 100);;
       spin = absl::ZeroDuration()) {
    absl::Status status;
    {
      const ReleasedGil released;
      status = SpinThenWait(
          event, spin,
          std::min(absl::Milliseconds(50), deadline - absl::Now()));
    }
    if (!absl::IsDeadlineExceeded(status)) return Check(status);
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (absl::Now() >= deadline)
      Raise("WaitTimeoutError", "the work didn't finish in ", *timeout, " s");
  }
}

StreamObject::~StreamObject() {
  if (queue == nullptr) return;
  queue->Hold(nullptr);
  Queue::ReleaseFinished();
}

EventObject NewEvent(Device& device) {
  return {device.shared_from_this(), Check(device.executor.CreateEvent())};
}

}  // namespace stream_executor::inline v1::python
