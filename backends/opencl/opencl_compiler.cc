#include "stream_executor/backends/opencl/opencl_compiler.h"

#include <algorithm>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "stream_executor/backends/opencl/internal/generated_code.h"
#include "stream_executor/backends/opencl/internal/global_accessor.h"
#include "stream_executor/platform/backend/disk_cache.h"
#include "stream_executor/platform/module_spec.h"

namespace stream_executor::inline v1::opencl {
namespace {

// Raise it when the layout's text or the generated code changes.
constexpr std::string_view kCacheFormat = "opencl 2";

struct Options {
  std::string flags = {};
  // Drivers split the flags at spaces, each in its own way, so macros go here.
  std::string prologue = {};
  bool allows_globals = false;
};

absl::StatusOr<Options> ReadOptions(const DeviceInfo& info,
                                    absl::Span<const std::string> words) {
  Options options = {.flags = "-cl-kernel-arg-info"};
  bool has_standard = false;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string word = words[i];
    if ((word == "-D" || word == "-U" || word == "-I") && i + 1 < words.size())
      word += words[++i];
    const bool is_macro = word.starts_with("-D") || word.starts_with("-U");
    const std::string_view banned = is_macro
                                        ? std::string_view("\r\n\0", 3)
                                        : std::string_view(" \t\r\n\"'\\\0", 8);
    if (word.find_first_of(banned) != std::string::npos ||
        word.ends_with('\\')) {
      // Quoted includes have been inlined, so the folder isn't needed.
      if (word.starts_with("-I")) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "OpenCL can't take the compiler option '", word,
          "': give each word apart, without quotes or line breaks"));
    }
    if (word.starts_with("-D")) {
      const size_t equals = std::min(word.find('='), word.size());
      absl::StrAppend(&options.prologue, "#define ", word.substr(2, equals - 2),
                      " ", equals < word.size() ? word.substr(equals + 1) : "1",
                      "\n");
    } else if (is_macro) {
      absl::StrAppend(&options.prologue, "#undef ", word.substr(2), "\n");
    } else {
      absl::StrAppend(&options.flags, " ", word);
    }
    if (word.starts_with("-cl-std=")) {
      has_standard = true;
      options.allows_globals = !word.starts_with("-cl-std=CL1.");
    }
  }
  if (!has_standard && info.description.capabilities.module_globals) {
    options.flags += info.version >= 300 ? " -cl-std=CL3.0" : " -cl-std=CL2.0";
    options.allows_globals = true;
  }
  return options;
}

absl::Status Build(const Device& device, cl_program program,
                   const std::string& flags) {
  const DeviceInfo& info = device.info();
  const cl_int result =
      info.driver.Try(&OpenClApi::BuildProgram, program, 1U, &info.id,
                      flags.c_str(), nullptr, nullptr);
  if (result != CL_BUILD_PROGRAM_FAILURE &&
      result != CL_INVALID_BUILD_OPTIONS && result != CL_INVALID_BINARY)
    return info.driver.Check(&OpenClApi::BuildProgram, result);
  const std::string log = info.driver
                              .GetText(&OpenClApi::GetProgramBuildInfo, program,
                                       info.id, CL_PROGRAM_BUILD_LOG)
                              .value_or("");
  return absl::InvalidArgumentError(absl::StrCat(
      result == CL_INVALID_BUILD_OPTIONS
          ? absl::StrCat("the compiler refused the options '", flags, "'")
          : "the program doesn't compile",
      ":\n", absl::StripAsciiWhitespace(log)));
}

// The file and line that the #line directives of `text` give to one of its
// lines.
std::string PlaceInSource(std::string_view text, int wanted) {
  std::string_view file;
  int number = 1;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    if (--wanted <= 0) break;
    ++number;
    if (!absl::ConsumePrefix(&line, "#line ")) continue;
    const std::pair<std::string_view, std::string_view> words =
        absl::StrSplit(line, absl::MaxSplits(" \"", 1));
    if (absl::SimpleAtoi(words.first, &number) && !words.second.empty())
      file = words.second.substr(0, words.second.rfind('"'));
  }
  return absl::StrCat(file, ":", number);
}

// Oclgrind's and NVIDIA's logs ignore those, and have one name for the whole
// text.
std::string FollowLineDirectives(std::string_view log, std::string_view text) {
  std::vector<std::string> lines = absl::StrSplit(log, '\n');
  // NVIDIA's says this of every kernel.
  std::erase_if(lines, [](const std::string& line) {
    return absl::StrContains(line, "overriding noinline attribute");
  });
  for (std::string& line : lines) {
    const std::vector<std::string_view> parts =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (int number = 0; parts.size() == 3 &&
                        (parts[0] == "input.cl" || parts[0] == "<kernel>") &&
                        absl::SimpleAtoi(parts[1], &number))
      line = absl::StrCat(PlaceInSource(text, number), ":", parts[2]);
  }
  return absl::StrJoin(lines, "\n");
}

absl::StatusOr<Owned<cl_program>> BuildText(const Device& device,
                                            const std::string& text,
                                            const std::string& flags) {
  const char* characters = text.c_str();
  SE_ASSIGN_OR_RETURN(
      Owned<cl_program> program,
      device.driver().Create(&OpenClApi::CreateProgramWithSource,
                             device.context(), 1U, &characters, nullptr));
  const absl::Status status = Build(device, program.get(), flags);
  if (status.ok()) return program;
  return absl::Status(status.code(),
                      FollowLineDirectives(status.message(), text));
}

absl::StatusOr<Owned<cl_program>> BuildBinary(const Device& device,
                                              std::string_view binary,
                                              const std::string& flags) {
  if (binary.empty())
    return absl::InvalidArgumentError("the OpenCL program binary is empty");
  // A driver may compare a magic number, or look for a NUL, past the end.
  std::string padded(binary);
  padded.append(64, '\0');
  const auto* bytes = reinterpret_cast<const unsigned char*>(padded.data());
  const size_t size = binary.size();
  SE_ASSIGN_OR_RETURN(Owned<cl_program> program,
                      device.driver().Create(
                          &OpenClApi::CreateProgramWithBinary, device.context(),
                          1U, &device.info().id, &size, &bytes, nullptr));
  SE_RETURN_IF_ERROR(Build(device, program.get(), flags));
  return program;
}

// A context that the caller shared may have other devices too.
absl::StatusOr<std::string> BinaryOf(const Device& device, cl_program program) {
  const Driver& driver = device.driver();
  constexpr auto kInfo = &OpenClApi::GetProgramInfo;
  SE_ASSIGN_OR_RETURN(const auto ids, driver.GetList<cl_device_id>(
                                          kInfo, program, CL_PROGRAM_DEVICES));
  SE_ASSIGN_OR_RETURN(
      const auto sizes,
      driver.GetList<size_t>(kInfo, program, CL_PROGRAM_BINARY_SIZES));
  const size_t index =
      std::find(ids.begin(), ids.end(), device.info().id) - ids.begin();
  if (index >= sizes.size() || sizes[index] == 0) return "";
  std::vector<std::string> binaries;
  std::vector<char*> places;
  binaries.reserve(sizes.size());
  for (const size_t size : sizes)
    places.push_back(binaries.emplace_back(size, '\0').data());
  SE_RETURN_IF_ERROR(driver.Call(kInfo, program, CL_PROGRAM_BINARIES,
                                 places.size() * sizeof(char*), places.data(),
                                 nullptr));
  return std::move(binaries[index]);
}

// A kernel as the driver describes it.
struct Declaration {
  std::string name;
  std::optional<std::vector<DeclaredParameter>> parameters;
};

absl::StatusOr<Declaration> Declare(const Driver& driver, cl_program program,
                                    const std::string& name) {
  SE_ASSIGN_OR_RETURN(
      const Owned<cl_kernel> owned,
      driver.Create(&OpenClApi::CreateKernel, program, name.c_str()));
  const cl_kernel kernel = owned.get();
  SE_ASSIGN_OR_RETURN(const cl_uint count,
                      driver.Get<cl_uint>(&OpenClApi::GetKernelInfo, kernel,
                                          CL_KERNEL_NUM_ARGS));
  constexpr auto kInfo = &OpenClApi::GetKernelArgInfo;
  std::vector<DeclaredParameter> parameters(count);
  for (cl_uint i = 0; i < count; ++i) {
    cl_uint space = 0;
    const cl_int result =
        driver.Try(kInfo, kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER,
                   sizeof(space), &space, nullptr);
    if (result == CL_KERNEL_ARG_INFO_NOT_AVAILABLE)
      return Declaration{name, std::nullopt};
    SE_RETURN_IF_ERROR(driver.Check(kInfo, result));
    SE_ASSIGN_OR_RETURN(
        parameters[i].type,
        driver.GetText(kInfo, kernel, i, CL_KERNEL_ARG_TYPE_NAME));
    if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
      parameters[i].space = DeclaredParameter::kLocal;
    } else if (space == CL_KERNEL_ARG_ADDRESS_CONSTANT) {
      parameters[i].space = DeclaredParameter::kConstant;
    } else if (space == CL_KERNEL_ARG_ADDRESS_GLOBAL) {
      SE_ASSIGN_OR_RETURN(const cl_uint access,
                          driver.Get<cl_uint>(kInfo, kernel, i,
                                              CL_KERNEL_ARG_ACCESS_QUALIFIER));
      const bool is_pointer = access == CL_KERNEL_ARG_ACCESS_NONE ||
                              parameters[i].type.ends_with('*');
      parameters[i].space =
          is_pointer ? DeclaredParameter::kGlobal : DeclaredParameter::kImage;
    }
  }
  return Declaration{name, std::move(parameters)};
}

Parameter ParameterOf(const DeclaredParameter& declared) {
  switch (declared.space) {
    case DeclaredParameter::kPrivate:
      return {Parameter::kValue, SizeOfKnownType(declared.type)};
    case DeclaredParameter::kImage:
      return {Parameter::kValue, sizeof(cl_mem)};
    case DeclaredParameter::kLocal:
      return {Parameter::kLocal, 0};
    default:
      return {Parameter::kPointer, sizeof(void*)};
  }
}

// Lists the kernels and globals of a built program in its layout, and returns
// the kernels' declarations.
absl::StatusOr<std::vector<Declaration>> Survey(const Driver& driver,
                                                Program& program) {
  const cl_program handle = program.handle.get();
  SE_ASSIGN_OR_RETURN(const size_t count,
                      driver.Get<size_t>(&OpenClApi::GetProgramInfo, handle,
                                         CL_PROGRAM_NUM_KERNELS));
  std::vector<Declaration> declarations;
  if (count == 0) return declarations;
  SE_ASSIGN_OR_RETURN(const std::string names,
                      driver.GetText(&OpenClApi::GetProgramInfo, handle,
                                     CL_PROGRAM_KERNEL_NAMES));
  for (std::string_view name : absl::StrSplit(names, ';', absl::SkipEmpty())) {
    if (absl::ConsumePrefix(&name, GlobalAccessor::kPrefix)) {
      program.layout.globals.emplace_back(name);
      continue;
    }
    SE_ASSIGN_OR_RETURN(Declaration declaration,
                        Declare(driver, handle, std::string(name)));
    KernelLayout& kernel = program.layout.kernels.emplace_back();
    kernel.name = name;
    if (declaration.parameters) {
      kernel.parameters.emplace();
      for (const DeclaredParameter& parameter : *declaration.parameters)
        kernel.parameters->push_back(ParameterOf(parameter));
    }
    declarations.push_back(std::move(declaration));
  }
  return declarations;
}

absl::StatusOr<std::vector<cl_uint>> RunSizesKernel(Device& device,
                                                    cl_program program,
                                                    size_t count) {
  const Driver& driver = device.driver();
  std::vector<cl_uint> sizes(count);
  const size_t bytes = count * sizeof(cl_uint);
  SE_ASSIGN_OR_RETURN(const Owned<cl_mem> owned, device.NewBuffer(bytes));
  SE_ASSIGN_OR_RETURN(
      const Owned<cl_kernel> kernel,
      driver.Create(&OpenClApi::CreateKernel, program, +kSizesKernel));
  const cl_mem buffer = owned.get();
  const size_t one = 1;
  SE_RETURN_IF_ERROR(driver.Call(&OpenClApi::SetKernelArg, kernel.get(), 0U,
                                 sizeof(cl_mem), &buffer));
  SE_RETURN_IF_ERROR(driver.Enqueue(&OpenClApi::EnqueueNDRangeKernel,
                                    device.side_queue(), kernel.get(), 1U,
                                    nullptr, &one, &one));
  SE_RETURN_IF_ERROR(device.ReadNow(buffer, sizes.data(), bytes));
  return sizes;
}

bool CanTakeOffsets(absl::Span<const DeclaredParameter> parameters) {
  const auto has = [&](DeclaredParameter::Space space) {
    return std::any_of(parameters.begin(), parameters.end(),
                       [&](const auto& each) { return each.space == space; });
  };
  return !has(DeclaredParameter::kImage) &&
         (has(DeclaredParameter::kGlobal) || has(DeclaredParameter::kConstant));
}

// Builds the program again, if it needs code that depends on its signatures.
absl::Status Extend(Device& device, const std::string& text,
                    const std::string& flags,
                    absl::Span<const Declaration> declarations,
                    Program& program) {
  ProgramLayout layout = program.layout;
  std::string before;
  std::string after;
  std::vector<std::string> types;
  std::vector<Parameter*> unsized;  // Of those types.
  for (size_t k = 0; k < declarations.size(); ++k) {
    if (!declarations[k].parameters) continue;
    const std::vector<DeclaredParameter>& declared =
        *declarations[k].parameters;
    KernelLayout& kernel = layout.kernels[k];
    for (size_t i = 0; i < declared.size(); ++i) {
      Parameter& parameter = (*kernel.parameters)[i];
      if (parameter.kind != Parameter::kValue || parameter.size != 0) continue;
      types.push_back(declared[i].type);
      unsized.push_back(&parameter);
    }
    if (device.info().svm || !CanTakeOffsets(declared)) continue;
    kernel.takes_offsets = true;
    before += RenameToDirectEntry(kernel.name);
    after += OffsetEntry(kernel.name, declared);
  }
  if (!types.empty()) after += SizesKernel(types);
  if (after.empty()) return absl::OkStatus();

  absl::StatusOr<Owned<cl_program>> extended =
      BuildText(device, absl::StrCat(before, text, "\n\n", after), flags);
  if (absl::IsInvalidArgument(extended.status())) {
    VLOG(1) << "going without struct sizes and offsets: " << extended.status();
    return absl::OkStatus();
  }
  SE_RETURN_IF_ERROR(extended.status());
  if (!types.empty()) {
    SE_ASSIGN_OR_RETURN(const std::vector<cl_uint> sizes,
                        RunSizesKernel(device, extended->get(), types.size()));
    for (size_t i = 0; i < sizes.size(); ++i) unsized[i]->size = sizes[i];
  }
  program = {*std::move(extended), std::move(layout)};
  return absl::OkStatus();
}

absl::StatusOr<Program> CompileSource(Device& device, std::string_view source,
                                      std::string_view path,
                                      const Options& options) {
  const DeviceInfo& info = device.info();
  const bool has_globals = info.description.capabilities.module_globals;
  const std::string plain = absl::StrCat(
      options.prologue, "#line 1 \"",
      path.empty() ? "<source>" : absl::Utf8SafeCEscape(path), "\"\n",
      info.is_nvidia ? WithoutEmptyParameterLists(source)
                     : std::string(source));
  std::string text = WithGlobalAccessors(plain);
  absl::StatusOr<Owned<cl_program>> built =
      BuildText(device, text, options.flags);
  if (absl::IsInvalidArgument(built.status()) && text != plain) {
    // The user is to see only errors of their own.
    VLOG(1) << "trying without access to globals: " << built.status();
    built = BuildText(device, text = plain, options.flags);
  }
  if (!has_globals &&
      absl::StrContains(built.status().message(), "program scope variable")) {
    return absl::UnimplementedError(absl::StrCat(
        "this device has no module globals, so ", built.status().message()));
  }
  SE_RETURN_IF_ERROR(built.status());

  Program program = {.handle = *std::move(built)};
  SE_ASSIGN_OR_RETURN(const auto declarations, Survey(info.driver, program));
  // NVIDIA's compiler takes globals, though its devices claim to have none.
  if (!has_globals && !program.layout.globals.empty()) {
    return absl::UnimplementedError(absl::StrCat(
        "this device has no module globals, and the program defines '",
        program.layout.globals[0], "'"));
  }
  program.layout.stateful =
      options.allows_globals || !program.layout.globals.empty();
  if (has_globals && program.layout.globals.empty()) {
    SE_ASSIGN_OR_RETURN(
        const size_t bytes,
        info.driver.Get<size_t>(&OpenClApi::GetProgramBuildInfo,
                                program.handle.get(), info.id,
                                CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE));
    program.layout.stateful &= bytes != 0;
  }
  SE_RETURN_IF_ERROR(
      Extend(device, text, options.flags, declarations, program));
  return program;
}

absl::StatusOr<Program> CompileSpirv(const Device& device,
                                     std::string_view bytes,
                                     const Options& options) {
  SE_ASSIGN_OR_RETURN(images::SpirvInfo spirv, images::ReadSpirv(bytes));
  const std::string aligned(bytes);
  Program program = {.layout = {.stateful = spirv.stateful}};
  SE_ASSIGN_OR_RETURN(
      program.handle,
      device.driver().Create(&OpenClApi::CreateProgramWithIL, device.context(),
                             aligned.data(), aligned.size()));
  SE_RETURN_IF_ERROR(Build(device, program.handle.get(), options.flags));
  for (images::SpirvInfo::Kernel& kernel : spirv.kernels) {
    program.layout.kernels.push_back(
        {std::move(kernel.name), std::move(kernel.parameters)});
  }
  return program;
}

absl::StatusOr<Program> LoadBinary(const Device& device,
                                   std::string_view binary,
                                   const Options& options) {
  Program program;
  SE_ASSIGN_OR_RETURN(program.handle,
                      BuildBinary(device, binary, options.flags));
  SE_RETURN_IF_ERROR(Survey(device.driver(), program).status());
  // Nothing says which version of the language it was compiled from.
  program.layout.stateful = true;
  return program;
}

}  // namespace

absl::StatusOr<Program> BuildProgram(Device& device,
                                     const internal::Image& image) {
  const DeviceInfo& info = device.info();
  SE_ASSIGN_OR_RETURN(const Options options,
                      ReadOptions(info, image.compiler_options));
  if (image.format == image_format::kOpenCLBinary)
    return LoadBinary(device, image.bytes, options);

  const bool is_spirv = image.format == image_format::kSpirv;
  std::string_view input = image.bytes;
  while (!is_spirv && input.ends_with('\0')) input.remove_suffix(1);
  if (!is_spirv && input.find('\0') != std::string_view::npos)
    return absl::InvalidArgumentError(
        "OpenCL source is text, and this has a NUL");

  Program program;
  const auto compile = [&]() -> absl::StatusOr<std::string> {
    SE_ASSIGN_OR_RETURN(
        program, is_spirv ? CompileSpirv(device, input, options)
                          : CompileSource(device, input, image.path, options));
    SE_ASSIGN_OR_RETURN(const std::string binary,
                        BinaryOf(device, program.handle.get()));
    // Once asked for its binary, a PoCL program loses its globals' initial
    // values.
    if (program.layout.stateful && !binary.empty()) program.handle = {};
    return WriteLayout(program.layout) + binary;
  };
  const auto use = [&](std::string_view entry) -> absl::Status {
    if (program.handle) return absl::OkStatus();  // It was just compiled.
    SE_ASSIGN_OR_RETURN(program.layout, ConsumeLayout(entry));
    SE_ASSIGN_OR_RETURN(program.handle,
                        BuildBinary(device, entry, options.flags));
    return absl::OkStatus();
  };
  SE_RETURN_IF_ERROR(internal::DiskCache::FromEnvironment().GetOrCompile(
      {kCacheFormat, info.identity, info.svm ? "svm" : "buffers",
       is_spirv ? "spirv" : "source", options.flags, options.prologue, input},
      compile, use));
  return program;
}

}  // namespace stream_executor::inline v1::opencl
