// One thread's share of the stress test: random calls, each of which it applies
// to the model too. Thread-compatible.

#ifndef STREAM_EXECUTOR_TESTS_STRESS_WORKER_H_
#define STREAM_EXECUTOR_TESTS_STRESS_WORKER_H_

#include <cstdint>
#include <memory>
#include <random>
#include <vector>

#include "stream_executor/tests/stress/model.h"

namespace stream_executor::inline v1::stress {

class Worker {
 public:
  Worker(Model& model, uint32_t seed, uint32_t index);

  void TakeRandomStep();
  // Checks each buffer, and gives everything back.
  void Finish();

  // The module references that it holds between steps.
  uint64_t references() const;

 private:
  // A buffer, and the stream that was the last to use it.
  struct Held : Buffer {
    size_t stream = 0;
  };
  // A module, held by a load, a kernel or both.
  struct Loaded {
    size_t spec = 0;
    bool is_private = false;
    ScopedModuleHandle load = {};
    std::unique_ptr<Kernel> kernel = {};
    std::shared_ptr<Model::Instance> instance = {};  // Null if stateless.
  };

  uint32_t Word() { return static_cast<uint32_t>(random_()); }
  size_t Below(size_t end) { return random_() % end; }
  // The first is the one that all threads share.
  Stream& stream(size_t index) const;
  // A buffer, ready for use on the stream that it now names.
  Held& PickBuffer();
  void MoveTo(Held& held, size_t to);
  Loaded& PickModule();
  void Check(const Held& held);
  void Free(size_t index);

  void Allocate();
  void Deallocate();
  void Fill();
  void Launch();
  void CopyOnDevice();
  void Upload();
  void CheckNow();
  void CheckInCallback();
  void HandOver();
  void ReplaceStream();
  void LoadModule();
  void ReleaseModule();
  void UseModule();
  void MakeRefusedCalls();
  void RunCommandBuffer();
  void RunExecutable();
  void WaitForEverything();

  Model& model_;
  StreamExecutor& executor_;
  std::mt19937 random_;
  std::vector<std::unique_ptr<Stream>> streams_;
  std::vector<Held> buffers_;
  std::vector<Loaded> modules_;
};

}  // namespace stream_executor::inline v1::stress

#endif  // STREAM_EXECUTOR_TESTS_STRESS_WORKER_H_
