// What a test can ask of the stand-in CUDA driver.
//
//   stand_in_cuda::Driver().Fail("cuModuleLoadData", CUDA_ERROR_INVALID_IMAGE);
//   EXPECT_EQ(stand_in_cuda::Driver().Live("module"), 0);
//
// The stand-in has its own C++ runtime, so only plain types cross. Thread-safe.

#ifndef STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_CONTROLS_H_
#define STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_CONTROLS_H_

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>

namespace stream_executor::inline v1::stand_in_cuda {

class Controls {
 public:
  // Since the start. `function` is a name such as "cuLaunchKernel".
  virtual int64_t Calls(const char* function) = 0;
  // Counts the objects of a kind: "memory", "pinned memory", "module", "link",
  // "stream", "event", "graph", "graph instance", "user object", or "" for all.
  virtual int64_t Live(const char* kind) = 0;
  // References to the devices' primary contexts.
  virtual int64_t ContextReferences() = 0;
  // The edges along which a kernel may start early, since the start.
  virtual int64_t EarlyEdges() = 0;

  // Makes one call give `result`, after `skip` more have passed. An empty
  // `function` stands for all but those that only name an error or keep a
  // thread's context and capture mode. A call that destroys something still
  // does. A result that ruins a real context ruins this one.
  virtual void Fail(const char* function, int result, int64_t skip = 0) = 0;
  // Cancels Fail. Gives the function that failed, or null if none did.
  virtual const char* StopFailing() = 0;

  // Calls `hook` at the start of each call, with no lock held. Null removes it.
  using Hook = void (*)(const char* function, void* argument);
  virtual void SetHook(Hook hook, void* argument) = 0;

  // Gives an image that was compiled at run time its host twin.
  virtual void AddTwin(const char* image, size_t image_size, const char* twin,
                       size_t twin_size) = 0;

 protected:
  ~Controls() = default;
};

extern "C" Controls* stand_in_cuda_controls();

// Null unless STREAMEXEC_CUDA_LIBRARY names the stand-in.
inline Controls* FindDriver() {
  const char* path = std::getenv("STREAMEXEC_CUDA_LIBRARY");
  void* library = path == nullptr ? nullptr : dlopen(path, RTLD_NOW);
  if (library == nullptr) return nullptr;
  const auto controls = reinterpret_cast<decltype(&stand_in_cuda_controls)>(
      dlsym(library, "stand_in_cuda_controls"));
  return controls == nullptr ? nullptr : controls();
}

inline Controls& Driver() { return *FindDriver(); }

}  // namespace stream_executor::inline v1::stand_in_cuda

#endif  // STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_CONTROLS_H_
