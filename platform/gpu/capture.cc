#include "stream_executor/platform/gpu/capture.h"

#include <pthread.h>

#include <memory>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/synchronization/mutex.h"

namespace stream_executor::inline v1::gpu {
namespace {

using Retained = std::unique_ptr<std::shared_ptr<RetainedObjects>>;

// Has a thread only while there is something to drop.
class Dropper {
 public:
  void Add(Retained objects) {
    absl::MutexLock lock(&mutex_);
    waiting_.push_back(std::move(objects));
    if (running_) return;
    // If no thread can be had, the objects wait for the next call.
    pthread_t thread;
    running_ = pthread_create(&thread, nullptr, Run, this) == 0;
    if (running_) pthread_detach(thread);
  }

 private:
  static void* Run(void* self) {
    while (!static_cast<Dropper*>(self)->Take().empty()) continue;
    return nullptr;
  }

  std::vector<Retained> Take() {
    absl::MutexLock lock(&mutex_);
    running_ = !waiting_.empty();
    return std::exchange(waiting_, {});
  }

  absl::Mutex mutex_;
  std::vector<Retained> waiting_ ABSL_GUARDED_BY(mutex_);
  bool running_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

void DropRetainedObjects(void* objects) {
  static absl::NoDestructor<Dropper> dropper;
  dropper->Add(Retained(static_cast<Retained::pointer>(objects)));
}

}  // namespace stream_executor::inline v1::gpu
