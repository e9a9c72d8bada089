// Tells which kernels this process's own threads are running, so that the
// command can name one that crashes or never ends.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_RUNNING_KERNEL_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_RUNNING_KERNEL_H_

#include <atomic>
#include <string>
#include <vector>

namespace stream_executor::inline v1::internal {

// A slot that one thread at a time writes. It is never destroyed.
class RunningKernel {
 public:
  RunningKernel() : next_(first_) {
    while (!first_.compare_exchange_weak(next_, this)) continue;
  }

  // Makes it this thread's.
  void Claim() { own_ = this; }
  // Null between kernels.
  void Set(const char* name) { name_.store(name, std::memory_order_release); }

  // Null if there is none. A signal handler may call it.
  static const char* OnThisThread() {
    return own_ == nullptr ? nullptr : own_->name_.load();
  }
  // No module may be unloaded meanwhile.
  static std::vector<std::string> OnAllThreads() {
    std::vector<std::string> names;
    for (RunningKernel* slot = first_; slot != nullptr; slot = slot->next_) {
      if (const char* name = slot->name_) names.emplace_back(name);
    }
    return names;
  }

 private:
  static inline std::atomic<RunningKernel*> first_ = nullptr;
  static inline thread_local constinit RunningKernel* own_ = nullptr;

  RunningKernel* next_;
  std::atomic<const char*> name_ = nullptr;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_RUNNING_KERNEL_H_
