// The process's worker threads, and how they find work.
//
// Handing work to another core costs more than a small kernel does. So whoever
// has work keeps it in a WorkSource and gets on with it, and idle workers take
// only what they have seen lying there for microseconds, or what its owner
// calls them to. A thread that waits for a stream is a guest: it runs the
// stream's work itself, and counts as one of the busy cores.
//
// Idle workers spin briefly and then sleep. While any source is in use, a
// monitor thread looks every millisecond for work that nobody has taken, and it
// alone guarantees progress: every other wake-up is there for speed.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_THREAD_POOL_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_THREAD_POOL_H_

#include <atomic>
#include <cstdint>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/backends/host/internal/waiting.h"
#include "stream_executor/backends/host/internal/work.h"

namespace stream_executor::inline v1::host {

// Something that may have work for other threads. It is never freed, and any
// thread may call it at any time.
class WorkSource {
 public:
  struct State {
    uint64_t stamp = 0;      // Changes as the work on offer does.
    int helpers_wanted = 0;  // How many more threads could find work here.
    bool active = false;     // If not, the pool is told before there is work.
  };

  virtual State Probe() const = 0;
  // Runs what it finds within `scope`, and returns whether there was any.
  virtual bool Help(const Scope& scope) = 0;

 protected:
  // Shared work has an owner who will finish it alone if need be. The rest gets
  // a thread even when all cores are busy.
  enum class Kind : uint8_t { kShared, kUnowned };
  explicit WorkSource(Kind kind) : kind_(kind) {}
  ~WorkSource() = default;

 private:
  friend class ThreadPool;
  const Kind kind_;
  std::atomic<bool> watched_ = false;
};

// Thread-safe, and never destroyed: at exit its threads just stop.
class ThreadPool {
 public:
  // Counts the calling thread as busy, and gives it the workers' floating-point
  // mode, so that results don't depend on who ran a block.
  class Guest {
   public:
    explicit Guest(ThreadPool& pool);
    ~Guest();

   private:
    ThreadPool& pool_;
    uint32_t float_mode_;
  };

  // Frees the core of a worker or guest that may be about to block.
  class Blocking {
   public:
    explicit Blocking(ThreadPool& pool);
    ~Blocking() { ++count_; }

   private:
    std::atomic<int>& count_;
  };

  static ThreadPool& Global();
  // STREAMEXEC_HOST_THREADS, or else the cores that the process may use.
  static int CoreCount();

  // Starts the threads that progress depends on, unless they are running. Fails
  // in a child forked from the process that made the pool.
  absl::Status Start();

  int cores() const { return cores_; }
  // A small number that stays with this thread while it is awake, so that it
  // can return to the data in its cache. A guest's is 0.
  static int Seat();

  // Three ways to make new work known, from the cheapest. After Watch it is
  // found by workers that are awake, or else by the monitor. Offer sees that
  // one is awake. Call has `helpers` of them come at once.
  void Watch(WorkSource& source) {
    if (!source.watched_) StartWatching(source);
  }
  void Offer(WorkSource& source) {
    Watch(source);
    if (spinners_.load(std::memory_order_relaxed) == 0) Recruit(source, 1);
  }
  void Call(WorkSource& source, int helpers);

  // For workers and guests. Spins, helping within `scope` unless that is null,
  // and returns false when it is time to sleep instead.
  bool SpinUntil(absl::FunctionRef<bool()> done, const Scope* scope);
  // Spins and then sleeps.
  void Await(absl::FunctionRef<bool()> done, const Scope* scope,
             Wakeup& wakeup);

 private:
  struct Watched {
    WorkSource* source = nullptr;
    WorkSource::State at_scan = {};
    uint64_t stamp_at_tick = 0;
    int quiet_ticks = 0;
  };
  class Spin;

  ThreadPool();

  int Busy() const {
    return workers_.load(std::memory_order_relaxed) +
           guests_.load(std::memory_order_relaxed);
  }
  bool HasSurplusWorker() const;

  void StartWatching(WorkSource& source);
  void Announce(WorkSource& source);
  WorkSource* Scan(int64_t now);
  WorkSource* FindUnowned();

  void Recruit(const WorkSource& source, int helpers);
  bool WakeWorker() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RunWorker();
  bool WorkUntilIdle();
  bool Help(WorkSource& source);
  bool SleepUntilWoken() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  void RunMonitor();
  void Tick();

  const int cores_;
  const int process_;

  // Each group has a cache line of its own, as different threads write them.
  alignas(kCacheLine) std::atomic<int> guests_ = 0;
  alignas(kCacheLine) std::atomic<int> workers_ = 0;   // Awake or being woken.
  alignas(kCacheLine) std::atomic<int> spinners_ = 0;  // Those with no work.
  alignas(kCacheLine) std::atomic<uint32_t> announcements_ = 0;
  std::atomic<WorkSource*> announced_ = nullptr;
  alignas(kCacheLine) std::atomic<int64_t> next_scan_ = 0;
  std::atomic<int64_t> last_activity_ = 0;

  alignas(kCacheLine) absl::Mutex watch_mutex_;
  absl::CondVar watching_;
  std::vector<Watched> watched_ ABSL_GUARDED_BY(watch_mutex_);
  size_t scan_turn_ ABSL_GUARDED_BY(watch_mutex_) = 0;

  alignas(kCacheLine) absl::Mutex mutex_;
  absl::CondVar woken_;
  bool has_monitor_ ABSL_GUARDED_BY(mutex_) = false;
  int threads_ ABSL_GUARDED_BY(mutex_) = 0;
  int sleepers_ ABSL_GUARDED_BY(mutex_) = 0;  // Less those being woken.
  int wakeups_ ABSL_GUARDED_BY(mutex_) = 0;   // Sent and not yet taken.
  std::vector<bool> seats_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_THREAD_POOL_H_
