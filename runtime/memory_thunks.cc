#include "stream_executor/runtime/memory_thunks.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/runtime/internal/command_sink.h"

namespace stream_executor::inline v1 {
namespace {

using Slice = BufferAllocation::Slice;

// The slice's size, unless that depends on a scalar or on a symbol's size.
std::optional<uint64_t> KnownSize(const Slice& slice) {
  const uint64_t size = slice.window() ? slice.window()->size : slice.size();
  if (size == BufferAllocation::kRest) return std::nullopt;
  return size;
}

absl::Status CheckCopySizes(uint64_t source, uint64_t destination) {
  if (source <= destination) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "a copy of ", source, " bytes doesn't fit in ", destination, " bytes"));
}

absl::Status CheckFillSizes(uint64_t pattern, uint64_t destination) {
  if (destination % pattern == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "a fill's pattern of ", pattern, " bytes doesn't divide its slice of ",
      destination, " bytes"));
}

std::string_view BytesOf(const ScalarValue& value) {
  return {static_cast<const char*>(value.data()), value.size()};
}

// A longer period is copied from device memory, not written by a fill for every
// few bytes.
constexpr size_t kMaxShortPeriod = 64;

// The shortest prefix whose repetition gives the pattern: "ab" for "ababab".
std::string_view PeriodOf(const ScalarValue& pattern) {
  const std::string_view bytes = BytesOf(pattern);
  for (size_t period = 1; period <= bytes.size() / 2; ++period) {
    if (bytes.size() % period == 0 && bytes.starts_with(bytes.substr(period)))
      return bytes.substr(0, period);
  }
  return bytes;
}

FillPattern PatternOf(std::string_view bytes) {
  FillPattern pattern = {.size = static_cast<uint32_t>(bytes.size())};
  std::memcpy(&pattern.value, bytes.data(), bytes.size());
  return pattern;
}

// Writes `bytes` once, in the widest pieces that the address allows.
absl::Status WriteOnce(std::string_view bytes, const DeviceMemoryBase& memory,
                       internal::CommandSink& sink) {
  size_t width = 4;
  while ((memory.address() | bytes.size()) % width != 0) width /= 2;
  for (size_t offset = 0; offset < bytes.size(); offset += width) {
    SE_ASSIGN_OR_RETURN(const auto piece, memory.ByteSlice(offset, width));
    SE_RETURN_IF_ERROR(
        sink.Fill(piece, PatternOf(bytes.substr(offset, width))));
  }
  return absl::OkStatus();
}

}  // namespace

CopyThunk::CopyThunk(const Slice& source, const Slice& destination,
                     std::string label)
    : CommandThunk(kCopy, std::move(label)),
      source_(source),
      destination_(destination) {}

Thunk::Uses CopyThunk::uses() const {
  return {.buffers = {Read(source_), Write(destination_)}};
}

absl::Status CopyThunk::Validate() const {
  const std::optional<uint64_t> size = KnownSize(source_);
  if (!size) return absl::OkStatus();
  SE_RETURN_IF_ERROR(
      CheckCopySizes(*size, KnownSize(destination_).value_or(*size)));
  if (source_.index() != destination_.index() || source_.window() ||
      destination_.window())
    return absl::OkStatus();
  const uint64_t from = source_.offset();
  const uint64_t to = destination_.offset();
  if (from == to || std::max(from, to) - std::min(from, to) >= *size)
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("a copy of ", *size, " bytes from offset ", from,
                   " to offset ", to, " of one buffer overlaps itself"));
}

absl::Status CopyThunk::Emit(const ExecuteParams& params,
                             internal::CommandSink& sink) const {
  SE_ASSIGN_OR_RETURN(const auto source, params.GetDeviceAddress(source_));
  SE_ASSIGN_OR_RETURN(const auto destination,
                      params.GetDeviceAddress(destination_));
  SE_RETURN_IF_ERROR(CheckCopySizes(source.size(), destination.size()));
  return sink.Copy(source, destination);
}

FillThunk::FillThunk(const Slice& destination, ScalarValue pattern,
                     std::string label)
    : CommandThunk(kFill, std::move(label)),
      destination_(destination),
      pattern_(std::move(pattern)) {}

Thunk::Uses FillThunk::uses() const {
  return {.buffers = {Write(destination_)}};
}

absl::Status FillThunk::Initialize(const InitializeParams& params) {
  const std::string_view period = PeriodOf(pattern_);
  if (period.size() <= kMaxShortPeriod) return absl::OkStatus();
  StreamExecutor& executor = *params.executor;
  SE_ASSIGN_OR_RETURN(const auto memory,
                      executor.AllocateArray<uint8_t>(period.size()));
  ScopedDeviceMemory<uint8_t> owned(&executor, memory);
  SE_ASSIGN_OR_RETURN(const auto stream, executor.CreateStream());
  SE_RETURN_IF_ERROR(stream->MemcpyH2D(period.data(), memory, period.size()));
  SE_RETURN_IF_ERROR(stream->BlockHostUntilDone());
  long_periods_.FindOrAdd(&executor) = std::move(owned);
  return absl::OkStatus();
}

void FillThunk::Release(StreamExecutor& executor) {
  if (auto* period = long_periods_.Find(&executor)) *period = {};
}

absl::Status FillThunk::Validate() const {
  if (pattern_.size() == 0)
    return absl::InvalidArgumentError("a fill's pattern has no bytes");
  return CheckFillSizes(pattern_.size(), KnownSize(destination_).value_or(0));
}

absl::Status FillThunk::Emit(const ExecuteParams& params,
                             internal::CommandSink& sink) const {
  SE_ASSIGN_OR_RETURN(const auto memory, params.GetDeviceAddress(destination_));
  SE_RETURN_IF_ERROR(CheckFillSizes(pattern_.size(), memory.size()));
  if (memory.size() == 0) return sink.Fill(memory, {});
  const std::string_view bytes = PeriodOf(pattern_);
  if (4 % bytes.size() == 0 && memory.address() % bytes.size() == 0)
    return sink.Fill(memory, PatternOf(bytes));

  const auto* stored = long_periods_.Find(params.stream->parent());
  SE_RETURN_IF_ERROR(stored == nullptr || (*stored)->is_null()
                         ? WriteOnce(bytes, memory, sink)
                         : sink.Copy(**stored, memory));
  for (uint64_t done = bytes.size(); done < memory.size();) {
    const uint64_t size = std::min(done, memory.size() - done);
    SE_ASSIGN_OR_RETURN(const auto source, memory.ByteSlice(0, size));
    SE_ASSIGN_OR_RETURN(const auto destination, memory.ByteSlice(done, size));
    SE_RETURN_IF_ERROR(sink.Copy(source, destination));
    done += size;
  }
  return absl::OkStatus();
}

}  // namespace stream_executor::inline v1
