// Devices and their streams, as the Python objects share them. Every object
// holds its device, so Python may collect them in any order. No destructor
// waits for work: the Queue keeps what that work still needs.

#ifndef STREAM_EXECUTOR_BINDINGS_PYTHON_NATIVE_QUEUE_H_
#define STREAM_EXECUTOR_BINDINGS_PYTHON_NATIVE_QUEUE_H_

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "stream_executor/bindings/python/native/interpreter.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1::python {

class Queue;

// Those of `queues` that exist and aren't closed.
std::vector<std::shared_ptr<Queue>> StillOpen(
    const std::vector<std::weak_ptr<Queue>>& queues);

struct Device : std::enable_shared_from_this<Device> {
  Device(StreamExecutor& executor, std::unique_ptr<StreamExecutor> own)
      : executor(executor), own(std::move(own)) {}
  ~Device();

  // For calls that take no stream and wait for their work, such as
  // Device.array.
  std::shared_ptr<Queue> OwnQueue();

  std::vector<std::shared_ptr<Queue>> OpenQueues() const {
    return StillOpen(queues);
  }

  StreamExecutor& executor;
  // Null if `executor` is the one that the whole process shares.
  std::unique_ptr<StreamExecutor> own;
  std::vector<std::weak_ptr<Queue>> queues;
  std::shared_ptr<Stream> own_stream;
  // The vendor's default stream, once an array was exported to it. From then
  // on, frees wait for its work too.
  std::unique_ptr<Stream> default_stream;
};

// A stream, and the objects that its unfinished work needs. The queue that a
// Python thunk gets is closed when the thunk returns.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  // `foreign` is what owns a wrapped stream.
  static std::shared_ptr<Queue> Create(Device& device,
                                       std::shared_ptr<Stream> stream,
                                       nb::handle foreign = {});

  // For one call of a thunk, which doesn't own `stream`.
  static std::shared_ptr<Queue> Borrow(Device& device, Stream& stream);

  // The queue to wait for after this one is closed. For a thunk's queue that is
  // the one whose run called the thunk, and for any other it is this one.
  Queue& lasting() { return lender_ != nullptr ? *lender_ : *this; }

  Device& device() const { return *device_; }
  // Raises once a thunk's call has ended.
  Stream& stream() const {
    if (stream_ == nullptr) [[unlikely]]
      Raise("StateError", "a thunk's stream can be used only during its call");
    return *stream_;
  }
  bool is_open() const { return stream_ != nullptr; }
  void Close() {
    stream_ = nullptr;
    lender_ = nullptr;
  }

  // Keeps `object`, and the queue, until the work so far has finished.
  void Hold(std::shared_ptr<const void> object);
  // Drops the held objects whose work has finished, in every queue.
  static void ReleaseFinished();

  // Ctrl-C interrupts it.
  void Synchronize(std::optional<double> timeout = {});

 private:
  struct Held {
    std::unique_ptr<Event> end;  // Null until one can be recorded.
    std::shared_ptr<const void> object;
  };

  // An event after the work so far, or null if that fails.
  std::unique_ptr<Event> RecordEnd();
  bool HasFinished(Held& held);

  std::shared_ptr<Device> device_;
  std::shared_ptr<Queue> lender_;
  nb::object foreign_;
  std::shared_ptr<Stream> stream_;
  std::deque<Held> held_;
};

// Waits without the GIL. Ctrl-C interrupts it.
void Await(const Event& event, std::optional<double> timeout = {});

// Python's Stream.
struct StreamObject {
  explicit StreamObject(std::shared_ptr<Queue> queue)
      : queue(std::move(queue)) {}
  StreamObject(StreamObject&&) = default;
  ~StreamObject();

  std::shared_ptr<Queue> queue;
};

// Python's Event and Timer.
struct EventObject {
  std::shared_ptr<Device> device;
  std::shared_ptr<Event> event;
};
struct TimerObject {
  // Ctrl-C can interrupt a wait for this event, but not the timer's own wait.
  EventObject stop;
  std::shared_ptr<Timer> timer;
};
EventObject NewEvent(Device& device);

}  // namespace stream_executor::inline v1::python

#endif  // STREAM_EXECUTOR_BINDINGS_PYTHON_NATIVE_QUEUE_H_
