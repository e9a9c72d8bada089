#include "stream_executor/backends/opencl/internal/kernel_declaration.h"

#include <array>
#include <functional>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "stream_executor/backends/opencl/internal/global_accessor.h"
#include "stream_executor/platform/images/parameter_types.h"

namespace stream_executor::inline v1::opencl {
namespace {

std::map<std::string, uint32_t, std::less<>> KnownTypes() {
  constexpr std::pair<const char*, uint32_t> kScalars[] = {
      {"char", 1}, {"uchar", 1}, {"short", 2}, {"ushort", 2},
      {"half", 2}, {"int", 4},   {"uint", 4},  {"float", 4},
      {"long", 8}, {"ulong", 8}, {"double", 8}};
  std::map<std::string, uint32_t, std::less<>> sizes;
  for (const auto& [scalar, size] : kScalars) {
    sizes[scalar] = size;
    for (const uint32_t lanes : {2, 3, 4, 8, 16})
      sizes[absl::StrCat(scalar, lanes)] = size * (lanes == 3 ? 4 : lanes);
  }
  for (const uint32_t bits : {8, 16, 32, 64})
    sizes[absl::StrCat("se_i", bits)] = sizes[absl::StrCat("se_u", bits)] =
        bits / 8;
  return sizes;
}

absl::StatusOr<KernelDeclaration> Declare(const DeviceInfo& device,
                                          cl_program program,
                                          const std::string& name) {
  const Driver& driver = device.driver;
  SE_ASSIGN_OR_RETURN(
      const Owned<cl_kernel> owned,
      driver.Create(&OpenClApi::CreateKernel, program, name.c_str()));
  const cl_kernel kernel = owned.get();
  KernelDeclaration declaration = {.name = name};
  SE_ASSIGN_OR_RETURN(declaration.required_threads,
                      RequiredThreads(device, kernel));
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
    if (result == CL_KERNEL_ARG_INFO_NOT_AVAILABLE) return declaration;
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
  declaration.parameters = std::move(parameters);
  return declaration;
}

Parameter ParameterOf(const DeclaredParameter& declared) {
  const ParameterType named = images::ParameterTypeNamed(declared.type);
  const ParameterType pointer = {ParameterKind::kPointer, named.pointee};
  switch (declared.space) {
    case DeclaredParameter::kPrivate:
      if (declared.type == "sampler_t" || declared.type == "queue_t")
        return {Parameter::kValue,
                sizeof(void*),
                {ParameterKind::kHandle, declared.type}};
      return {Parameter::kValue, SizeOfKnownType(declared.type), named};
    case DeclaredParameter::kImage:
      // A pipe goes by the type of its packets.
      return {Parameter::kValue,
              sizeof(cl_mem),
              {ParameterKind::kHandle,
               declared.type.starts_with("image") ? declared.type : "pipe"}};
    case DeclaredParameter::kLocal:
      return {Parameter::kLocal, 0};
    case DeclaredParameter::kConstant:
      return {Parameter::kConstant, sizeof(void*), pointer};
    default:
      return {Parameter::kPointer, sizeof(void*), pointer};
  }
}

}  // namespace

absl::StatusOr<std::vector<KernelDeclaration>> SurveyProgram(
    const DeviceInfo& device, cl_program program, ProgramLayout& layout) {
  const Driver& driver = device.driver;
  SE_ASSIGN_OR_RETURN(const size_t count,
                      driver.Get<size_t>(&OpenClApi::GetProgramInfo, program,
                                         CL_PROGRAM_NUM_KERNELS));
  std::vector<KernelDeclaration> declarations;
  if (count == 0) return declarations;
  SE_ASSIGN_OR_RETURN(const std::string names,
                      driver.GetText(&OpenClApi::GetProgramInfo, program,
                                     CL_PROGRAM_KERNEL_NAMES));
  for (std::string_view name : absl::StrSplit(names, ';', absl::SkipEmpty())) {
    if (absl::ConsumePrefix(&name, GlobalAccessor::kPrefix)) {
      layout.globals.emplace_back(name);
      continue;
    }
    SE_ASSIGN_OR_RETURN(KernelDeclaration declaration,
                        Declare(device, program, std::string(name)));
    KernelLayout& kernel = layout.kernels.emplace_back();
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

absl::StatusOr<std::optional<ThreadDim>> RequiredThreads(
    const DeviceInfo& device, cl_kernel kernel) {
  SE_ASSIGN_OR_RETURN(const auto size,
                      device.driver.Get<std::array<size_t, 3>>(
                          &OpenClApi::GetKernelWorkGroupInfo, kernel, device.id,
                          CL_KERNEL_COMPILE_WORK_GROUP_SIZE));
  if (size[0] == 0) return std::nullopt;
  return ThreadDim(size[0], size[1], size[2]);
}

uint32_t SizeOfKnownType(std::string_view name) {
  static const auto& sizes = *new std::map(KnownTypes());
  const auto entry = sizes.find(name);
  return entry == sizes.end() ? 0 : entry->second;
}

}  // namespace stream_executor::inline v1::opencl
