#include "stream_executor/layers/checker/inspector.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "stream_executor/platform/base/backoff.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

constexpr uint64_t kMinSheetBytes = 16 << 10;
constexpr uint64_t kMaxBytesOfSheets = uint64_t{2} << 30;
constexpr absl::Duration kPatience = absl::Seconds(1);

absl::StatusOr<bool> WaitBriefly(EventInterface& event) {
  const absl::Time deadline = absl::Now() + kPatience;
  for (Backoff backoff;
       !ProcessState::HasPendingCallback() && absl::Now() < deadline;
       backoff.Pause()) {
    SE_ASSIGN_OR_RETURN(const bool done, event.Poll());
    if (done) return true;
  }
  return false;
}

}  // namespace

// A driver's free waits for running kernels, so sheets are kept until now.
Inspector::~Inspector() {
  for (const Sheet& sheet : sheets_)
    device_.DeallocateHost(sheet.data, sheet.size);
}

Inspector::Sheet* Inspector::TakeSheet(uint64_t size) {
  Collect();
  {
    absl::MutexLock lock(&mutex_);
    if (const auto spare = spare_.lower_bound(size); spare != spare_.end())
      return spare_.extract(spare).mapped();
  }
  Sheet* sheet = NewSheet(std::bit_ceil(std::max(size, kMinSheetBytes)));
  if (sheet == nullptr) {
    LOG_FIRST_N(WARNING, 1) << "the checker is short of pinned memory, and "
                               "leaves out some checks of what memory holds";
  }
  return sheet;
}

Inspector::Sheet* Inspector::NewSheet(uint64_t size) {
  if (absl::MutexLock lock(&mutex_); sheet_bytes_ + size > kMaxBytesOfSheets)
    return nullptr;
  auto event = device_.CreateEvent(/*timing=*/false);
  if (!event.ok()) return nullptr;
  const absl::StatusOr<void*> data = device_.AllocateHost(size);
  if (!data.ok()) return nullptr;
  absl::MutexLock lock(&mutex_);
  sheet_bytes_ += size;
  return &sheets_.emplace_back(
      Sheet{static_cast<char*>(*data), size, *std::move(event)});
}

absl::Status Inspector::Conclude(StreamInterface& stream, Sheet& sheet,
                                 Judge judge) {
  // After an error copies may be in flight, so the sheet isn't used again.
  SE_RETURN_IF_ERROR(stream.Record(*sheet.filled));
  mutex_.Lock();
  const bool is_held_up = pending_.contains(&stream);
  mutex_.Unlock();
  SE_ASSIGN_OR_RETURN(const bool filled,
                      is_held_up ? false : WaitBriefly(*sheet.filled));
  absl::Status verdict = filled ? judge(sheet.data) : absl::OkStatus();
  absl::MutexLock lock(&mutex_);
  if (filled) {
    spare_.emplace(sheet.size, &sheet);
  } else {
    pending_[&stream].push_back({&sheet, std::move(judge)});
  }
  return verdict;
}

void Inspector::Collect() {
  absl::MutexLock lock(&mutex_);
  for (auto& [stream, queue] : pending_) {
    for (; !queue.empty(); queue.pop_front()) {
      auto& [sheet, judge] = queue.front();
      const absl::StatusOr<bool> filled = sheet->filled->Poll();
      if (!filled.ok()) continue;  // The caller's own waits report a fault.
      if (!*filled) break;
      finding_.Update(judge(sheet->data));
      spare_.emplace(sheet->size, sheet);
    }
  }
  std::erase_if(pending_,
                [](const auto& entry) { return entry.second.empty(); });
}

absl::Status Inspector::TakeFinding() {
  absl::MutexLock lock(&mutex_);
  return std::exchange(finding_, absl::OkStatus());
}

}  // namespace stream_executor::inline v1::internal::layers
