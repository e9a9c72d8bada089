// As in AMD's runtime, a destroyed signal's memory is used again but never
// freed, so a packet that still names it reads no wild memory.

#include "stream_executor/tests/simulated_amd/signals.h"

#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_ext_amd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

namespace stream_executor::inline v1::simulated_amd {
namespace {

struct Signal {
  amd_signal_t abi;  // First: HIP reads it through the handle.
  int references;
  std::vector<std::condition_variable*> waiters;
};

struct Pool {
  std::mutex mutex;  // Also guards every signal's references and waiters.
  std::deque<Signal*> free;
};

Pool& ThePool() {
  static auto* const pool = new Pool;
  return *pool;
}

Signal& Get(hsa_signal_t signal) {
  return *reinterpret_cast<Signal*>(signal.handle);
}

std::atomic_ref<int64_t> Value(hsa_signal_t signal) {
  return std::atomic_ref<int64_t>(const_cast<int64_t&>(Get(signal).abi.value));
}

void Wake(hsa_signal_t signal) {
  const std::lock_guard lock(ThePool().mutex);
  for (std::condition_variable* waiter : Get(signal).waiters) {
    waiter->notify_one();
  }
}

void Retain(hsa_signal_t signal) {
  const std::lock_guard lock(ThePool().mutex);
  ++Get(signal).references;
}

class ThreadReactor final : public Reactor {
 public:
  ThreadReactor() {
    hsa_signal_create(0, 0, nullptr, &added_);
    std::thread([this] {
      while (true) RunOne();
    }).detach();
  }

  void Add(Job job) override {
    for (const hsa_signal_t signal : job.signals) Retain(signal);
    {
      const std::lock_guard lock(mutex_);
      incoming_.push_back(std::move(job));
    }
    hsa_signal_store_relaxed(added_, 1);
  }

 private:
  void RunOne() {
    Value(added_) = 0;
    {
      const std::lock_guard lock(mutex_);
      jobs_.splice(jobs_.end(), incoming_);
    }
    const auto find = [this] {
      return std::ranges::find_if(jobs_, [](Job& job) { return job.ready(); });
    };
    if (const auto job = find(); job != jobs_.end()) {
      if (job->run()) return jobs_.splice(jobs_.end(), jobs_, job);
      for (const hsa_signal_t signal : job->signals) hsa_signal_destroy(signal);
      jobs_.erase(job);
      return;
    }
    std::vector<hsa_signal_t> signals = {added_};
    for (const Job& job : jobs_) {
      signals.insert(signals.end(), job.signals.begin(), job.signals.end());
    }
    Await(signals, [&] { return Load(added_) != 0 || find() != jobs_.end(); });
  }

  hsa_signal_t added_ = {};
  std::mutex mutex_;
  std::list<Job> incoming_;  // Guarded by mutex_.
  std::list<Job> jobs_;      // The thread's own.
};

}  // namespace

uint64_t Timestamp() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::nanoseconds(now).count();
}

hsa_signal_value_t Load(hsa_signal_t signal) { return Value(signal); }

bool Satisfies(hsa_signal_value_t value, hsa_signal_condition_t condition,
               hsa_signal_value_t operand) {
  switch (condition) {
    case HSA_SIGNAL_CONDITION_EQ:
      return value == operand;
    case HSA_SIGNAL_CONDITION_NE:
      return value != operand;
    case HSA_SIGNAL_CONDITION_LT:
      return value < operand;
    default:
      return value >= operand;
  }
}

void Await(absl::Span<const hsa_signal_t> signals,
           absl::FunctionRef<bool()> ready, uint64_t timeout_ns) {
  if (ready()) return;
  constexpr uint64_t kForEver = uint64_t{1} << 60;
  std::condition_variable changed;
  std::unique_lock lock(ThePool().mutex);
  for (const hsa_signal_t s : signals) Get(s).waiters.push_back(&changed);
  changed.wait_for(
      lock, std::chrono::nanoseconds(std::min(timeout_ns, kForEver)), ready);
  for (const hsa_signal_t s : signals) std::erase(Get(s).waiters, &changed);
}

void Complete(hsa_signal_t signal, uint64_t start) {
  if (signal.handle == 0) return;
  Get(signal).abi.start_ts = start;
  Get(signal).abi.end_ts = Timestamp();
  hsa_signal_subtract_relaxed(signal, 1);
}

Reactor& Reactor::Start() { return *new ThreadReactor; }

extern "C" {

hsa_status_t hsa_signal_create(hsa_signal_value_t value, uint32_t,
                               const hsa_agent_t*, hsa_signal_t* signal) {
  constexpr size_t kQuarantine = 1024;
  Pool& pool = ThePool();
  const std::lock_guard lock(pool.mutex);
  if (pool.free.size() <= kQuarantine) pool.free.push_front(new Signal{});
  signal->handle = reinterpret_cast<uint64_t>(pool.free.front());
  pool.free.pop_front();
  Get(*signal).references = 1;
  Value(*signal) = value;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t value, uint32_t,
                                   const hsa_agent_t*, uint64_t,
                                   hsa_signal_t* signal) {
  return hsa_signal_create(value, 0, nullptr, signal);
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
  const std::lock_guard lock(ThePool().mutex);
  if (--Get(signal).references == 0) ThePool().free.push_back(&Get(signal));
  return HSA_STATUS_SUCCESS;
}

hsa_signal_value_t hsa_signal_load_relaxed(hsa_signal_t signal) {
  return Load(signal);
}

void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  Value(signal) = value;
  Wake(signal);
}

void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value) {
  hsa_signal_store_relaxed(signal, value);
}

void hsa_signal_silent_store_relaxed(hsa_signal_t signal,
                                     hsa_signal_value_t value) {
  hsa_signal_store_relaxed(signal, value);
}

void hsa_signal_add_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  Value(signal) += value;
  Wake(signal);
}

void hsa_signal_subtract_relaxed(hsa_signal_t signal,
                                 hsa_signal_value_t value) {
  hsa_signal_add_relaxed(signal, -value);
}

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal,
                                             hsa_signal_condition_t condition,
                                             hsa_signal_value_t operand,
                                             uint64_t timeout,
                                             hsa_wait_state_t) {
  hsa_signal_value_t value = 0;
  Await(
      {signal},
      [&] { return Satisfies(value = Load(signal), condition, operand); },
      timeout);
  return value;
}

// AMD's runtime also has one thread for all handlers, so one that blocks holds
// up the rest.
hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal,
                                          hsa_signal_condition_t condition,
                                          hsa_signal_value_t operand,
                                          hsa_amd_signal_handler handler,
                                          void* argument) {
  static Reactor& handlers = Reactor::Start();
  handlers.Add({
      .signals = {signal},
      .ready = [=] { return Satisfies(Load(signal), condition, operand); },
      .run = [=] { return handler(Load(signal), argument); },
  });
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(
    hsa_agent_t, hsa_signal_t signal, hsa_amd_profiling_dispatch_time_t* time) {
  *time = {Get(signal).abi.start_ts, Get(signal).abi.end_ts};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(
    hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t* time) {
  *time = {Get(signal).abi.start_ts, Get(signal).abi.end_ts};
  return HSA_STATUS_SUCCESS;
}

// Times are always kept.
hsa_status_t hsa_amd_profiling_async_copy_enable(bool) {
  return HSA_STATUS_SUCCESS;
}
hsa_status_t hsa_amd_profiling_set_profiler_enabled(hsa_queue_t*, int) {
  return HSA_STATUS_SUCCESS;
}

}  // extern "C"
}  // namespace stream_executor::inline v1::simulated_amd
