/* What the files of the example plugin share.
 *
 * Its devices are simulated. Each stream is a thread, and kernels are host
 * modules. A device address is a host address with its top bits changed, so
 * that the host faults if it ever dereferences one. */

#ifndef STREAM_EXECUTOR_EXAMPLES_PLUGIN_EXAMPLE_H_
#define STREAM_EXECUTOR_EXAMPLES_PLUGIN_EXAMPLE_H_

#include "stream_executor/platform/kernels/host_abi.h"
#include "stream_executor/platform/plugin/plugin_abi.h"

#define ADDRESS_TAG UINT64_C(0x5e00000000000000)
#define MAX_SHARED_BYTES 65536

extern const SeLibrary* library;

static inline SeAddress device_address(const void* host) {
  return (uintptr_t)host ^ ADDRESS_TAG;
}
static inline void* host_address(SeAddress address) {
  return address == 0 ? NULL : (void*)(uintptr_t)(address ^ ADDRESS_TAG);
}
static inline SeError* out_of_memory(void) {
  return library->new_error(SE_RESOURCE_EXHAUSTED, "the host is out of memory");
}

struct SeDevice {
  _Atomic uint64_t used_bytes;
  char fault[256]; /* Empty until a kernel traps. stream.c's lock guards it. */
};

struct SeKernel {
  const SeHostKernel* code;
  SeHostFunction function;
  uint32_t* parameter_sizes;
  SeKernelInfo info;
};

/* module.c */
SeError* load_module(SeDevice* device, const SeImage* image, SeModule** module,
                     const SeModuleInfo** info);
void unload_module(SeModule* module);
SeError* get_kernel(SeModule* module, const char* name, SeKernel** kernel,
                    const SeKernelInfo** info);
SeError* get_global(SeModule* module, const char* name, SeAddress* address,
                    uint64_t* size);

/* stream.c */
SeError* create_stream(SeDevice* device, int32_t priority, SeStream** stream);
void destroy_stream(SeStream* stream);
SeError* synchronize(SeStream* stream);
SeError* launch(SeStream* stream, const SeLaunch* request);
SeError* copy_to_device(SeStream* stream, const void* source,
                        SeAddress destination, uint64_t size);
SeError* copy_to_host(SeStream* stream, SeAddress source, void* destination,
                      uint64_t size);
SeError* copy_on_device(SeStream* stream, SeAddress source,
                        SeAddress destination, uint64_t size);
SeError* fill(SeStream* stream, SeAddress destination, uint64_t size,
              uint32_t pattern, uint32_t pattern_size);
SeError* call_host(SeStream* stream, void (*function)(void*), void* argument);
SeError* record_event(SeStream* stream, SeEvent* event);
SeError* wait_for_event(SeStream* stream, SeEvent* event);
SeError* create_event(SeDevice* device, int32_t timing, SeEvent** event);
void destroy_event(SeEvent* event);
SeError* poll_event(SeEvent* event, int32_t* complete);
SeError* synchronize_event(SeEvent* event);
SeError* elapsed_time(SeEvent* start, SeEvent* stop, int64_t* nanoseconds);

#endif /* STREAM_EXECUTOR_EXAMPLES_PLUGIN_EXAMPLE_H_ */
