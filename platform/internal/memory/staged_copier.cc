#include "stream_executor/platform/internal/memory/staged_copier.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "stream_executor/platform/base/cpu_limits.h"
#include "stream_executor/platform/base/parallel_for.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal {
namespace {

constexpr uint64_t kChunkBytes = 2 << 20;
constexpr uint64_t kMinChunksPerLane = 2;
constexpr uint64_t kMaxLanes = 16;

// Hands out the chunks of one copy.
class Chunks {
 public:
  struct Chunk {
    char* host;
    DeviceMemoryBase memory;
  };

  Chunks(void* host, const DeviceMemoryBase& memory)
      : host_(static_cast<char*>(host)), memory_(memory) {}

  std::optional<Chunk> Next() {
    const uint64_t offset = next_.fetch_add(kChunkBytes);
    if (offset >= memory_.size()) return std::nullopt;
    return Chunk{host_ + offset,
                 *memory_.ByteSlice(
                     offset, std::min(kChunkBytes, memory_.size() - offset))};
  }

 private:
  char* host_;
  DeviceMemoryBase memory_;
  std::atomic<uint64_t> next_ = 0;
};

uint64_t LanesFor(uint64_t size) {
  return std::min({size / (kChunkBytes * kMinChunksPerLane), kMaxLanes,
                   static_cast<uint64_t>(UsableCores())});
}

}  // namespace

// One thread's stream and two buffers: one is in transit while the thread
// fills or empties the other.
class StagedCopier::Lane {
 public:
  static absl::StatusOr<std::unique_ptr<Lane>> Create(
      StreamExecutorInterface& device) {
    auto lane = std::make_unique<Lane>(device);
    SE_ASSIGN_OR_RETURN(lane->stream_, device.CreateStream({}));
    for (auto& event : lane->events_) {
      SE_ASSIGN_OR_RETURN(event, device.CreateEvent(/*timing=*/false));
    }
    SE_ASSIGN_OR_RETURN(lane->pinned_, device.AllocateHost(2 * kChunkBytes));
    return lane;
  }

  explicit Lane(StreamExecutorInterface& device) : device_(device) {}
  ~Lane() {
    if (pinned_ != nullptr) device_.DeallocateHost(pinned_, 2 * kChunkBytes);
  }

  absl::Status Run(Direction direction, Chunks& chunks) {
    absl::Status status =
        direction == Direction::kToDevice ? Upload(chunks) : Download(chunks);
    status.Update(stream_->Synchronize());
    return status;
  }

 private:
  char* Buffer(size_t i) const {
    return static_cast<char*>(pinned_) + i * kChunkBytes;
  }

  absl::Status Upload(Chunks& chunks) {
    for (size_t i = 0; const auto chunk = chunks.Next(); i ^= 1) {
      SE_RETURN_IF_ERROR(events_[i]->Wait());
      std::memcpy(Buffer(i), chunk->host, chunk->memory.size());
      SE_RETURN_IF_ERROR(stream_->CopyToDevice(Buffer(i), chunk->memory));
      SE_RETURN_IF_ERROR(stream_->Record(*events_[i]));
    }
    return absl::OkStatus();
  }

  absl::Status Download(Chunks& chunks) {
    std::optional<Chunks::Chunk> arriving;
    for (size_t i = 0;; i ^= 1) {
      const auto chunk = chunks.Next();
      if (chunk) {
        SE_RETURN_IF_ERROR(stream_->CopyToHost(chunk->memory, Buffer(i)));
        SE_RETURN_IF_ERROR(stream_->Record(*events_[i]));
      }
      if (arriving) {
        SE_RETURN_IF_ERROR(events_[i ^ 1]->Wait());
        std::memcpy(arriving->host, Buffer(i ^ 1), arriving->memory.size());
      }
      if (!chunk) return absl::OkStatus();
      arriving = chunk;
    }
  }

  StreamExecutorInterface& device_;
  std::unique_ptr<StreamInterface> stream_;
  std::array<std::unique_ptr<EventInterface>, 2> events_;
  void* pinned_ = nullptr;
};

StagedCopier::StagedCopier(StreamExecutorInterface& device) : device_(device) {}
StagedCopier::~StagedCopier() = default;

bool StagedCopier::IsWorthwhile(uint64_t size) { return LanesFor(size) >= 2; }

std::optional<absl::Status> StagedCopier::Copy(Direction direction, void* host,
                                               const DeviceMemoryBase& memory) {
  if (!mutex_.TryLock()) return std::nullopt;
  const uint64_t wanted = LanesFor(memory.size());
  while (lanes_.size() < wanted) {
    absl::StatusOr<std::unique_ptr<Lane>> lane = Lane::Create(device_);
    if (!lane.ok()) break;
    lanes_.push_back(*std::move(lane));
  }
  std::vector<absl::Status> results(std::min(wanted, lanes_.size()));
  Chunks chunks(host, memory);
  ParallelFor(results.size(), results.size(), [&, &lanes = lanes_](size_t i) {
    results[i] = lanes[i]->Run(direction, chunks);
  });
  mutex_.Unlock();
  if (results.empty()) return std::nullopt;
  for (const absl::Status& result : results) SE_RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

void StagedCopier::Trim() {
  absl::MutexLock lock(&mutex_);
  lanes_.clear();
}

}  // namespace stream_executor::inline v1::internal
