#include "stream_executor/layers/trace/device_times.h"

#include <algorithm>
#include <list>
#include <optional>
#include <utility>

#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

// Viewers round times. Slices stay this far apart, and arrows this far inside.
constexpr Nanos kMargin = 2;

std::optional<Nanos> Between(EventInterface& start, EventInterface& stop) {
  const absl::StatusOr<absl::Duration> time = stop.ElapsedSince(start);
  if (!time.ok()) return std::nullopt;
  return absl::ToInt64Nanoseconds(*time);
}

}  // namespace

// What changes in these two is guarded by the backlog's mutex.

struct DeviceTimes::Row {
  DeviceTimes& owner;
  const Track track;
  std::unique_ptr<EventInterface> last_stop = nullptr;
  Nanos last_end = 0;
  uint64_t busy_in_sweep = 0;
};

struct DeviceTimes::Ending {
  const TraceFile* file;
  Track track;
  bool settled = false;
  std::optional<Nanos> time = {};  // Nothing if the device didn't tell.
};

// Work that hasn't been written, in the order in which it was queued. So a wait
// comes after what it waits for.
class DeviceTimes::Backlog {
 public:
  struct Span {
    std::shared_ptr<Row> row;
    Work work;
    Nanos queued;
    std::unique_ptr<EventInterface> start;
    std::unique_ptr<EventInterface> stop;
    std::shared_ptr<Ending> ending;
  };

  static Backlog& Global() {
    static auto* backlog = new Backlog;
    return *backlog;
  }

  void Add(Span span) {
    absl::MutexLock lock(&mutex_);
    spans_.push_back(std::move(span));
    if (spans_.size() >= 2 * left_by_sweep_ + 64) Sweep(nullptr);
  }

  bool Collect(const DeviceTimes* closing) {
    absl::MutexLock lock(&mutex_);
    Sweep(closing);
    return spans_.empty();
  }

  Activity Read(const Activity& activity) {
    absl::MutexLock lock(&mutex_);
    return activity;
  }

 private:
  // Leaves nothing of `closing`.
  void Sweep(const DeviceTimes* closing) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const uint64_t sweep = ++sweeps_;
    spans_.remove_if([&](Span& span) {
      Row& row = *span.row;
      const bool is_last_chance = &row.owner == closing;
      if (row.busy_in_sweep == sweep) return false;
      const Ending* awaited = span.work.awaits.get();
      const absl::StatusOr<bool> done = span.stop->Poll();
      if (!is_last_chance && done.ok() &&
          (!*done || (awaited != nullptr && !awaited->settled))) {
        row.busy_in_sweep = sweep;
        return false;
      }
      if (done.value_or(false)) Write(span);
      span.ending->settled = true;
      return true;
    });
    left_by_sweep_ = spans_.size();
  }

  static void Write(Span& span) {
    Row& row = *span.row;
    const std::optional<Nanos> length = Between(*span.start, *span.stop);
    if (!length) return;
    const Nanos gap = row.last_stop == nullptr
                          ? 0
                          : Between(*row.last_stop, *span.start).value_or(0);
    const Nanos start =
        std::max(span.queued, row.last_end + std::max(gap, kMargin));
    Nanos end = start + std::max(*length, 2 * kMargin);

    TraceFile& file = row.owner.file_;
    const Ending* awaited = span.work.awaits.get();
    if (awaited != nullptr && awaited->time) {
      end = std::max(end, *awaited->time + kMargin);
      if (awaited->file == &file) {
        file.AddArrow(awaited->track, *awaited->time - kMargin, row.track,
                      end - kMargin);
      }
    }
    Activity& activity = span.work.activity;
    file.AddSlice(row.track, activity.name, activity.category, start, end,
                  span.work.args);
    ++activity.count;
    activity.total += end - start;
    span.ending->time = row.last_end = end;
    row.owner.Recycle(std::move(span.start));
    row.owner.Recycle(std::exchange(row.last_stop, std::move(span.stop)));
  }

  absl::Mutex mutex_;
  std::list<Span> spans_ ABSL_GUARDED_BY(mutex_);
  size_t left_by_sweep_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t sweeps_ ABSL_GUARDED_BY(mutex_) = 0;
};

DeviceTimes::~DeviceTimes() { Backlog::Global().Collect(this); }

bool DeviceTimes::Collect() { return Backlog::Global().Collect(nullptr); }

Activity DeviceTimes::Read(const Activity& activity) {
  return Backlog::Global().Read(activity);
}

std::shared_ptr<DeviceTimes::Row> DeviceTimes::NewRow(Track track) {
  return std::make_shared<Row>(*this, track);
}

std::unique_ptr<EventInterface> DeviceTimes::RecordEvent(
    StreamInterface& stream) {
  std::unique_ptr<EventInterface> event;
  if (absl::MutexLock lock(&mutex_); !spare_.empty()) {
    event = std::move(spare_.back());
    spare_.pop_back();
  }
  if (event == nullptr)
    event = device_.CreateEvent(/*timing=*/true).value_or(nullptr);
  if (event == nullptr || !stream.Record(*event).ok()) return nullptr;
  return event;
}

void DeviceTimes::Recycle(std::unique_ptr<EventInterface> event) {
  absl::MutexLock lock(&mutex_);
  if (event != nullptr) spare_.push_back(std::move(event));
}

absl::Status DeviceTimes::Time(const std::shared_ptr<Row>& row,
                               StreamInterface& stream, Work work,
                               absl::FunctionRef<absl::Status()> queue,
                               std::shared_ptr<const Ending>& ending) {
  const Nanos queued = TraceNow();
  std::unique_ptr<EventInterface> start = RecordEvent(stream);
  SE_RETURN_IF_ERROR(queue());
  ending = nullptr;
  std::unique_ptr<EventInterface> stop = start ? RecordEvent(stream) : nullptr;
  if (stop == nullptr) return absl::OkStatus();
  const auto own = std::make_shared<Ending>(&file_, row->track);
  Backlog::Global().Add(
      {row, std::move(work), queued, std::move(start), std::move(stop), own});
  ending = own;
  return absl::OkStatus();
}

}  // namespace stream_executor::inline v1::internal::layers
