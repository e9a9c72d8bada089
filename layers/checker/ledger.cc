#include "stream_executor/layers/checker/ledger.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

using absl::StrCat;

// Of one launch's read-only arguments. Each byte is copied to the host twice.
constexpr uint64_t kMaxWatchedBytes = uint64_t{256} << 20;

std::string SizeAndPlace(Range range) {
  return StrCat(range.size(), " bytes at 0x", absl::Hex(range.begin));
}

std::string AsArgument(const Use& use) {
  return use.argument < 0 ? "" : StrCat(" as argument ", use.argument);
}

}  // namespace

std::shared_ptr<Ledger> Ledger::Of(const void* platform) {
  struct Registry {
    absl::Mutex mutex;
    std::map<const void*, std::weak_ptr<Ledger>> ledgers;
  };
  static auto* registry = new Registry;
  absl::MutexLock lock(&registry->mutex);
  std::shared_ptr<Ledger> ledger = registry->ledgers[platform].lock();
  if (ledger == nullptr)
    registry->ledgers[platform] = ledger = std::make_shared<Ledger>();
  return ledger;
}

std::string Ledger::Allocation::ToString() const {
  return StrCat(name, " (", SizeAndPlace(range), ")");
}

Ledger::Allocation* Ledger::Find(uintptr_t address) {
  const auto next = allocations_.upper_bound(address);
  return next != allocations_.end() && next->second.extent().begin <= address
             ? &next->second
             : nullptr;
}

History& Ledger::HistoryOf(const Use& use) {
  return use.on_host ? host_history_ : device_history_;
}

void Ledger::AddAllocation(Range range, const void* executor) {
  absl::MutexLock lock(&mutex_);
  device_history_.Forget(range);
  const uint64_t number = ++last_number_;
  allocations_.insert_or_assign(range.end + kGuardBytes,
                                Allocation{range, StrCat("allocation ", number),
                                           number, kGuardBytes, executor});
}

void Ledger::AddGlobal(Range range, const std::string& name) {
  absl::MutexLock lock(&mutex_);
  if (range.empty() || Find(range.begin) != nullptr) return;
  Allocation global = {range, StrCat("global '", name, "'")};
  global.written.Add(range);
  global.has_unseen_users = true;  // Its module's kernels.
  allocations_.emplace(range.end, std::move(global));
}

void Ledger::FreeGlobal(Range range) {
  absl::MutexLock lock(&mutex_);
  if (Allocation* global = Find(range.begin))
    global->freed_by = "the unload of its module";
}

void Ledger::FreePinned(Range range) {
  absl::MutexLock lock(&mutex_);
  freed_pinned_[range.end] = range;
}

void Ledger::Remove(Range range) {
  absl::MutexLock lock(&mutex_);
  device_history_.Forget(range);
  if (const Allocation* found = Find(range.begin);
      found && found->range == range)
    allocations_.erase(found->extent().end);
}

void Ledger::RemoveHost(Range range) {
  absl::MutexLock lock(&mutex_);
  host_history_.Forget(range);
  freed_pinned_.erase(range.end);
}

absl::Status Ledger::Free(Range range, Stream* stream) {
  absl::MutexLock lock(&mutex_);
  Allocation* allocation = Find(range.begin);
  if (allocation == nullptr || allocation->executor == nullptr ||
      allocation->range != range)
    return absl::OkStatus();
  if (!allocation->freed_by.empty()) {
    return Finding("double free",
                   StrCat(allocation->ToString(), " was freed already, by ",
                          allocation->freed_by));
  }
  if (stream == nullptr) {
    allocation->freed_by = "its executor";
    return absl::OkStatus();
  }
  SE_RETURN_IF_ERROR(
      CheckOrder(*stream, {"Deallocate", {Use{range, Use::kFree}}}));
  allocation->freed_by = stream->last.timeline->name;
  return absl::OkStatus();
}

std::vector<std::string> Ledger::ListLive(const void* executor) {
  absl::MutexLock lock(&mutex_);
  std::vector<const Allocation*> live;
  for (const auto& [end, allocation] : allocations_) {
    if (allocation.executor == executor && allocation.freed_by.empty())
      live.push_back(&allocation);
  }
  std::ranges::sort(live, {}, &Allocation::number);
  std::vector<std::string> descriptions;
  for (const Allocation* each : live) descriptions.push_back(each->ToString());
  return descriptions;
}

std::optional<Range> Ledger::FindUnwritten(Range range) {
  absl::MutexLock lock(&mutex_);
  const Allocation* allocation = Find(range.begin);
  if (allocation == nullptr || !allocation->freed_by.empty() ||
      !allocation->range.Contains(range))
    return std::nullopt;
  const std::vector<Range> parts = allocation->written.Missing(range);
  return parts.empty() ? std::nullopt : std::optional(parts.front());
}

void Ledger::NoteUnseenUse(Range range) {
  absl::MutexLock lock(&mutex_);
  if (Allocation* allocation = Find(range.begin)) {
    allocation->has_unseen_users = true;
    ++allocation->handovers;
  }
}

std::string Ledger::Describe(Range range) {
  absl::MutexLock lock(&mutex_);
  return DescribeLocked(range);
}

std::string Ledger::DescribeLocked(Range range) {
  const Allocation* allocation = Find(range.begin);
  if (allocation == nullptr) return SizeAndPlace(range);
  if (range == allocation->range) return allocation->ToString();
  const auto offset = [&](uintptr_t address) {
    const uintptr_t base = allocation->range.begin;
    return address < base ? StrCat("-", base - address)
                          : StrCat(address - base);
  };
  return StrCat("bytes ", offset(range.begin), " to ", offset(range.end),
                " of ", allocation->ToString());
}

absl::Status Ledger::CheckBounds(const Operation& operation) {
  for (const Use& use : operation.uses) {
    if (const auto pinned = freed_pinned_.upper_bound(use.range.begin);
        pinned != freed_pinned_.end() && pinned->second.begin < use.range.end) {
      return Finding(
          "use after free",
          StrCat(operation.name, " ", Verb(use.kind), " pinned host memory (",
                 SizeAndPlace(pinned->second), ")", AsArgument(use),
                 ", but its HostMemory was destroyed"));
    }
    const Allocation* allocation =
        use.on_host ? nullptr : Find(use.range.begin);
    if (allocation == nullptr) continue;
    const auto what = [&] {
      mutex_.AssertHeld();
      return StrCat(operation.name, " ", Verb(use.kind), " ",
                    DescribeLocked(use.range), AsArgument(use));
    };
    if (!allocation->freed_by.empty()) {
      return Finding(
          "use after free",
          StrCat(what(), ", but ", allocation->freed_by, " has freed it"));
    }
    if (!allocation->range.Contains(use.range))
      return Finding("out of range", what());
  }
  return absl::OkStatus();
}

absl::Status Ledger::CheckOrder(const Stream& stream,
                                const Operation& operation) {
  if (!stream.followed) return absl::OkStatus();
  for (const Use& use : operation.uses) {
    const auto conflict = HistoryOf(use).FindConflict(
        use, [&](const Moment& moment) { return stream.clock.Covers(moment); });
    if (!conflict) continue;
    const std::string& ours = stream.last.timeline->name;
    const std::string& theirs = conflict->user->moment.timeline->name;
    return Finding(
        use.kind == Use::kFree ? "unordered free" : "race",
        StrCat(operation.name, " on ", ours, " ", Verb(use.kind), " ",
               use.on_host
                   ? StrCat("host memory (", SizeAndPlace(conflict->range), ")")
                   : DescribeLocked(conflict->range),
               AsArgument(use), ", which ", conflict->user->name, " on ",
               theirs, " ", Verb(conflict->kind),
               ", with no order between them. First have ", ours, " WaitFor ",
               theirs, ", or an event recorded there after that work"));
  }
  return absl::OkStatus();
}

void Ledger::Append(Stream& stream, const Operation& operation) {
  if (!stream.followed) return;
  ++stream.last.number;
  stream.clock.Add(stream.last);
  const auto user =
      std::make_shared<const History::User>(operation.name, stream.last);
  for (const Use& use : operation.uses) HistoryOf(use).Add(use, user);
}

// `stream` is null if the order isn't followed.
void Ledger::NoteWrites(const Operation& operation, const Stream* stream) {
  for (const Use& use : operation.uses) {
    Allocation* allocation = use.on_host ? nullptr : Find(use.range.begin);
    if (allocation == nullptr) continue;
    if (use.kind == Use::kWrite) {
      allocation->written.Add(use.range);
      allocation->has_unseen_users |= stream == nullptr;
    }
    if (stream == nullptr || allocation->holder != stream->last.timeline) {
      allocation->holder = stream == nullptr ? nullptr : stream->last.timeline;
      ++allocation->handovers;
    }
  }
  for (const uintptr_t word : operation.words) {
    if (Allocation* allocation = Find(word)) {
      allocation->has_unseen_users = true;
      ++allocation->handovers;
    }
  }
}

// Whether no other stream may be writing `range` beside the stream's next work.
bool Ledger::IsQuiet(const Stream& stream, const Allocation& allocation,
                     Range range) {
  const auto may_have_native_work = [&](const Stream* other) {
    return other != &stream && other->exported;
  };
  return !allocation.has_unseen_users &&
         std::ranges::none_of(streams_, may_have_native_work) &&
         !device_history_.FindConflict(Use{range}, [&](const Moment& moment) {
           return stream.clock.Covers(moment);
         });
}

std::vector<Watch> Ledger::ChooseWatches(const Stream& stream,
                                         const Operation& launch) {
  RangeSet settled;  // What the kernel may write, or is watched already.
  std::vector<std::pair<Use, const Allocation*>> arguments;
  for (const Use& use : launch.uses) {
    if (use.argument < 0) continue;
    if (use.kind == Use::kWrite) settled.Add(use.range);
    if (const Allocation* allocation = Find(use.range.begin))
      arguments.emplace_back(use, allocation);
  }
  for (const uintptr_t word : launch.words) {
    if (const Allocation* allocation = Find(word))
      settled.Add(allocation->range);
  }

  std::vector<Watch> watches;
  const auto watch = [&](Watch::Kind kind, Range range, const Use& use,
                         const Allocation& allocation) {
    mutex_.AssertHeld();
    for (const Range part : settled.Missing(range)) {
      if (kind == Watch::kNeighbour && !IsQuiet(stream, allocation, part))
        continue;
      watches.push_back({kind, part, use, allocation.handovers});
      settled.Add(part);
    }
  };
  uint64_t budget = kMaxWatchedBytes;
  for (const auto& [use, allocation] : arguments) {
    if (use.kind != Use::kRead) continue;
    const uint64_t size = std::min(use.range.size(), budget);
    budget -= size;
    watch(Watch::kReadOnly, {use.range.begin, use.range.begin + size}, use,
          *allocation);
  }
  // A byte between two arguments is blamed on one that is written.
  std::ranges::stable_partition(arguments, [](const auto& argument) {
    return argument.first.kind == Use::kWrite;
  });
  for (const auto& [use, allocation] : arguments) {
    const Range whole = allocation->range;
    const Range near = {use.range.begin - allocation->guard,
                        use.range.end + allocation->guard};
    watch(Watch::kGuard, {near.begin, whole.begin}, use, *allocation);
    watch(Watch::kGuard, {whole.end, near.end}, use, *allocation);
    for (const Range side :
         {Range{near.begin, use.range.begin}, Range{use.range.end, near.end}})
      watch(Watch::kNeighbour, side.Within(whole), use, *allocation);
  }
  std::ranges::sort(watches, {}, [](const Watch& w) { return w.range.begin; });
  return watches;
}

absl::Status Ledger::Check(const Stream& stream, const Operation& operation) {
  absl::MutexLock lock(&mutex_);
  SE_RETURN_IF_ERROR(CheckBounds(operation));
  return CheckOrder(stream, operation);
}

absl::StatusOr<std::vector<Watch>> Ledger::Admit(Stream& stream,
                                                 const Operation& operation) {
  absl::MutexLock lock(&mutex_);
  SE_RETURN_IF_ERROR(CheckBounds(operation));
  SE_RETURN_IF_ERROR(CheckOrder(stream, operation));
  Append(stream, operation);
  NoteWrites(operation, stream.followed ? &stream : nullptr);
  return ChooseWatches(stream, operation);
}

absl::Status Ledger::AdmitUnordered(const Operation& operation) {
  absl::MutexLock lock(&mutex_);
  SE_RETURN_IF_ERROR(CheckBounds(operation));
  NoteWrites(operation, nullptr);
  return absl::OkStatus();
}

bool Ledger::WasUndisturbed(const Watch& watch) {
  if (watch.kind != Watch::kNeighbour) return true;
  absl::MutexLock lock(&mutex_);
  const Allocation* allocation = Find(watch.range.begin);
  return allocation != nullptr && allocation->handovers == watch.handovers;
}

void Ledger::AddStream(Stream& stream) {
  absl::MutexLock lock(&mutex_);
  streams_.push_back(&stream);
}

void Ledger::RemoveStream(Stream& stream) {
  absl::MutexLock lock(&mutex_);
  stream.clock.MarkAwaited();  // A stream goes only after its work.
  std::erase(streams_, &stream);
}

void Ledger::NameStream(Stream& stream, std::string name) {
  absl::MutexLock lock(&mutex_);
  stream.last.timeline->name = std::move(name);
}

void Ledger::NoteExport(Stream& stream) {
  absl::MutexLock lock(&mutex_);
  stream.exported = true;
}

Clock Ledger::Read(const Clock& clock) {
  absl::MutexLock lock(&mutex_);
  return clock;
}

Clock Ledger::AllWorkOf(const void* executor) {
  absl::MutexLock lock(&mutex_);
  Clock all;
  for (const Stream* stream : streams_) {
    if (stream->executor == executor) all.Add(stream->clock);
  }
  return all;
}

void Ledger::Record(const Stream& stream, Clock& event) {
  absl::MutexLock lock(&mutex_);
  event = stream.clock;
}

void Ledger::Follow(Stream& stream, const Clock& event) {
  absl::MutexLock lock(&mutex_);
  if (stream.followed) {
    stream.clock.Add(event);
  } else {
    event.MarkAwaited();  // Anything may follow that stream, unseen.
  }
}

void Ledger::MarkAwaited(const Clock& clock) {
  absl::MutexLock lock(&mutex_);
  clock.MarkAwaited();
}

}  // namespace stream_executor::inline v1::internal::layers
