/* The example plugin's table of entries, its devices and their memory. */

#define _GNU_SOURCE
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "example.h"

#define MEMORY_BYTES (UINT64_C(1) << 30)

const SeLibrary* library;

static SeError* device_count(int32_t* count) {
  *count = 2;
  return NULL;
}

static SeError* describe_device(int32_t ordinal, const SeDeviceInfo** info) {
  static const SeDeviceInfo description = {
      .struct_size = sizeof(SeDeviceInfo),
      .kind = SE_DEVICE_OTHER,
      .capabilities = SE_CAN_REPORT_FAULTS,
      .name = "Example device",
      .vendor = "streamexec",
      .target = "example_1",
      .driver_version = "1.0",
      .core_count = 1,
      .threads_per_warp = 1,
      .memory_bytes = MEMORY_BYTES,
      .max_allocation_bytes = MEMORY_BYTES,
      .max_threads_per_block = 1024,
      .max_threads = {1024, 1024, 64},
      .max_blocks = {INT32_MAX, 65535, 65535},
      .max_shared_bytes = MAX_SHARED_BYTES,
      .max_parameter_bytes = 4096,
  };
  (void)ordinal;
  *info = &description;
  return NULL;
}

static SeError* open_device(int32_t ordinal, SeDevice** device) {
  (void)ordinal;
  *device = calloc(1, sizeof(SeDevice));
  return *device ? NULL : out_of_memory();
}

static void close_device(SeDevice* device) { free(device); }

static SeError* allocate(SeDevice* device, uint64_t size, SeAddress* address) {
  void* memory = NULL;
  uint64_t used = atomic_load(&device->used_bytes);
  do {
    if (size > MEMORY_BYTES - used) {
      return library->new_error(SE_RESOURCE_EXHAUSTED,
                                "%" PRIu64 " bytes were asked for, and %" PRIu64
                                " are free",
                                size, MEMORY_BYTES - used);
    }
  } while (
      !atomic_compare_exchange_weak(&device->used_bytes, &used, used + size));
  if (posix_memalign(&memory, 256, size) != 0) {
    device->used_bytes -= size;
    return out_of_memory();
  }
  *address = device_address(memory);
  return NULL;
}

static void deallocate(SeDevice* device, SeAddress address, uint64_t size) {
  free(host_address(address));
  device->used_bytes -= size;
}

static SeError* memory_usage(SeDevice* device, uint64_t* free_bytes,
                             uint64_t* total_bytes) {
  *free_bytes = MEMORY_BYTES - device->used_bytes;
  *total_bytes = MEMORY_BYTES;
  return NULL;
}

const SePlugin* se_plugin_init(const SeLibrary* given) {
  /* The plugin's own format happens to be a host module too. */
  static const char* const formats[] = {"example", "host", NULL};
  static const SePlugin plugin = {
      .abi_version = SE_PLUGIN_ABI_VERSION,
      .struct_size = sizeof(SePlugin),
      .name = "example",
      .formats = formats,
      .priority = -1,

      .device_count = device_count,
      .describe_device = describe_device,
      .open_device = open_device,
      .close_device = close_device,
      .allocate = allocate,
      .deallocate = deallocate,

      .load_module = load_module,
      .unload_module = unload_module,
      .get_kernel = get_kernel,

      .create_stream = create_stream,
      .destroy_stream = destroy_stream,
      .synchronize = synchronize,
      .launch = launch,
      .copy_to_device = copy_to_device,
      .copy_to_host = copy_to_host,
      .copy_on_device = copy_on_device,
      .fill = fill,
      .call_host = call_host,
      .record_event = record_event,
      .wait_for_event = wait_for_event,

      .create_event = create_event,
      .destroy_event = destroy_event,
      .poll_event = poll_event,
      .synchronize_event = synchronize_event,
      .elapsed_time = elapsed_time,

      .get_global = get_global,
      .memory_usage = memory_usage,
  };
  library = given;
  return &plugin;
}
