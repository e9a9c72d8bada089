// A burst is this many runs of one way in a row. Its first run is a warm-up,
// and isn't timed. In the first round each way has one burst. If some came
// close to the fastest, a second round gives a few of them more bursts, in
// turns.

#include "stream_executor/runtime/internal/tuner.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/log/log.h"
#include "stream_executor/platform/base/disk_cache.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/internal/access.h"

namespace stream_executor::inline v1::internal {
namespace {

// A burst is this many runs of one way in a row. Its first run is a warm-up,
// and isn't timed. In the first round each way has one burst. If some came
// close to the fastest, a second round gives a few of them more bursts, in
// turns.
constexpr size_t kBurst = 4;
constexpr size_t kRunsOfFinalist = 3 * kBurst;
constexpr size_t kFinalists = 2;  // Beside the default.
// A way is close if it takes at most this many times as long as the fastest.
constexpr double kCloseRatio = 1.04;
// To replace the default, a way must take less than this share of its time. A
// smaller gain may be noise.
constexpr double kNeededRatio = 0.99;

}  // namespace

absl::Duration Tuner::Candidate::Median() const {
  if (times.empty()) return absl::InfiniteDuration();
  std::vector<absl::Duration> sorted = times;
  std::ranges::sort(sorted);
  return sorted[sorted.size() / 2];
}

Tuner::Tuner(const LoadedProgram& loaded, const Layout& layout,
             const ExecutableOptions& options)
    : chosen_(DefaultWay(loaded, layout, options)), wanted_runs_(kBurst) {
  // The checker runs command buffers as plain launches, so the ways wouldn't
  // differ.
  if (!options.tune || Access::State(loaded.executor()).is_checked) return;
  key_ = TuningKey(loaded, *chosen_);
  WayMaker maker(loaded, *chosen_, options);
  const std::vector<WayMaker::Recipe> others = maker.ListOthers();
  if (others.empty()) return;
  if (const auto name = DiskCache::FromEnvironment().Find(key_)) {
    const auto known =
        std::ranges::find(others, *name, &WayMaker::Recipe::name);
    if (auto way = known == others.end() ? nullptr : maker.Make(*known))
      chosen_ = std::move(way);
    report_.from_cache = *name == chosen_->name;
    if (report_.from_cache) return;
  }
  maker_.emplace(std::move(maker));
  candidates_.push_back({.way = chosen_});
  for (const WayMaker::Recipe& recipe : others) candidates_.push_back({recipe});
}

Tuner::Turn Tuner::Next(bool may_try) {
  absl::MutexLock lock(&mutex_);
  if (may_try) Advance();
  while (Candidate* next = may_try ? NextInLine() : nullptr) {
    if (next->way == nullptr) {
      // A load waits for the device, which a callback may be holding up.
      if (ProcessState::HasPendingCallback()) break;
      next->way = maker_->Make(next->recipe);
    }
    if (next->way != nullptr) return {.way = next->way, .is_trial = true};
    candidates_.erase(candidates_.begin() + (next - candidates_.data()));
  }
  return {.way = chosen_, .is_final = candidates_.empty()};
}

Tuner::Candidate* Tuner::NextInLine() {
  const auto next = std::ranges::min_element(
      candidates_, {}, [](const Candidate& c) { return c.runs / kBurst; });
  return next == candidates_.end() || next->runs >= wanted_runs_ ? nullptr
                                                                 : &*next;
}

// A run whose timer fails still counts, so tuning always ends.
absl::Status Tuner::Time(const Way& way, Stream& stream,
                         absl::FunctionRef<absl::Status()> queue) {
  Timing timing = {&way, stream.parent()->CreateTimer().value_or(nullptr),
                   stream.parent()->CreateEvent().value_or(nullptr)};
  const bool started = timing.timer != nullptr && timing.stopped != nullptr &&
                       stream.StartTimer(*timing.timer).ok();
  if (absl::Status status = queue(); !status.ok()) return status;
  const bool timed = started && stream.StopTimer(*timing.timer).ok() &&
                     stream.RecordEvent(*timing.stopped).ok();
  absl::MutexLock lock(&mutex_);
  Candidate* candidate = Find(way);
  if (candidate != nullptr && candidate->runs++ % kBurst != 0 && timed)
    in_flight_.push_back(std::move(timing));
  return absl::OkStatus();
}

void Tuner::Reject(const Way& way) {
  absl::MutexLock lock(&mutex_);
  if (&way == chosen_.get()) return;
  in_flight_.remove_if(
      [&](const Timing& timing) { return timing.way == &way; });
  std::erase_if(candidates_, [&](const Candidate& other) {
    return other.way.get() == &way;
  });
}

TuningReport Tuner::Report() {
  absl::MutexLock lock(&mutex_);
  Advance();
  report_.done = candidates_.empty();
  report_.chosen = chosen_->name;
  return report_;
}

Tuner::Candidate* Tuner::Find(const Way& way) {
  for (Candidate& candidate : candidates_) {
    if (candidate.way.get() == &way) return &candidate;
  }
  return nullptr;
}

void Tuner::Advance() {
  if (candidates_.empty() || NextInLine() != nullptr) return;
  for (; !in_flight_.empty(); in_flight_.pop_front()) {
    const Timing& timing = in_flight_.front();
    const absl::StatusOr<bool> stopped = timing.stopped->Poll();
    if (!stopped.ok()) continue;  // The caller's own waits report a fault.
    if (!*stopped) return;
    if (const auto time = timing.timer->Elapsed(); time.ok())
      Find(*timing.way)->times.push_back(*time);
  }
  CopyTimesToReport();
  std::ranges::stable_sort(candidates_.begin() + 1, candidates_.end(), {},
                           &Candidate::Median);
  if (wanted_runs_ == kRunsOfFinalist || report_.timed.empty()) return Finish();
  wanted_runs_ = kRunsOfFinalist;
  maker_.reset();
  candidates_.resize(std::min(candidates_.size(), 1 + kFinalists));
  size_t close = 0;
  for (Candidate& candidate : candidates_) {
    if (candidate.Median() <= report_.timed[0].median * kCloseRatio) {
      ++close;
    } else {
      candidate.runs = wanted_runs_;  // It sits the round out.
    }
  }
  if (close < 2) Finish();
}

void Tuner::CopyTimesToReport() {
  for (const Candidate& candidate : candidates_) {
    if (candidate.times.empty()) continue;
    std::erase_if(report_.timed, [&](const TuningReport::Way& way) {
      return way.name == candidate.way->name;
    });
    report_.timed.push_back({candidate.way->name, candidate.Median()});
  }
  std::ranges::stable_sort(report_.timed, {}, &TuningReport::Way::median);
}

void Tuner::Finish() {
  if (candidates_.size() > 1 &&
      candidates_[1].Median() < candidates_[0].Median() * kNeededRatio)
    chosen_ = candidates_[1].way;
  if (!report_.timed.empty())
    DiskCache::FromEnvironment().Put(key_, chosen_->name);
  for (const auto& [name, median] : report_.timed)
    VLOG(1) << "running " << name << " took " << median;
  VLOG(1) << "tuning chose to run " << chosen_->name;
  candidates_.clear();
  maker_.reset();
}

}  // namespace stream_executor::inline v1::internal
