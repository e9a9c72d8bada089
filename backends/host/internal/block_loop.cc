// A helper counts itself in before it checks that the loop is open, and the
// owner closes the loop before it checks the count. So the owner never returns,
// or reuses the loop, under a helper.

#include "stream_executor/backends/host/internal/block_loop.h"

#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <exception>

#include "stream_executor/backends/host/internal/recycler.h"

namespace stream_executor::inline v1::host {
namespace {

// Less work than this is done sooner alone.
float NanosWorthSharing(int threads) {
  return 3'000.0F + 100.0F * static_cast<float>(threads);
}
constexpr float kMinChunkNanos = 1'000;
// A kernel's cost may depend on its data, and running a long launch alone is
// the worse mistake. So an estimate rises at once, and falls by steps.
constexpr float kCostDecay = 0.85F;

constinit thread_local BlockLoop* own_loop = nullptr;

// A program with a static C++ runtime has an unwinder of its own, which sets
// itself up at its first throw. Until then, it aborts on a module's exception.
bool SetUpUnwinder() {
  try {
    throw std::exception();
  } catch (const std::exception&) {
    return true;
  }
}

// A key's destructor, unlike a thread_local's, leaves the main thread its loop
// while static objects are destroyed.
BlockLoop* TakeLoop() {
  [[maybe_unused]] static const bool can_catch = SetUpUnwinder();
  static const pthread_key_t key = [] {
    pthread_key_t created = {};
    const auto give_back = [](void* loop) {
      own_loop = nullptr;
      Recycler<BlockLoop>::Global().GiveBack(static_cast<BlockLoop*>(loop));
    };
    return pthread_key_create(&created, give_back) == 0 ? created
                                                        : ~pthread_key_t{0};
  }();
  BlockLoop* loop = Recycler<BlockLoop>::Global().Take();
  pthread_setspecific(key, loop);
  return loop;
}

}  // namespace

BlockLoop::BlockLoop()
    : WorkSource(Kind::kShared),
      pool_(ThreadPool::Global()),
      parts_(pool_.cores()) {}

BlockLoop& BlockLoop::ForThisThread() {
  if (own_loop == nullptr) {
    own_loop = TakeLoop();
    own_loop->running_.Claim();
  }
  return *own_loop;
}

void BlockLoop::RunBlocks(const Work& work, Fault& fault, uint64_t first,
                          uint64_t end) {
  if (fault.raised()) return;
  running_.Set(work.routine->name);
  try {
    if (work.scratch_size != 0 && scratch_ == nullptr) {
      scratch_ = std::make_unique_for_overwrite<Scratch>();
    }
    const SeHostCall call = {
        .struct_size = sizeof(SeHostCall),
        .grid = {work.grid[0], work.grid[1], work.grid[2]},
        .block = {work.block[0], work.block[1], work.block[2]},
        .scratch_size = work.scratch_size,
        .first_block = first,
        .end_block = end,
        .arguments = work.arguments.data(),
        .scratch = scratch_.get()};
    if (const char* error = work.routine->function(&call))
      fault.Raise(*work.routine, error);
  } catch (const std::exception& exception) {
    fault.Raise(*work.routine, exception.what());
  } catch (...) {
    fault.Raise(*work.routine, "it threw an exception");
  }
  running_.Set(nullptr);
}

void BlockLoop::Run(const Work& work, const Job& job) {
  const uint64_t blocks = work.block_count();
  if (blocks == 1 || parts_.size() == 1)
    return RunBlocks(work, *job.fault, 0, blocks);

  work_ = &work;
  job_ = job;
  part_count_ = std::min<uint64_t>(blocks, parts_.size());
  const float threads =
      static_cast<float>(static_cast<int64_t>(blocks)) *
      static_cast<float>(work.block[0] * work.block[1] * work.block[2]);
  const float expected_nanos =
      work.routine->nanos_per_thread.load(kRelaxed) * threads;
  if (expected_nanos >= 0 &&
      expected_nanos < NanosWorthSharing(static_cast<int>(part_count_))) {
    RunAlone(work, threads);
  } else {
    RunWithHelpers(work, threads, expected_nanos);
  }
}

// Calls nobody and reads no clock. If the work turns out long, the workers
// notice, and that they came is the sign that the estimate was wrong.
void BlockLoop::RunAlone(const Work& work, float threads) {
  const uint64_t blocks = work.block_count();
  part_count_ = 1;
  chunks_per_part_ = 2 * parts_.size();
  min_chunk_ = 1;
  const uint64_t first_chunk = ChunkOf(blocks);
  Part& all = parts_[0];
  all.next.store(first_chunk, kRelaxed);
  all.end = blocks;
  Open(blocks);
  pool_.Watch(*this);

  RunBlocks(work, *job_.fault, 0, first_chunk);
  if (helpers_.load(kRelaxed) != 0) {
    RunParts(*this);
  } else if (const uint64_t rest = all.next.exchange(blocks, kRelaxed);
             rest < blocks) {
    RunBlocks(work, *job_.fault, rest, blocks);
  }
  Close();
  if (exhausted_.load(kRelaxed)) {
    work.routine->nanos_per_thread.store(
        2 * NanosWorthSharing(pool_.cores()) / threads, kRelaxed);
  }
}

void BlockLoop::RunWithHelpers(const Work& work, float threads,
                               float expected_nanos) {
  const uint64_t blocks = work.block_count();
  const auto block_count = static_cast<float>(blocks);
  chunks_per_part_ = 3;
  min_chunk_ = expected_nanos > 0
                   ? static_cast<uint64_t>(block_count * kMinChunkNanos /
                                           expected_nanos) +
                         1
                   : 1;
  const uint64_t share = blocks / part_count_;
  const uint64_t left_over = blocks % part_count_;
  const auto begin_of = [&](uint64_t part) {
    return part * share + std::min(part, left_over);
  };
  for (uint32_t i = 0; i < part_count_; ++i) {
    parts_[i].next.store(begin_of(i), kRelaxed);
    parts_[i].end = begin_of(i + 1);
  }
  const uint32_t own = ThreadPool::Seat() % part_count_;
  const uint64_t first = begin_of(own);
  const uint64_t first_chunk = ChunkOf(begin_of(own + 1) - first);
  parts_[own].next.store(first + first_chunk, kRelaxed);
  Open(blocks);
  pool_.Call(*this, static_cast<int>(part_count_) - 1);

  const int64_t start = NowNanos();
  RunBlocks(work, *job_.fault, first, first + first_chunk);
  const auto chunk_nanos = static_cast<float>(NowNanos() - start);
  RunParts(*this);
  Close();

  // The time on the wall covers for a first chunk that was unusually cheap.
  const float nanos =
      std::max({chunk_nanos * block_count / static_cast<float>(first_chunk),
                static_cast<float>(NowNanos() - start) -
                    NanosWorthSharing(pool_.cores()),
                expected_nanos * kCostDecay});
  // Helpers read the routine, so it is written only for a real change.
  if (std::abs(nanos - expected_nanos) > 0.1F * expected_nanos) {
    work.routine->nanos_per_thread.store(nanos / threads, kRelaxed);
  }
}

void BlockLoop::Open(uint64_t blocks) {
  max_helpers_.store(
      static_cast<int>(std::min<uint64_t>(blocks, parts_.size())) - 1,
      kRelaxed);
  exhausted_.store(false, kRelaxed);
  serial_.store(serial_.load(kRelaxed) + 1, std::memory_order_release);
}

void BlockLoop::Close() {
  ++serial_;
  if (helpers_ != 0)
    pool_.Await([this] { return helpers_ == 0; }, /*scope=*/nullptr,
                helpers_left_);
}

// Chunks shrink towards the end of a part, so that threads finish together.
uint64_t BlockLoop::ChunkOf(uint64_t remaining) const {
  const uint64_t fraction =
      remaining > chunks_per_part_ ? remaining / chunks_per_part_ : 1;
  return std::min(remaining, std::max(min_chunk_, fraction));
}

bool BlockLoop::RunParts(BlockLoop& runner) {
  bool ran = false;
  uint32_t index = ThreadPool::Seat() % part_count_;
  for (uint32_t i = 0; i < part_count_ && !exhausted_.load(kRelaxed); ++i) {
    Part& part = parts_[index];
    for (uint64_t first = part.next.load(kRelaxed); first < part.end;) {
      const uint64_t end = first + ChunkOf(part.end - first);
      if (!part.next.compare_exchange_weak(first, end, kRelaxed)) continue;
      runner.RunBlocks(*work_, *job_.fault, first, end);
      ran = true;
      first = end;
    }
    if (++index == part_count_) index = 0;
  }
  if (!exhausted_.load(kRelaxed)) exhausted_.store(true, kRelaxed);
  return ran;
}

WorkSource::State BlockLoop::Probe() const {
  const uint64_t serial = serial_;
  const bool open = serial % 2 == 1 && !exhausted_.load(kRelaxed);
  return {.stamp = serial,
          .helpers_wanted = open ? std::max(1, max_helpers_.load(kRelaxed) -
                                                   helpers_.load(kRelaxed))
                                 : 0,
          .active = open};
}

bool BlockLoop::Help(const Scope& scope) {
  if (serial_.load(kRelaxed) % 2 == 0 || exhausted_.load(kRelaxed))
    return false;
  BlockLoop& runner = ForThisThread();
  ++helpers_;
  const bool ran = serial_ % 2 == 1 && scope.Covers(job_) && RunParts(runner);
  if (--helpers_ == 0) helpers_left_.Notify();
  return ran;
}

}  // namespace stream_executor::inline v1::host
