// The arguments that compilers' kernels need beside memory and numbers.

#ifndef STREAM_EXECUTOR_BINDINGS_PYTHON_NATIVE_SPECIAL_ARGUMENTS_H_
#define STREAM_EXECUTOR_BINDINGS_PYTHON_NATIVE_SPECIAL_ARGUMENTS_H_

#include <cstdint>

#include "stream_executor/bindings/python/native/interpreter.h"
#include "stream_executor/runtime/tensor_map.h"

namespace stream_executor::inline v1::python {

// What tensor_map gives.
struct TensorMapObject {
  nb::object memory;
  TensorLayout layout;
};

// What multiple_of gives.
struct MultipleObject {
  uint32_t divisor;
  nb::object argument;
};

}  // namespace stream_executor::inline v1::python

#endif  // STREAM_EXECUTOR_BINDINGS_PYTHON_NATIVE_SPECIAL_ARGUMENTS_H_
