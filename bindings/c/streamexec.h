/* The C API: devices, memory, modules, streams, launches, executables and
 * plans. It is C99, and docs/c.md is its guide.
 *
 *   se_device device;
 *   if (se_device_open("cuda,host", &device) != SE_OK) puts(se_last_error());
 *
 * A call follows the rules of the C++ call that its comment names. Any thread
 * may make any call, but only one at a time may use a builder or change
 * bindings, and no handle may be destroyed during a call that was given it.
 *
 * Handles are checked: one that is null, destroyed or of another kind gives
 * SE_ERROR_INVALID_ARGUMENT. They may be destroyed in any order, also with work
 * in flight. A call that fails leaves its results null or zero.
 *
 * The ABI is stable. A struct that starts with `struct_size` may gain fields at
 * its end: set that to the struct's sizeof, and what you don't use to zero. No
 * other struct ever changes. Calls copy what they keep, unless they say so. */

#ifndef STREAM_EXECUTOR_BINDINGS_C_STREAMEXEC_H_
#define STREAM_EXECUTOR_BINDINGS_C_STREAMEXEC_H_

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct se_device_handle* se_device;
typedef struct se_module_handle* se_module;
typedef struct se_kernel_handle* se_kernel;
typedef struct se_stream_handle* se_stream;
typedef struct se_event_handle* se_event;
typedef struct se_timer_handle* se_timer;

/* ---- Errors. stream_executor.h says what each code means. ---- */

typedef int32_t se_status;
#define SE_OK 0
#define SE_ERROR_INVALID_ARGUMENT 3
#define SE_ERROR_DEADLINE_EXCEEDED 4
#define SE_ERROR_NOT_FOUND 5
#define SE_ERROR_ALREADY_EXISTS 6
#define SE_ERROR_PERMISSION_DENIED 7
#define SE_ERROR_RESOURCE_EXHAUSTED 8
#define SE_ERROR_FAILED_PRECONDITION 9
#define SE_ERROR_ABORTED 10
#define SE_ERROR_OUT_OF_RANGE 11
#define SE_ERROR_UNIMPLEMENTED 12
#define SE_ERROR_INTERNAL 13
#define SE_ERROR_UNAVAILABLE 14

/* The message of this thread's latest failure, valid until its next one. */
const char* se_last_error(void);
/* Sets that message and returns `status`. A callback fails with this. */
se_status se_set_error(se_status status, const char* message);
/* The library's release, as "1.1.0". */
const char* se_version(void);

/* ---- Devices. They and their strings last as long as the process. ---- */

#define SE_KIND_GPU 0
#define SE_KIND_HOST 1
#define SE_KIND_CPU 2 /* A processor reached through a driver. */
#define SE_KIND_OTHER 3

/* As in DeviceCapabilities. */
#define SE_CAPABILITY_MODULE_GLOBALS 0x1u
#define SE_CAPABILITY_CLUSTERS 0x2u
#define SE_CAPABILITY_COOPERATIVE_LAUNCH 0x4u
#define SE_CAPABILITY_OCCUPANCY 0x8u
#define SE_CAPABILITY_MEMORY_USAGE 0x10u
#define SE_CAPABILITY_NATIVE_HANDLES 0x20u
#define SE_CAPABILITY_STREAM_CAPTURE 0x40u
#define SE_CAPABILITY_STREAM_PRIORITIES 0x80u
#define SE_CAPABILITY_KERNEL_OVERLAP 0x100u
#define SE_CAPABILITY_NATIVE_COMMAND_BUFFERS 0x200u
#define SE_CAPABILITY_NATIVE_CONTROL_FLOW 0x400u
#define SE_CAPABILITY_HOST_ADDRESSABLE 0x800u
#define SE_CAPABILITY_INDIRECT_ADDRESSING 0x1000u
#define SE_CAPABILITY_REPORTS_FAULTS 0x2000u
#define SE_CAPABILITY_MANAGED_MEMORY 0x4000u
#define SE_CAPABILITY_HOST_REGISTRATION 0x8000u
#define SE_CAPABILITY_FLOAT16 0x10000u
#define SE_CAPABILITY_BFLOAT16 0x20000u
#define SE_CAPABILITY_FLOAT64 0x40000u

/* As DeviceDescription. What the driver doesn't tell is 0 or "". */
typedef struct se_device_info {
  size_t struct_size;
  const char* platform; /* "cuda" */
  int32_t ordinal;
  uint32_t kind; /* SE_KIND_... */
  const char* name;
  const char* vendor;
  const char* target; /* "sm_90" */
  const char* driver_version;
  const char* pci_address;
  const char* uuid;
  const char* const* features;
  size_t feature_count;
  uint64_t capabilities; /* SE_CAPABILITY_... */
  uint64_t core_count;
  uint64_t threads_per_warp;
  uint64_t memory_bytes;
  uint64_t max_allocation_bytes;
  uint64_t max_threads_per_block;
  uint64_t max_threads_per_core;
  uint64_t max_threads_per_axis;
  uint64_t max_block[3];
  uint64_t max_grid[3];
  uint64_t max_shared_bytes_per_block;
  uint64_t max_parameter_bytes;
  uint64_t registers_per_core;
  uint64_t shared_bytes_per_core;
  uint64_t l2_cache_bytes;
} se_device_info;

/* Stores up to `capacity` names, the most preferred first, and counts all. */
se_status se_list_platforms(const char** names, size_t capacity, size_t* count);
se_status se_count_devices(const char* platform, int32_t* count);
se_status se_load_plugin(const char* path);
/* SelectExecutor. `list` is as "cuda:1,host", or null for the best device. One
 * device always has the same handle. */
se_status se_device_open(const char* list, se_device* device);
se_status se_device_describe(se_device device, se_device_info* info);
se_status se_device_synchronize(se_device device);
se_status se_device_enable_peer_access(se_device device, se_device peer);
se_status se_device_native_handle(se_device device, void** handle);

/* ---- Memory. It is a bare address, on which the host may do arithmetic. A
 * range within one of our allocations is checked against that one's end. ----
 */

se_status se_allocate(se_device device, uint64_t size, void** address);
se_status se_allocate_managed(se_device device, uint64_t size, void** address);
/* Frees either kind. It doesn't wait, and is safe against queued work. */
se_status se_free(se_device device, void* address);
/* The live allocation that holds `address`, or SE_ERROR_NOT_FOUND. */
se_status se_find_allocation(se_device device, const void* address,
                             void** start, uint64_t* size);
/* Pinned host memory. */
se_status se_allocate_host(se_device device, uint64_t size, void** host);
se_status se_free_host(se_device device, void* host);
/* RegisterHostMemory. Kernels reach the memory at `address`. */
se_status se_register_host(se_device device, void* host, uint64_t size,
                           void** address);
se_status se_unregister_host(se_device device, void* host);
se_status se_memory_usage(se_device device, uint64_t* free_bytes,
                          uint64_t* total_bytes);
se_status se_trim_memory(se_device device);

/* As TensorLayout, with the innermost dimension first. The three codes
 * are the values of CUDA's own enumerations. */
typedef struct se_tensor_layout {
  size_t struct_size;
  uint32_t type;      /* CUtensorMapDataType, up to BFLOAT16. */
  uint32_t swizzle;   /* CUtensorMapSwizzle, up to 128B. */
  uint32_t promotion; /* CUtensorMapL2promotion. */
  uint32_t nan_outside;
  uint32_t rank;
  uint32_t box[5];
  uint64_t shape[5];
  uint64_t stride_bytes[4]; /* From the second dimension on. */
} se_tensor_layout;

/* EncodeTensorMap. It writes a descriptor of 128 bytes to `map`. */
se_status se_encode_tensor_map(se_device device, void* address,
                               const se_tensor_layout* layout, void* map);

/* ---- Modules and kernels ---- */

/* Either `bytes` and `size`, or `path`. */
typedef struct se_image {
  const char* format; /* A plan's key, such as "ptx". Null detects it. */
  const void* bytes;
  size_t size;
  const char* path;
} se_image;

/* As HostConvention. */
#define SE_CALL_ONCE 0
#define SE_CALL_PER_BLOCK 1
#define SE_CALL_XLA 2

/* As HostFunction: plain CPU code, declared as a kernel. */
typedef struct se_host_function {
  const char* name;
  const char* parameters; /* Between commas: "f32*, f32, i32". */
  uint64_t convention;    /* SE_CALL_... */
  void (*address)(void);  /* Null looks it up in the host image. */
} se_host_function;

/* One program in all its forms. A device takes the image that suits it. */
typedef struct se_module_spec {
  size_t struct_size;
  const se_image* images;
  size_t image_count;
  const char* const* options; /* For the compiler of source images. */
  size_t option_count;
  const se_host_function* functions;
  size_t function_count;
  uint32_t private_instance; /* These two are as in LoadOptions. */
  uint32_t overlap;
} se_module_spec;

/* As ParameterKind. */
#define SE_PARAMETER_UNKNOWN 0
#define SE_PARAMETER_POINTER 1
#define SE_PARAMETER_INTEGER 2
#define SE_PARAMETER_FLOAT 3
#define SE_PARAMETER_STRUCT 4
#define SE_PARAMETER_HANDLE 5

/* As KernelMetadata. Its pointers last as long as the kernel. */
typedef struct se_kernel_info {
  size_t struct_size;
  const char* name;
  int64_t parameter_count; /* -1 if the image has no signature. */
  const uint32_t* parameter_sizes;
  const uint32_t* parameter_kinds; /* SE_PARAMETER_... */
  uint64_t max_threads_per_block;
  uint64_t static_shared_bytes;
  uint64_t registers_per_thread; /* These are 0 if unknown or not required. */
  uint64_t required_block[3];
  uint64_t required_cluster[3];
} se_kernel_info;

/* SelectExecutorFor: se_device_open for a program whose module is known. */
se_status se_device_open_for(const char* list, const se_module_spec* spec,
                             se_device* device);
se_status se_module_load(se_device device, const se_module_spec* spec,
                         se_module* module);
/* Kernels and executables keep the module's code and globals alive. */
se_status se_module_unload(se_module module);
se_status se_module_get_symbol(se_module module, const char* name,
                               void** address, uint64_t* size);
se_status se_module_get_kernel(se_module module, const char* name,
                               se_kernel* kernel);
se_status se_kernel_destroy(se_kernel kernel);
se_status se_kernel_describe(se_kernel kernel, se_kernel_info* info);
se_status se_kernel_max_active_blocks(se_kernel kernel, uint64_t threads,
                                      uint64_t shared_bytes, int32_t* per_core);

/* ---- Streams, events and timers ---- */

#define SE_PRIORITY_DEFAULT 0
#define SE_PRIORITY_LOWEST 1
#define SE_PRIORITY_HIGHEST 2

typedef struct se_launch_config {
  size_t struct_size;
  uint64_t grid[3];    /* In blocks. With a 0 the launch does nothing. */
  uint64_t block[3];   /* In threads. */
  uint64_t cluster[3]; /* In blocks. All 0 for none. */
  uint64_t shared_bytes;
  uint64_t cooperative;
  /* Only se_stream_launch reads these two. Each is null, or has an entry for
   * each argument. A kernel without a signature needs `argument_sizes`. */
  const uint32_t* argument_sizes;
  const uint8_t* read_only; /* Tells the checker which memory isn't written. */
} se_launch_config;

se_status se_stream_create(se_device device, uint32_t priority,
                           se_stream* stream);
/* Queues on the caller's CUstream, hipStream_t or cl_command_queue. */
se_status se_stream_wrap(se_device device, void* native, se_stream* stream);
/* Waits for the stream's work, unless the stream is wrapped. */
se_status se_stream_destroy(se_stream stream);
se_status se_stream_synchronize(se_stream stream);
se_status se_stream_native_handle(se_stream stream, void** handle);

/* `arguments[i]` points to the value of parameter i, as for cuLaunchKernel. An
 * OpenCL __local parameter is left out, and gets `shared_bytes`. */
se_status se_stream_launch(se_stream stream, se_kernel kernel,
                           const se_launch_config* config,
                           void* const* arguments, size_t count);
/* Stream::Memcpy, which finds its direction. Host memory must stay valid until
 * the copy has run. */
se_status se_stream_memcpy(se_stream stream, void* destination,
                           const void* source, uint64_t size);
/* A copy to the device that has read all of `source` when it returns. */
se_status se_stream_upload(se_stream stream, void* destination,
                           const void* source, uint64_t size);
/* Fills `size` bytes with the low 1, 2 or 4 bytes of `pattern`. */
se_status se_stream_fill(se_stream stream, void* destination, uint64_t size,
                         uint32_t pattern, uint32_t pattern_size);
/* Stream::Allocate and Stream::DeallocateAt, which are in stream order. */
se_status se_stream_allocate(se_stream stream, uint64_t size, void** address);
se_status se_stream_free(se_stream stream, void* address);
/* DoHostCallback. The next se_stream_synchronize returns its failure. */
se_status se_stream_callback(se_stream stream,
                             se_status (*callback)(void* user_data),
                             void* user_data);
se_status se_stream_wait_stream(se_stream stream, se_stream other);
se_status se_stream_wait_event(se_stream stream, se_event event);

se_status se_event_create(se_device device, se_event* event);
se_status se_event_destroy(se_event event);
se_status se_event_record(se_event event, se_stream stream);
se_status se_event_poll(se_event event, int32_t* complete);
/* Gives SE_ERROR_DEADLINE_EXCEEDED after `seconds`, unless that is negative. */
se_status se_event_wait(se_event event, double seconds);

se_status se_timer_create(se_device device, se_timer* timer);
se_status se_timer_destroy(se_timer timer);
se_status se_timer_start(se_timer timer, se_stream stream);
se_status se_timer_stop(se_timer timer, se_stream stream);
/* Waits for the stop. */
se_status se_timer_elapsed(se_timer timer, double* seconds);

/* ---- Executables. A builder takes steps in program order. ---- */

typedef struct se_builder_handle* se_builder;
typedef struct se_executable_handle* se_executable;
typedef struct se_bindings_handle* se_bindings;

/* An executable's buffers are numbered from 1, and so are its scalars. */
typedef uint32_t se_buffer;
typedef uint32_t se_scalar;

#define SE_VALUE_SIGNED 1
#define SE_VALUE_UNSIGNED 2
#define SE_VALUE_FLOAT 3
#define SE_VALUE_BYTES 4

/* A number of `size` bytes, or the bytes of a struct. */
typedef struct se_value {
  uint32_t type; /* SE_VALUE_... */
  uint32_t size;
  union {
    int64_t i;
    uint64_t u;
    double f;
    const void* bytes;
  } as;
} se_value;

/* As a size: all the bytes that are left. */
#define SE_REST UINT64_MAX

/* A range of a buffer. With a `position`, each run uses only the `window` bytes
 * that start `position * stride` bytes into it. */
typedef struct se_slice {
  se_buffer buffer;
  se_scalar position;
  uint64_t offset;
  uint64_t size;
  uint64_t window;
  uint64_t stride;
} se_slice;

#define SE_PASS_NULL 0
#define SE_PASS_READ 1 /* These three take `slice`, as Read and so on do. */
#define SE_PASS_WRITE 2
#define SE_PASS_OVERWRITE 3
#define SE_PASS_VALUE 4
#define SE_PASS_SCALAR 5

typedef struct se_argument {
  uint32_t kind; /* SE_PASS_... */
  se_scalar scalar;
  se_slice slice;
  se_value value;
  /* Only a launch takes these two, which kernels such as Triton's need. With a
   * layout, it passes a tensor map of the slice, as TensorMapArgument does. */
  const se_tensor_layout* layout;
  uint64_t multiple_of; /* As KernelArgument::MultipleOf. 0 checks nothing. */
} se_argument;

static inline se_value se_integer(int64_t number, uint32_t size) {
  se_value value = {SE_VALUE_SIGNED, size, {number}};
  return value;
}
static inline se_value se_float(double number, uint32_t size) {
  se_value value = {SE_VALUE_FLOAT, size, {0}};
  value.as.f = number;
  return value;
}
static inline se_slice se_whole(se_buffer buffer) {
  se_slice slice = {buffer, 0, 0, SE_REST, 0, 0};
  return slice;
}
static inline se_argument se_pass_slice(uint32_t kind, se_slice slice) {
  se_argument argument = {kind, 0, slice, {0, 0, {0}}, NULL, 0};
  return argument;
}
static inline se_argument se_pass_value(se_value value) {
  se_argument argument = {SE_PASS_VALUE, 0, se_whole(0), value, NULL, 0};
  return argument;
}
static inline se_argument se_pass_scalar(se_scalar scalar) {
  se_argument argument = se_pass_slice(SE_PASS_SCALAR, se_whole(0));
  argument.scalar = scalar;
  return argument;
}
static inline se_argument se_read(se_buffer buffer) {
  return se_pass_slice(SE_PASS_READ, se_whole(buffer));
}
static inline se_argument se_write(se_buffer buffer) {
  return se_pass_slice(SE_PASS_WRITE, se_whole(buffer));
}
static inline se_argument se_overwrite(se_buffer buffer) {
  return se_pass_slice(SE_PASS_OVERWRITE, se_whole(buffer));
}

/* As BufferKind. The caller binds the first; the executable holds the rest. */
#define SE_BUFFER_BOUND 0
#define SE_BUFFER_CONSTANT 1
#define SE_BUFFER_SYMBOL 2
#define SE_BUFFER_SCRATCH 3

/* From `contents` on, it is as BufferInfo. Scratch takes none of that. */
typedef struct se_buffer_spec {
  size_t struct_size;
  const char* name;
  uint64_t size;
  uint32_t kind;        /* SE_BUFFER_... */
  uint32_t zeroed;      /* Whether se_bindings_allocate clears it. */
  se_module module;     /* Only for a symbol: its module, and its name there. */
  const char* symbol;   /* A symbol needs `size` only for the next two. */
  const void* contents; /* A constant's, or those that others start with. */
  const void* expected;
  const char* dtype; /* "float32" */
  const uint64_t* shape;
  size_t rank;
} se_buffer_spec;

/* The launch dimensions that scalars of a run replace. 0 replaces none. */
typedef struct se_scalar_dimensions {
  se_scalar grid[3];
  se_scalar block[3];
  se_scalar shared_bytes;
} se_scalar_dimensions;

/* What a user's thunk is given. All of it lasts only for that call. */
typedef struct se_thunk_call {
  size_t struct_size;
  se_device device;
  se_stream stream;
  void* const* arguments; /* Each points to an address or a value. */
  const uint64_t* sizes;  /* Of each slice or value, in bytes. */
  size_t argument_count;
  void* context; /* From se_executable_run. */
} se_thunk_call;

/* A step of your own, such as a call to a library. See Thunk. */
typedef struct se_thunk_spec {
  size_t struct_size;
  const char* label;
  const se_argument* arguments; /* All the memory that it touches. */
  size_t argument_count;
  void* user_data;
  /* Queues the work. Threads may call it at once, each with its own stream. */
  se_status (*execute)(void* user_data, const se_thunk_call* call);
  /* The rest is optional. `initialize` precedes a device's first run. `destroy`
   * is called once, unless se_builder_add_thunk failed. */
  se_status (*initialize)(void* user_data, se_device device);
  void (*destroy)(void* user_data);
  const se_module* modules; /* These five are as in Thunk::Uses. */
  size_t module_count;
  const char* const* resources;
  size_t resource_count;
  uint64_t capturable;
} se_thunk_spec;

/* As ExecutableOptions. Calls take null for the defaults. */
typedef struct se_executable_options {
  size_t struct_size;
  uint32_t overlap;
  uint32_t in_order;
  uint64_t recordings_per_stream; /* 0 stands for 1. */
  uint64_t tune;
  const uint64_t* extra_memory; /* Null for the default. */
  /* Both or neither, as ScratchAllocator. `stream` lasts only for the call. A
   * thread of the library's frees, even after the executable is destroyed. */
  se_status (*allocate_scratch)(void* user_data, se_stream stream,
                                uint64_t size, void** address);
  void (*free_scratch)(void* user_data, void* address);
  void* user_data;
} se_executable_options;

/* Its pointers last as long as the executable. */
typedef struct se_buffer_info {
  size_t struct_size;
  const char* name;
  uint64_t size; /* SE_REST for a symbol. */
  uint32_t kind;
  uint32_t written;  /* By some step. */
  const char* dtype; /* "" for plain bytes. */
  const uint64_t* shape;
  size_t rank;
} se_buffer_info;

se_status se_builder_create(se_builder* builder);
se_status se_builder_destroy(se_builder builder);
se_status se_builder_add_buffer(se_builder builder, const se_buffer_spec* spec,
                                se_buffer* buffer);
/* The default value also gives the scalar its type. */
se_status se_builder_add_scalar(se_builder builder, const char* name,
                                se_value default_value, se_scalar* scalar);
/* `scalars` may be null. Other devices, and a saved plan, get the kernel from
 * its module's spec, whose files are then read again. */
se_status se_builder_launch(se_builder builder, se_kernel kernel,
                            const se_launch_config* config,
                            const se_scalar_dimensions* scalars,
                            const se_argument* arguments, size_t count);
se_status se_builder_copy(se_builder builder, se_slice destination,
                          se_slice source);
se_status se_builder_fill(se_builder builder, se_slice destination,
                          se_value pattern);
se_status se_builder_add_thunk(se_builder builder, const se_thunk_spec* spec);
/* Names the latest step, in errors, traces and profilers. */
se_status se_builder_set_label(se_builder builder, const char* label);
/* The steps up to se_builder_end repeat while, or run if, the first int32 of
 * `flag` isn't zero. They may nest 100 deep. */
se_status se_builder_begin_while(se_builder builder, se_slice flag);
se_status se_builder_begin_if(se_builder builder, se_slice flag);
se_status se_builder_begin_else(se_builder builder);
se_status se_builder_end(se_builder builder);
/* Executable::Create, which checks the steps. It empties the builder. */
se_status se_builder_build(se_builder builder,
                           const se_executable_options* options,
                           se_executable* executable);

/* LoadPlan and SavePlan. */
se_status se_plan_load(const char* path, const se_executable_options* options,
                       se_executable* executable);
se_status se_plan_save(se_executable executable, const char* folder);

se_status se_executable_destroy(se_executable executable);
se_status se_executable_count(se_executable executable, uint32_t* buffers,
                              uint32_t* scalars);
se_status se_executable_find_buffer(se_executable executable, const char* name,
                                    se_buffer* buffer);
se_status se_executable_find_scalar(se_executable executable, const char* name,
                                    se_scalar* scalar);
se_status se_executable_describe_buffer(se_executable executable,
                                        se_buffer buffer, se_buffer_info* info);
se_status se_executable_describe_scalar(se_executable executable,
                                        se_scalar scalar, const char** name,
                                        se_value* default_value);
/* Loads its modules and constants now, and not in the first run. */
se_status se_executable_initialize(se_executable executable, se_device device);
/* Queues one run. `context` goes to users' thunks. */
se_status se_executable_run(se_executable executable, se_stream stream,
                            se_bindings bindings, void* context);

/* Bindings are the memory and scalars for runs of one executable on one device.
 * They may be changed or destroyed as soon as se_executable_run returns. */
se_status se_bindings_create(se_executable executable, se_device device,
                             se_bindings* bindings);
se_status se_bindings_destroy(se_bindings bindings);
se_status se_bindings_set_buffer(se_bindings bindings, se_buffer buffer,
                                 void* address, uint64_t size);
se_status se_bindings_set_scalar(se_bindings bindings, se_scalar scalar,
                                 se_value value);
/* AllocateBuffers: gives each unbound buffer memory, with its first contents.
 * That memory is freed with the bindings. */
se_status se_bindings_allocate(se_bindings bindings);
se_status se_bindings_get_buffer(se_bindings bindings, se_buffer buffer,
                                 void** address, uint64_t* size);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif /* STREAM_EXECUTOR_BINDINGS_C_STREAMEXEC_H_ */
