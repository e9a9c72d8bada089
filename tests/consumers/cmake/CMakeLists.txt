cmake_minimum_required(VERSION 3.20)
project(consumer CXX)

find_package(streamexec 1.0 REQUIRED)
streamexec_add_kernels(saxpy_kernels SOURCE saxpy.cc FUNCTION app::SaxpyKernels
  CUDA_ARCHS sm_90 compute_75 AMD_ARCHS gfx90a gfx942)
add_executable(app main.cc)
target_link_libraries(app PRIVATE saxpy_kernels streamexec::streamexec)

# A project with an Abseil of its own.
find_package(absl REQUIRED)

add_library(own_abseil OBJECT EXCLUDE_FROM_ALL own_abseil.cc)
target_link_libraries(own_abseil PRIVATE absl::status)
target_compile_features(own_abseil PRIVATE cxx_std_20)
add_executable(abseils_apart EXCLUDE_FROM_ALL main.cc)
target_link_libraries(abseils_apart PRIVATE own_abseil saxpy_kernels)

add_executable(own_abseil_first EXCLUDE_FROM_ALL main.cc own_abseil.cc)
target_link_libraries(own_abseil_first PRIVATE absl::status saxpy_kernels)

add_executable(own_abseil_last EXCLUDE_FROM_ALL main.cc own_abseil.cc)
target_link_libraries(own_abseil_last PRIVATE saxpy_kernels absl::status)
