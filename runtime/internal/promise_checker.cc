#include "stream_executor/runtime/internal/promise_checker.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/internal/access.h"

namespace stream_executor::inline v1::internal {
namespace {

// The two patterns of poison. As integers they are 0 and -1, so a kernel that
// indexes with them stays near its array. As a float, the second is NaN.
constexpr char kZeros = '\0';
constexpr char kOnes = '\xff';
// The poison for a step that can't run twice. If kUnlikelyBytes of it remain in
// a row, the step is taken not to have written them.
constexpr char kUnlikely = '\xa5';
constexpr size_t kUnlikelyBytes = 16;
// A kernel's results may vary by themselves, as with atomic sums of floats. So
// a difference counts only if it comes again this often.
constexpr int kConfirmations = 8;

}  // namespace

// Runs one step from the same inputs, as often as is wanted.
class PromiseChecker::Trial {
 public:
  using Results = std::vector<std::string>;  // By output.

  Trial(Stream& stream, absl::FunctionRef<absl::Status()> queue)
      : stream_(stream), queue_(queue) {}

  // With `only`, the rest of the poison is zeros.
  absl::StatusOr<Results> Run(char pattern, const Region* only = nullptr) {
    const bool restores = before_.has_value();
    if (!restores) {
      SE_ASSIGN_OR_RETURN(before_, ReadOutputs());
    }
    SE_RETURN_IF_ERROR(BelowLayers([&](StreamInterface& stream) {
      absl::Status status;
      for (size_t i = 0; restores && i < outputs.size(); ++i)
        status.Update(
            stream.CopyToDevice((*before_)[i].data(), outputs[i].memory));
      for (const Region& region : poison) {
        const auto byte = static_cast<uint8_t>(only ? kZeros : pattern);
        status.Update(stream.Fill(region.memory, {byte, 1}));
      }
      if (only != nullptr)
        status.Update(
            stream.Fill(only->memory, {static_cast<uint8_t>(pattern), 1}));
      return status;
    }));
    SE_RETURN_IF_ERROR(queue_());
    return ReadOutputs();
  }

  // Whether one byte of the results keeps following the poison.
  absl::StatusOr<bool> Confirm(size_t output, uint64_t byte, char with_zeros,
                               char with_ones) {
    for (int i = 0; i < 2 * kConfirmations; ++i) {
      SE_ASSIGN_OR_RETURN(const Results again,
                          Run(i % 2 == 0 ? kZeros : kOnes));
      if (again[output][byte] != (i % 2 == 0 ? with_zeros : with_ones))
        return false;
    }
    return true;
  }

  std::vector<Region> outputs;
  std::vector<Region> poison;

 private:
  // The layers don't see the work, so it adds no order and marks nothing
  // written.
  absl::Status BelowLayers(
      absl::FunctionRef<absl::Status(StreamInterface&)> work) {
    return Access::State(stream_).Queue([&](StreamInterface& outermost) {
      StreamInterface* stream = &outermost;
      for (Observer* layer : Access::State(*stream_.parent()).observers)
        stream = &layer->InnerStream(*stream);
      absl::Status status = work(*stream);
      status.Update(stream->Synchronize());
      return status;
    });
  }

  absl::StatusOr<Results> ReadOutputs() {
    Results results(outputs.size());
    SE_RETURN_IF_ERROR(BelowLayers([&](StreamInterface& stream) {
      for (size_t i = 0; i < outputs.size(); ++i)
        results[i].resize(outputs[i].memory.size());
      absl::Status status;
      for (size_t i = 0; i < outputs.size(); ++i)
        status.Update(stream.CopyToHost(outputs[i].memory, results[i].data()));
      return status;
    }));
    return results;
  }

  Stream& stream_;
  absl::FunctionRef<absl::Status()> queue_;
  std::optional<Results> before_;
};

absl::StatusOr<PromiseChecker::Region> PromiseChecker::RegionOf(
    const BufferAllocation::Slice& slice, const ExecuteParams& params) {
  const BufferAllocation allocation(slice.index(), BufferAllocation::kRest);
  SE_ASSIGN_OR_RETURN(
      const auto whole,
      params.GetDeviceAddress({allocation, slice.offset(), slice.size()}));
  SE_ASSIGN_OR_RETURN(const auto memory, params.GetDeviceAddress(slice));
  return Region{slice.index(),
                slice.offset() + (memory.address() - whole.address()), memory};
}

std::string PromiseChecker::Describe(const Region& region) const {
  return absl::StrCat(region.memory.size(), " bytes at offset ", region.offset,
                      " of ",
                      loaded_.program().DescribeAllocation(region.allocation));
}

bool PromiseChecker::IsScratch(const Region& region) const {
  return loaded_.program().Declared(region.allocation).kind ==
         BufferKind::kScratch;
}

std::vector<PromiseChecker::Region> PromiseChecker::UnwrittenIn(
    const Region& region) const {
  std::vector<Region> parts;
  if (!IsScratch(region)) return parts;
  const uint64_t end = region.offset + region.memory.size();
  uint64_t done = region.offset;
  auto range = written_.upper_bound({region.allocation, done});
  if (range != written_.begin()) --range;
  for (; range != written_.end() &&
         range->first < std::pair(region.allocation, end);
       ++range) {
    const auto [allocation, begin] = range->first;
    if (allocation != region.allocation) continue;
    if (begin > done)
      parts.push_back(region.Part(done - region.offset, begin - done));
    done = std::max(done, range->second);
  }
  if (done < end)
    parts.push_back(region.Part(done - region.offset, end - done));
  return parts;
}

void PromiseChecker::MarkWritten(const Region& region) {
  for (const Region& part : UnwrittenIn(region))
    written_[{part.allocation, part.offset}] = part.offset + part.memory.size();
}

absl::Status PromiseChecker::CheckSomeWritten(const Region& region) const {
  const std::vector<Region> unwritten = UnwrittenIn(region);
  if (unwritten.empty() || unwritten[0].memory != region.memory)
    return absl::OkStatus();
  return absl::AbortedError(
      absl::StrCat("unwritten scratch: it reads ", Describe(region),
                   ", which nothing has written in this run"));
}

absl::Status PromiseChecker::CheckFlag(const Step& step,
                                       const ExecuteParams& params) const {
  SE_ASSIGN_OR_RETURN(const Region flag,
                      RegionOf(step.control->flag(), params));
  return CheckSomeWritten(flag.Part(0, sizeof(int32_t)));
}

// A step can run twice only if all that it changes is in its declared slices,
// which a Trial restores.
bool PromiseChecker::CanRepeat(const Step& step) const {
  return (step.command != nullptr || step.uses.capturable) &&
         step.uses.resources.empty() &&
         std::ranges::none_of(step.uses.modules, [&](ModuleId module) {
           return loaded_.IsMutable(module);
         });
}

absl::Status PromiseChecker::Run(const Step& step, const ExecuteParams& params,
                                 absl::FunctionRef<absl::Status()> queue) {
  std::vector<Region> regions;
  for (const BufferUse& use : step.uses.buffers) {
    SE_ASSIGN_OR_RETURN(regions.emplace_back(), RegionOf(use.slice, params));
  }
  Trial trial(*params.stream, queue);
  for (size_t i = 0; i < regions.size(); ++i) {
    const BufferUse& use = step.uses.buffers[i];
    Region& region = regions[i];
    if (region.memory.size() == 0) continue;
    // By address, since the caller's buffers may be one memory.
    const bool is_alone =
        std::ranges::count_if(regions, [&](const Region& other) {
          return other.memory.size() != 0 &&
                 other.memory.Overlaps(region.memory);
        }) == 1;
    region.is_overwritten =
        use.overwrites && is_alone && !use.slice.window() &&
        loaded_.program().Symbol(region.allocation) == nullptr;
    if (use.access == MemoryAccess::kWrite) {
      trial.outputs.push_back(region);
    } else if (is_alone) {
      SE_RETURN_IF_ERROR(CheckSomeWritten(region));
    }
    for (const Region& part :
         region.is_overwritten ? std::vector{region} : UnwrittenIn(region))
      trial.poison.push_back(part);
  }
  if (!trial.poison.empty() &&
      !(step.command != nullptr && step.thunk->kind() == Thunk::kFill))
    return CanRepeat(step) ? RunTwice(trial) : RunOnce(trial);
  for (const Region& output : trial.outputs) MarkWritten(output);
  return queue();
}

absl::Status PromiseChecker::RunOnce(Trial& trial) {
  std::erase_if(trial.poison,
                [](const Region& region) { return !region.is_overwritten; });
  SE_ASSIGN_OR_RETURN(const Trial::Results results, trial.Run(kUnlikely));
  for (size_t i = 0; i < results.size(); ++i) {
    const size_t left = results[i].find(std::string(kUnlikelyBytes, kUnlikely));
    if (trial.outputs[i].is_overwritten && left != std::string::npos)
      return NotWritten(trial.outputs[i], left);
    MarkWritten(trial.outputs[i]);
  }
  return absl::OkStatus();
}

absl::Status PromiseChecker::RunTwice(Trial& trial) {
  SE_ASSIGN_OR_RETURN(const Trial::Results zeros, trial.Run(kZeros));
  SE_ASSIGN_OR_RETURN(const Trial::Results ones, trial.Run(kOnes));
  std::vector<Region> written;
  bool varies = false;
  for (size_t i = 0; i < zeros.size(); ++i) {
    const Region& output = trial.outputs[i];
    const uint64_t size = zeros[i].size();
    // A Write may leave scratch unwritten.
    std::vector<bool> may_be_left(size);
    for (const Region& part : UnwrittenIn(output)) {
      std::fill_n(may_be_left.begin() +
                      static_cast<ptrdiff_t>(part.offset - output.offset),
                  part.memory.size(), !output.is_overwritten);
    }
    uint64_t begin = 0;  // Of the bytes that were written, up to `byte`.
    for (uint64_t byte = 0; byte < size; ++byte) {
      if (zeros[i][byte] == ones[i][byte]) continue;
      const bool is_left = zeros[i][byte] == kZeros && ones[i][byte] == kOnes;
      if (is_left && may_be_left[byte]) {
        if (begin < byte) written.push_back(output.Part(begin, byte - begin));
        begin = byte + 1;
      } else if (!varies) {
        SE_ASSIGN_OR_RETURN(
            const bool follows_poison,
            trial.Confirm(i, byte, zeros[i][byte], ones[i][byte]));
        if (follows_poison) return ReadsPoison(trial, i, byte);
        varies = true;
      }
    }
    written.push_back(output.Part(begin, size - begin));
  }
  for (const Region& region : varies ? trial.outputs : written)
    MarkWritten(region);
  return absl::OkStatus();
}

absl::Status PromiseChecker::NotWritten(const Region& overwritten,
                                        uint64_t first) const {
  return absl::AbortedError(absl::StrCat(
      "false Overwrite: it declares Overwrite of ", Describe(overwritten),
      ", but leaves byte ", first, " of them as it was. Declare it Write"));
}

absl::Status PromiseChecker::ReadsPoison(Trial& trial, size_t output,
                                         uint64_t byte) const {
  SE_ASSIGN_OR_RETURN(const Trial::Results zeros, trial.Run(kZeros));
  const Region* culprit = &trial.poison[0];
  for (const Region& region : trial.poison) {
    SE_ASSIGN_OR_RETURN(const Trial::Results ones, trial.Run(kOnes, &region));
    if (ones[output][byte] == zeros[output][byte]) continue;
    if (region.is_overwritten &&
        region.memory == trial.outputs[output].memory &&
        zeros[output][byte] == kZeros && ones[output][byte] == kOnes)
      return NotWritten(region, byte);
    culprit = &region;
    break;
  }
  return absl::AbortedError(
      culprit->is_overwritten
          ? absl::StrCat(
                "false Overwrite: it declares Overwrite of ",
                Describe(*culprit),
                ", but its results depend on what they held. Declare it Write")
          : absl::StrCat("unwritten scratch: its results depend on ",
                         Describe(*culprit),
                         ", which nothing has written in this run"));
}

}  // namespace stream_executor::inline v1::internal
