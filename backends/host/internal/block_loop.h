// Runs the blocks of one piece of work, with whichever threads come to help.
// Each thread has one loop, which it owns while it runs work.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_BLOCK_LOOP_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_BLOCK_LOOP_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "stream_executor/backends/host/internal/thread_pool.h"
#include "stream_executor/backends/host/internal/waiting.h"
#include "stream_executor/backends/host/internal/work.h"
#include "stream_executor/platform/base/running_kernel.h"

namespace stream_executor::inline v1::host {

class BlockLoop final : public WorkSource {
 public:
  BlockLoop();

  static BlockLoop& ForThisThread();

  // Returns when every block has run, or the job's fault has stopped them. Only
  // for the loop's own thread, as a worker or a guest.
  void Run(const Work& work, const Job& job);

  State Probe() const override;
  bool Help(const Scope& scope) override;

 private:
  // One thread's share of the blocks. Others take from it when theirs is done.
  struct alignas(kCacheLine) Part {
    std::atomic<uint64_t> next = 0;
    uint64_t end = 0;
  };
  struct alignas(kCacheLine) Scratch {
    char bytes[kMaxScratchBytes];
  };

  void RunAlone(const Work& work, float threads);
  void RunWithHelpers(const Work& work, float threads, float expected_nanos);
  void Open(uint64_t blocks);
  void Close();
  uint64_t ChunkOf(uint64_t remaining) const;
  bool RunParts(BlockLoop& runner);
  // On the thread that owns this loop, for any loop's work.
  void RunBlocks(const Work& work, Fault& fault, uint64_t first, uint64_t end);

  ThreadPool& pool_;
  std::vector<Part> parts_;
  std::unique_ptr<Scratch> scratch_;
  internal::RunningKernel running_;

  // Odd while the loop is open. Only then may helpers read the plain fields.
  alignas(kCacheLine) std::atomic<uint64_t> serial_ = 0;
  const Work* work_ = nullptr;
  Job job_;
  uint64_t min_chunk_ = 1;
  uint32_t chunks_per_part_ = 1;
  uint32_t part_count_ = 1;
  std::atomic<int> max_helpers_ = 0;
  std::atomic<bool> exhausted_ = false;  // A thread found no block left.

  alignas(kCacheLine) std::atomic<int> helpers_ = 0;
  Wakeup helpers_left_;
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_BLOCK_LOOP_H_
