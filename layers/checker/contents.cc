#include "stream_executor/layers/checker/contents.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/layers/checker/guarded_memory.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

using absl::StrCat;

constexpr uint64_t kMaxProbeBytes = 4096;

// Packs the watched bytes into `data`, with one copy for those that touch.
absl::Status QueueCopies(StreamInterface& stream,
                         const std::vector<Watch>& watches, char* data) {
  for (size_t i = 0; i < watches.size();) {
    const Use& argument = watches[i].argument;
    Range run = watches[i].range;
    // Two allocations may touch too, but no copy may span them.
    while (++i < watches.size() && watches[i].range.begin == run.end &&
           watches[i].argument.range == argument.range)
      run.end = watches[i].range.end;
    SE_RETURN_IF_ERROR(stream.CopyToHost(run.ToMemory(), data));
    data += run.size();
  }
  return absl::OkStatus();
}

// From the first byte that differs to the last.
Range FindChange(Range range, const char* before, const char* after) {
  uint64_t first = 0;
  uint64_t last = range.size() - 1;
  while (before[first] == after[first]) ++first;
  while (before[last] == after[last]) --last;
  return {range.begin + first, range.begin + last + 1};
}

absl::Status BrokenPromise(Ledger& ledger, const std::string& name,
                           const Watch& watch, Range change) {
  const Use& argument = watch.argument;
  const std::string deed = StrCat(name, " changed ", ledger.Describe(change));
  if (watch.kind == Watch::kReadOnly) {
    return Finding("write to read-only memory",
                   StrCat(deed, ", but argument ", argument.argument,
                          " is declared read. Declare it write"));
  }
  return Finding("write out of bounds",
                 StrCat(deed, ", ",
                        change.begin < argument.range.begin ? "before the start"
                                                            : "past the end",
                        " of argument ", argument.argument, ", which has ",
                        argument.range.size(), " bytes"));
}

absl::Status Compare(Ledger& ledger, const std::string& name,
                     const std::vector<Watch>& watches, const char* before,
                     const char* after) {
  for (const Watch& watch : watches) {
    if (std::memcmp(before, after, watch.range.size()) != 0 &&
        ledger.WasUndisturbed(watch)) {
      return BrokenPromise(ledger, name, watch,
                           FindChange(watch.range, before, after));
    }
    before += watch.range.size();
    after += watch.range.size();
  }
  return absl::OkStatus();
}

// Gives back a sheet whose copies, or the work between them, were refused.
absl::Status Abandon(const ContentChecks& checks, Inspector::Sheet& sheet,
                     absl::Status error) {
  checks.inspector
      .Conclude(checks.stream, sheet,
                [](const char*) { return absl::OkStatus(); })
      .IgnoreError();
  return error;
}

}  // namespace

absl::Status ContentChecks::WatchLaunch(
    const std::string& name, std::vector<Watch> watches,
    absl::FunctionRef<absl::Status()> launch) const {
  uint64_t size = 0;
  for (const Watch& watch : watches) size += watch.range.size();
  Inspector::Sheet* sheet = size == 0 ? nullptr : inspector.TakeSheet(2 * size);
  if (sheet == nullptr) return launch();
  absl::Status status = QueueCopies(stream, watches, sheet->data);
  if (status.ok()) status = launch();
  if (status.ok()) status = QueueCopies(stream, watches, sheet->data + size);
  if (!status.ok()) return Abandon(*this, *sheet, status);
  return inspector.Conclude(
      stream, *sheet,
      [&ledger = ledger, name, watches = std::move(watches),
       size](const char* data) {
        return Compare(ledger, name, watches, data, data + size);
      });
}

absl::Status ContentChecks::CheckWritten(const std::string& name,
                                         Range source) const {
  const std::optional<Range> unwritten = ledger.FindUnwritten(source);
  if (!unwritten) return absl::OkStatus();
  const uint64_t size = std::min(unwritten->size(), kMaxProbeBytes);
  Inspector::Sheet* sheet = inspector.TakeSheet(size);
  if (sheet == nullptr) return absl::OkStatus();
  const Range probe = {unwritten->begin, unwritten->begin + size};
  if (absl::Status status = stream.CopyToHost(probe.ToMemory(), sheet->data);
      !status.ok())
    return Abandon(*this, *sheet, status);
  return inspector.Conclude(
      stream, *sheet,
      [size, what = StrCat(name, " reads ", ledger.Describe(*unwritten))](
          const char* data) {
        const auto is_poison = [](uint8_t byte) { return byte == kPoison; };
        if (!std::all_of(data, data + size, is_poison)) return absl::OkStatus();
        return Finding("never written",
                       StrCat(what, ", which nothing has written"));
      });
}

}  // namespace stream_executor::inline v1::internal::layers
