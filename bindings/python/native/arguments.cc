#include <cmath>
#include <cstring>

#include "stream_executor/bindings/python/native/kernels.h"
#include "stream_executor/runtime/tensor_map.h"

namespace stream_executor::inline v1::python {
namespace {

bool IsIntegral(const DType& type) {
  return type.dlpack.code == kDLInt || type.dlpack.code == kDLUInt ||
         type.dlpack.code == kDLBool;
}

// Whether an array may be passed for a pointer to another type. Integers of one
// size suit each other, whatever their signs. A 16-bit float suits a 16-bit
// integer, since portable code has no type for it. A complex number suits the
// float of half its size.
bool SuitsPointee(const DType& array, const DType& pointee) {
  if (array.dlpack.code == kDLComplex)
    return pointee.dlpack.code == kDLFloat &&
           pointee.size() * 2 == array.size();
  return array.size() == pointee.size() && IsIntegral(pointee) &&
         (IsIntegral(array) || array.size() == 2);
}

template <typename Signed, typename Unsigned>
ScalarValue IntegerOf(uint64_t bits, bool is_signed) {
  return is_signed ? ScalarValue(static_cast<Signed>(bits))
                   : ScalarValue(static_cast<Unsigned>(bits));
}

ScalarValue IntegerOfSize(uint64_t bits, size_t size, bool is_signed) {
  return size == 4   ? IntegerOf<int32_t, uint32_t>(bits, is_signed)
         : size == 8 ? IntegerOf<int64_t, uint64_t>(bits, is_signed)
         : size == 2 ? IntegerOf<int16_t, uint16_t>(bits, is_signed)
                     : IntegerOf<int8_t, uint8_t>(bits, is_signed);
}

bool IsNumpyScalar(nb::handle object) {
  return nb::isinstance(object, nb::module_::import_("numpy").attr("generic"));
}

ScalarValue FromNumpy(nb::handle scalar) {
  const nb::bytes bytes(scalar.attr("tobytes")());
  const ScalarValue raw = ScalarValue::FromBytes(bytes.data(), bytes.size());
  const auto kind = nb::cast<std::string>(scalar.attr("dtype").attr("kind"));
  if (kind == "i" || kind == "u" || kind == "b")
    return IntegerOfSize(*static_cast<const uint64_t*>(raw.data()), raw.size(),
                         kind == "i");
  if (kind == "f" && raw.size() == 4) return *raw.As<float>();
  if (kind == "f" && raw.size() == 8) return *raw.As<double>();
  return raw;
}

}  // namespace

std::string Describe(const Parameter& parameter) {
  const auto& [kind, pointee, is_signed] = parameter.type;
  switch (kind) {
    case ParameterKind::kPointer:
      return absl::StrCat(pointee.empty() ? "void" : pointee, "*");
    case ParameterKind::kInteger:
      return absl::StrCat(is_signed == false ? "uint" : "int",
                          8 * parameter.size);
    case ParameterKind::kFloat:
      return absl::StrCat("float", 8 * parameter.size);
    case ParameterKind::kHandle:
      return pointee;
    case ParameterKind::kLocal:
      return "local";
    default:
      return absl::StrCat(parameter.size, " bytes");
  }
}

void Argument::Refuse(const char* error, std::string_view given) const {
  const std::string name = kernel_.kernel->demangled_name();
  if (parameter_.size == 0)
    Raise(error, "kernel '", name, "' has no signature, so argument ", index_,
          " must be an array, a NumPy scalar or bytes, not ", given);
  Raise(error, "kernel '", name, "' takes ", Describe(parameter_),
        " as argument ", index_, " but was given ", given);
}

void Argument::CheckMemory(const DType* dtype) const {
  const ParameterKind kind = parameter_.type.kind;
  if (kind != ParameterKind::kPointer &&
      (kind != ParameterKind::kUnknown || parameter_.size % sizeof(void*) != 0))
    Refuse("ArgumentTypeError", "memory");
  const DType* pointee = parameter_.pointee;
  if (pointee != dtype && pointee != nullptr && dtype != nullptr &&
      !SuitsPointee(*dtype, *pointee))
    Refuse("ArgumentTypeError", absl::StrCat("an array of ", dtype->name));
}

void Argument::CheckValue(const ScalarValue& value) const {
  const ParameterKind kind = parameter_.type.kind;
  const ParameterKind given = value.type() == ScalarValue::Type::kFloat
                                  ? ParameterKind::kFloat
                                  : ParameterKind::kInteger;
  // Bytes stand for anything, and so do the bits of a small float.
  const bool is_raw =
      value.type() == ScalarValue::Type::kBytes || value.size() == 2;
  if ((parameter_.size != 0 && value.size() != parameter_.size) ||
      (!is_raw && kind != ParameterKind::kUnknown && kind != given))
    Refuse("ArgumentTypeError", value.type() == ScalarValue::Type::kBytes
                                    ? absl::StrCat(value.size(), " bytes")
                                    : value.ToString());
}

void Argument::CheckTensorMap() const {
  if (parameter_.size != 0 && parameter_.size != sizeof(TensorMap))
    Refuse("ArgumentTypeError", "a tensor map");
}

ScalarValue Argument::FromInt(nb::handle number) const {
  const ParameterKind kind = parameter_.type.kind;
  const uint32_t size = parameter_.size;
  if (kind == ParameterKind::kFloat) {
    const double real = PyLong_AsDouble(number.ptr());
    if (real != -1 || PyErr_Occurred() == nullptr) return FromFloat(real);
    PyErr_Clear();
    Refuse("RangeError", "an int that is too large");
  }
  if ((kind != ParameterKind::kInteger && kind != ParameterKind::kUnknown) ||
      size == 0 || 8 % size != 0)
    Refuse("ArgumentTypeError", "an int");
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  const std::optional<bool> is_signed = parameter_.type.is_signed;
  const int unused = 64 - 8 * static_cast<int>(size);
  if (overflow == 0 && is_signed != false && value << unused >> unused == value)
    return IntegerOfSize(value, size, /*is_signed=*/true);
  uint64_t bits = 0;
  if (is_signed != true && nb::try_cast(number, bits) &&
      bits <= UINT64_MAX >> unused)
    return IntegerOfSize(bits, size, /*is_signed=*/false);
  Refuse("RangeError",
         overflow == 0 ? absl::StrCat(value) : "an int that is too large");
}

ScalarValue Argument::FromFloat(double number) const {
  const ParameterKind kind = parameter_.type.kind;
  if ((kind != ParameterKind::kFloat && kind != ParameterKind::kUnknown) ||
      (parameter_.size != 4 && parameter_.size != 8))
    Refuse("ArgumentTypeError",
           parameter_.size == 2
               ? "a Python number; pass a NumPy scalar of its type"
               : "a float");
  if (parameter_.size == 8) return number;
  const auto narrow = static_cast<float>(number);
  if (std::isinf(narrow) && !std::isinf(number))
    Refuse("RangeError", absl::StrCat(number));
  return narrow;
}

ScalarValue Argument::ValueOf(nb::handle object) const {
  if (PyLong_CheckExact(object.ptr())) return FromInt(object);
  if (PyFloat_CheckExact(object.ptr()))
    return FromFloat(PyFloat_AsDouble(object.ptr()));
  if (!IsNumpyScalar(object)) {
    if (PyLong_Check(object.ptr())) return FromInt(object);
    if (PyFloat_Check(object.ptr()))
      return FromFloat(PyFloat_AsDouble(object.ptr()));
  }
  const std::optional<ScalarValue> value = TypedValue(object);
  if (!value) Refuse("ArgumentTypeError", TypeName(object));
  // Where the signature tells the type, only the number matters.
  const ParameterKind kind = parameter_.type.kind;
  if (value->type() != ScalarValue::Type::kBytes &&
      (kind == ParameterKind::kInteger ||
       (kind == ParameterKind::kFloat && parameter_.size > 2)))
    return ValueOf(ToPython(*value));
  CheckValue(*value);
  return *value;
}

std::optional<ScalarValue> TypedValue(nb::handle object) {
  if (nb::isinstance<nb::bytes>(object))
    return ScalarValue::FromBytes(PyBytes_AsString(object.ptr()),
                                  nb::len(object));
  if (IsNumpyScalar(object)) return FromNumpy(object);
  if (PyFloat_Check(object.ptr()))
    return static_cast<float>(PyFloat_AsDouble(object.ptr()));
  if (!PyLong_Check(object.ptr())) return std::nullopt;
  if (int32_t small = 0; nb::try_cast(object, small)) return small;
  if (int64_t large = 0; nb::try_cast(object, large)) return large;
  if (uint64_t largest = 0; nb::try_cast(object, largest)) return largest;
  Raise("RangeError", "the int doesn't fit in 64 bits");
}

nb::object ToPython(const ScalarValue& value) {
  if (value.type() == ScalarValue::Type::kBytes)
    return nb::bytes(value.data(), value.size());
  if (value.type() == ScalarValue::Type::kFloat)
    return nb::float_(value.size() == 4 ? *value.As<float>()
                                        : *value.As<double>());
  if (value.type() == ScalarValue::Type::kUnsigned)
    return nb::int_(*value.AsSize());
  ScalarValue wide = int64_t{0};
  Check(wide.ConvertFrom(value));
  return nb::int_(*wide.As<int64_t>());
}

}  // namespace stream_executor::inline v1::python
