/* Modules: shared objects with the tables of host_abi.h, loaded from memory. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "example.h"

struct SeModule {
  int descriptor;
  char path[32];
  void* handle;
  const SeHostModule* tables;
  SeKernel* kernels;
  const char** names; /* The kernels', then the globals'. */
  SeModuleInfo info;
};

static int fits(uint64_t offset, uint64_t size, const SeImage* image) {
  return offset <= image->size && size <= image->size - offset;
}

/* dlopen crashes on an object that is cut short. */
static int is_whole_object(const SeImage* image) {
  const char* bytes = image->bytes;
  Elf64_Ehdr header;
  if (!fits(0, sizeof header, image) || memcmp(bytes, ELFMAG, SELFMAG) != 0)
    return 0;
  memcpy(&header, bytes, sizeof header);
  if (!fits(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), image) ||
      !fits(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), image))
    return 0;
  for (size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment;
    memcpy(&segment, bytes + header.e_phoff + i * sizeof segment,
           sizeof segment);
    if (!fits(segment.p_offset, segment.p_filesz, image)) return 0;
  }
  return 1;
}

static SeError* open_object(SeModule* module, const SeImage* image) {
  if (!is_whole_object(image))
    return library->new_error(SE_INVALID_ARGUMENT, "not a whole shared object");
  module->descriptor = memfd_create("example_module", MFD_CLOEXEC);
  if (module->descriptor < 0 || write(module->descriptor, image->bytes,
                                      image->size) != (ssize_t)image->size) {
    return library->new_error(SE_RESOURCE_EXHAUSTED, "can't keep the image: %s",
                              strerror(errno));
  }
  snprintf(module->path, sizeof module->path, "/proc/self/fd/%d",
           module->descriptor);
  module->handle = dlopen(module->path, RTLD_NOW | RTLD_LOCAL);
  if (!module->handle)
    return library->new_error(SE_INVALID_ARGUMENT, "%s", dlerror());
  module->tables = dlsym(module->handle, SE_HOST_MODULE_SYMBOL);
  if (!module->tables)
    return library->new_error(SE_INVALID_ARGUMENT, "not a module of kernels");
  if (module->tables->abi_version > SE_HOST_ABI_VERSION)
    return library->new_error(SE_FAILED_PRECONDITION, "the module is too new");
  return NULL;
}

static SeError* read_kernel(const SeHostKernel* code, SeKernel* kernel) {
  kernel->code = code;
  for (uint32_t i = 0; i < code->entry_count; ++i) {
    if (code->entries[i].isa == SE_HOST_ISA_BASELINE)
      kernel->function = code->entries[i].function;
  }
  if (!kernel->function) {
    return library->new_error(SE_FAILED_PRECONDITION,
                              "kernel '%s' has no baseline code", code->name);
  }
  kernel->parameter_sizes = calloc(code->parameter_count + 1, sizeof(uint32_t));
  if (!kernel->parameter_sizes) return out_of_memory();
  for (uint32_t i = 0; i < code->parameter_count; ++i)
    kernel->parameter_sizes[i] = code->parameters[i].size;
  kernel->info = (SeKernelInfo){.struct_size = sizeof(SeKernelInfo),
                                .parameter_sizes = kernel->parameter_sizes,
                                .parameter_count = code->parameter_count};
  return NULL;
}

static SeError* read_tables(SeModule* module) {
  const SeHostModule* tables = module->tables;
  SeModuleInfo* info = &module->info;
  const size_t kernels = (size_t)(tables->kernels_end - tables->kernels_begin);
  const size_t variables =
      (size_t)(tables->variables_end - tables->variables_begin);
  module->kernels = calloc(kernels + 1, sizeof(SeKernel));
  module->names = calloc(kernels + variables + 1, sizeof(char*));
  if (!module->kernels || !module->names) return out_of_memory();

  info->struct_size = sizeof(SeModuleInfo);
  info->kernels = module->names;
  info->globals = module->names + kernels;
  for (size_t i = 0; i < kernels; ++i) {
    const SeHostKernel* code = tables->kernels_begin[i];
    if (!code) continue;
    SeError* error = read_kernel(code, &module->kernels[info->kernel_count]);
    if (error) return error;
    module->names[info->kernel_count++] = code->name;
  }
  for (size_t i = 0; i < variables; ++i) {
    const SeHostVariable* variable = tables->variables_begin[i];
    if (variable)
      module->names[kernels + info->global_count++] = variable->name;
  }
  if ((tables->flags & SE_HOST_MODULE_LISTS_STATE) && info->global_count == 0)
    info->flags = SE_MODULE_STATELESS;
  return NULL;
}

SeError* load_module(SeDevice* device, const SeImage* image, SeModule** module,
                     const SeModuleInfo** info) {
  (void)device;
  SeModule* loaded = calloc(1, sizeof(SeModule));
  if (!loaded) return out_of_memory();
  loaded->descriptor = -1;
  SeError* error = open_object(loaded, image);
  if (!error) error = read_tables(loaded);
  if (error) {
    unload_module(loaded);
    return error;
  }
  *module = loaded;
  *info = &loaded->info;
  return NULL;
}

void unload_module(SeModule* module) {
  for (uint32_t i = 0; i < module->info.kernel_count; ++i)
    free(module->kernels[i].parameter_sizes);
  free(module->kernels);
  free(module->names);
  if (module->handle) dlclose(module->handle);
  /* An object that stays loaded keeps its path, or the next module with that
   * descriptor would be taken for it. */
  const int stays =
      module->handle && dlopen(module->path, RTLD_NOW | RTLD_NOLOAD);
  if (module->descriptor >= 0 && !stays) close(module->descriptor);
  free(module);
}

SeError* get_kernel(SeModule* module, const char* name, SeKernel** kernel,
                    const SeKernelInfo** info) {
  for (uint32_t i = 0; i < module->info.kernel_count; ++i) {
    if (strcmp(module->names[i], name) != 0) continue;
    *kernel = &module->kernels[i];
    *info = &module->kernels[i].info;
    return NULL;
  }
  return library->new_error(SE_NOT_FOUND, "no kernel '%s'", name);
}

SeError* get_global(SeModule* module, const char* name, SeAddress* address,
                    uint64_t* size) {
  const SeHostVariable* const* variable = module->tables->variables_begin;
  for (; variable != module->tables->variables_end; ++variable) {
    if (!*variable || strcmp((*variable)->name, name) != 0) continue;
    *address = device_address((*variable)->address);
    *size = (*variable)->size;
    return NULL;
  }
  return library->new_error(SE_NOT_FOUND, "no global '%s'", name);
}
