# streamexec_add_kernels(NAME SOURCE file FUNCTION ns::Name
#                        [DEFINES NAME[=VALUE]...] [INCLUDE_DIRECTORIES folder...]
#                        [HOST_OPTIONS flag...] [CUDA_ARCHS sm_90 compute_75...] [AMD_ARCHS gfx942...])
#
# Makes a static library NAME, whose header NAME.h declares `const MultiModuleLoaderSpec& ns::Name()`.
# The spec has a host module, the images of the listed architectures, and the source, which any other
# device compiles when it loads it. STREAMEXEC_NVCC and STREAMEXEC_CLANG name the GPU compilers.

cmake_policy(VERSION 3.20)

function(streamexec_add_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;FUNCTION"
    "DEFINES;INCLUDE_DIRECTORIES;HOST_OPTIONS;CUDA_ARCHS;AMD_ARCHS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "streamexec_add_kernels(${name}) doesn't take ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT arg_SOURCE OR NOT arg_FUNCTION)
    message(FATAL_ERROR "streamexec_add_kernels(${name}) needs SOURCE and FUNCTION")
  endif()
  get_filename_component(prefix "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../.." ABSOLUTE)
  get_filename_component(source "${arg_SOURCE}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.kernels")
  set(stem "${folder}/${name}")
  file(MAKE_DIRECTORY "${folder}")

  set(options "")
  foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES ITEMS "${prefix}/include")
    get_filename_component(directory "${directory}" ABSOLUTE)
    list(APPEND options "-I${directory}")
  endforeach()
  list(TRANSFORM arg_DEFINES PREPEND -D)

  # Inlining runs in every build, and changes its output only if some header has changed. That covers
  # the headers of every target, where a compiler's dependency file would cover one's.
  set(text "${stem}.source.cc")
  add_custom_target(${name}_source
    COMMAND "${prefix}/libexec/streamexec/inline_includes" source "${source}" "${text}.new" ${options} ${arg_DEFINES}
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${text}.new" "${text}"
    BYPRODUCTS "${text}" "${text}.new" VERBATIM)

  set(images source "${text}")
  set(files "${text}")
  set(flags -std=c++20 -O3 ${options} "${text}")

  add_custom_command(OUTPUT "${stem}.so" DEPENDS "${text}" VERBATIM
    COMMAND "${CMAKE_CXX_COMPILER}" ${flags} -shared -fPIC ${arg_HOST_OPTIONS} -o "${stem}.so")
  list(APPEND images host "${stem}.so")
  list(APPEND files "${stem}.so")

  if(arg_CUDA_ARCHS)
    find_program(STREAMEXEC_NVCC nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin REQUIRED)
    list(TRANSFORM arg_CUDA_ARCHS REPLACE "^(sm|compute)_(.*)" "-gencode=arch=compute_\\2,code=\\1_\\2")
    add_custom_command(OUTPUT "${stem}.fatbin" DEPENDS "${text}" VERBATIM
      COMMAND "${STREAMEXEC_NVCC}" -x cu ${flags} --fatbin ${arg_CUDA_ARCHS} -o "${stem}.fatbin")
    list(APPEND images fatbin "${stem}.fatbin")
    list(APPEND files "${stem}.fatbin")
  endif()

  if(arg_AMD_ARCHS)
    find_program(STREAMEXEC_CLANG NAMES amdclang++ clang++ PATHS /opt/rocm/bin REQUIRED)
    list(TRANSFORM arg_AMD_ARCHS PREPEND --offload-arch=)
    add_custom_command(OUTPUT "${stem}.hsaco" DEPENDS "${text}" VERBATIM
      COMMAND "${STREAMEXEC_CLANG}" -x hip ${flags} --cuda-device-only -nogpuinc -nogpulib
        -mcode-object-version=4 ${arg_AMD_ARCHS} -o "${stem}.hsaco")
    list(APPEND images hsaco "${stem}.hsaco")
    list(APPEND files "${stem}.hsaco")
  endif()

  add_custom_command(OUTPUT "${stem}.h" "${stem}.cc" DEPENDS ${files} VERBATIM
    COMMAND "${prefix}/libexec/streamexec/embed" "${stem}.h" "${stem}.cc" spec "${arg_FUNCTION}" ${images})
  add_library(${name} STATIC "${stem}.cc")
  add_dependencies(${name} ${name}_source)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  target_link_libraries(${name} PUBLIC streamexec::streamexec)
endfunction()
