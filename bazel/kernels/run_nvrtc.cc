// Compiles CUDA source with NVRTC, which needs no toolkit or host compiler.
//
//   run_nvrtc LIBNVRTC ptx|cubin SOURCE OUTPUT [NVRTC_OPTION...]

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

namespace {

[[noreturn]] void Fail(const char* what, const char* why) {
  std::fprintf(stderr, "run_nvrtc: %s: %s\n", what, why);
  std::exit(1);
}

template <typename Function>
Function* Find(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) Fail(name, dlerror());
  return reinterpret_cast<Function*>(address);
}

std::string Read(nvrtcProgram program, decltype(nvrtcGetPTXSize) get_size,
                 decltype(nvrtcGetPTX) get) {
  size_t size = 0;
  if (get_size(program, &size) != NVRTC_SUCCESS) return "";
  std::string bytes(size, '\0');
  return get(program, bytes.data()) == NVRTC_SUCCESS ? bytes : "";
}

}  // namespace

#define NVRTC(name) Find<decltype(nvrtc##name)>(library, "nvrtc" #name)

int main(int argc, char** argv) {
  if (argc < 5) Fail("usage", "LIBNVRTC ptx|cubin SOURCE OUTPUT [OPTION...]");
  const bool is_ptx = std::string_view(argv[2]) == "ptx";
  const char* source_path = argv[3];
  const char* output_path = argv[4];

  // NVRTC finds its built-ins beside its real file, not beside a link to it.
  char* library_path = realpath(argv[1], nullptr);
  if (library_path == nullptr) Fail(argv[1], "no such library");
  void* library = dlopen(library_path, RTLD_NOW);
  std::free(library_path);
  if (library == nullptr) Fail(argv[1], dlerror());

  std::ifstream input(source_path);
  if (!input) Fail(source_path, "can't be read");
  const std::string source(std::istreambuf_iterator<char>(input), {});

  nvrtcProgram program = nullptr;
  nvrtcResult result = NVRTC(CreateProgram)(&program, source.c_str(),
                                            source_path, 0, nullptr, nullptr);
  if (result == NVRTC_SUCCESS) {
    result = NVRTC(CompileProgram)(program, argc - 5, argv + 5);
    const std::string log =
        Read(program, NVRTC(GetProgramLogSize), NVRTC(GetProgramLog));
    std::fputs(log.c_str(), stderr);
  }
  if (result != NVRTC_SUCCESS) Fail(source_path, NVRTC(GetErrorString)(result));

  std::string image = is_ptx
                          ? Read(program, NVRTC(GetPTXSize), NVRTC(GetPTX))
                          : Read(program, NVRTC(GetCUBINSize), NVRTC(GetCUBIN));
  if (image.empty()) Fail(source_path, "NVRTC made no image");
  if (is_ptx) image.pop_back();  // The terminating zero.

  std::ofstream output(output_path, std::ios::binary);
  if (!(output << image).flush()) Fail(output_path, "can't be written");
  return 0;
}
