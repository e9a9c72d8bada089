#include "stream_executor/platform/base/environment.h"

#include <cstdlib>

#include "absl/strings/match.h"
#include "gtest/gtest.h"

namespace stream_executor::inline v1::internal {
namespace {

Settings With(const char* name, const char* value) {
  setenv(name, value, 1);
  Settings settings = Settings::FromEnvironment();
  unsetenv(name);
  return settings;
}

TEST(Environment, EverySwitchTakesTheSameWords) {
  const std::pair<const char*, bool Settings::*> switches[] = {
      {"STREAMEXEC_ALLOCATOR", &Settings::allocator},
      {"STREAMEXEC_CHECK", &Settings::check},
      {"STREAMEXEC_OPENCL_SVM", &Settings::opencl_svm},
      {"STREAMEXEC_VERBOSE", &Settings::verbose}};
  for (const auto& [name, value] : switches) {
    for (const char* on : {"1", "on", " ON ", "true", "Yes"})
      EXPECT_TRUE(With(name, on).*value) << name << "=" << on;
    for (const char* off : {"0", "off", "Off", "false", "no"})
      EXPECT_FALSE(With(name, off).*value) << name << "=" << off;
    EXPECT_EQ(With(name, "").*value, Settings().*value) << name;
  }
}

TEST(Environment, ABadValueOfAnyVariableIsAnErrorThatNamesIt) {
  for (const char* name :
       {"STREAMEXEC_ALLOCATOR", "STREAMEXEC_CHECK", "STREAMEXEC_OPENCL_SVM",
        "STREAMEXEC_VERBOSE", "STREAMEXEC_HOST_THREADS",
        "STREAMEXEC_MEMORY_LIMIT"}) {
    EXPECT_TRUE(absl::StartsWith(With(name, "-3").error.message(), name));
  }
  EXPECT_FALSE(With("STREAMEXEC_HOST_THREADS", "1025").error.ok());
  EXPECT_EQ(With("STREAMEXEC_HOST_THREADS", " 12\n").host_threads, 12);
}

}  // namespace
}  // namespace stream_executor::inline v1::internal
