#include "stream_executor/backends/host/internal/work.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::host {
namespace {

// The arguments of a copy or a fill.
struct Transfer {
  const char* source = nullptr;
  char* destination = nullptr;
  uint64_t size = 0;
  uint64_t pattern = 0;
};

constexpr uint64_t kBlockBytes = 32 << 10;

// The part of a transfer that a call's blocks cover.
Transfer PartOf(const SeHostCall& call) {
  Transfer part;
  std::memcpy(static_cast<void*>(&part), call.arguments, sizeof(part));
  const uint64_t begin = call.first_block * kBlockBytes;
  const uint64_t end =
      call.end_block == call.grid[0] ? part.size : call.end_block * kBlockBytes;
  if (part.source != nullptr) part.source += begin;
  part.destination += begin;
  part.size = end - begin;
  return part;
}

const char* CopyBlocks(const SeHostCall* call) {
  const Transfer part = PartOf(*call);
  std::memmove(part.destination, part.source, part.size);
  return nullptr;
}

const char* FillBlocks(const SeHostCall* call) {
  const Transfer part = PartOf(*call);
  const auto pattern = static_cast<uint32_t>(part.pattern);
  if (const uint8_t byte = pattern & 0xff; pattern == byte * 0x01010101U) {
    std::memset(part.destination, byte, part.size);
    return nullptr;
  }
  std::array<uint32_t, 16> line = {};
  line.fill(pattern);
  uint64_t done = 0;
  for (; done + sizeof(line) <= part.size; done += sizeof(line)) {
    std::memcpy(part.destination + done, line.data(), sizeof(line));
  }
  std::memcpy(part.destination + done, line.data(), part.size - done);
  return nullptr;
}

constinit const Routine kCopy = {.function = CopyBlocks, .name = "copy"};
constinit const Routine kFill = {.function = FillBlocks, .name = "fill"};

// The last block takes what is left over.
void SetTransfer(Work& work, const Routine& routine, const Transfer& transfer) {
  work.routine = &routine;
  work.grid = {static_cast<uint32_t>(std::clamp<uint64_t>(
                   transfer.size / kBlockBytes, 1, UINT32_MAX)),
               1, 1};
  work.block = {1, 1, 1};
  work.scratch_size = 0;
  work.arguments.resize(sizeof(transfer) / sizeof(uint64_t));
  std::memcpy(work.arguments.data(), &transfer, sizeof(transfer));
}

}  // namespace

void Work::SetCopy(const void* source, void* destination, uint64_t size) {
  SetTransfer(*this, kCopy,
              {.source = static_cast<const char*>(source),
               .destination = static_cast<char*>(destination),
               .size = size});
}

void Work::SetFill(const DeviceMemoryBase& memory, FillPattern pattern) {
  uint32_t word = pattern.value;
  if (pattern.size == 1) word = (word & 0xff) * 0x01010101;
  if (pattern.size == 2) word = (word & 0xffff) * 0x00010001;
  SetTransfer(*this, kFill,
              {.destination = static_cast<char*>(memory.opaque()),
               .size = memory.size(),
               .pattern = word});
}

void Fault::Raise(const Routine& routine, std::string_view cause) {
  const std::string* none = nullptr;
  const auto* message = new std::string(
      absl::StrCat("kernel '", routine.name, "' failed: ", cause));
  if (!message_.compare_exchange_strong(none, message)) delete message;
}

}  // namespace stream_executor::inline v1::host
