// A list of words, as exec and posix_spawn take one.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_C_STRINGS_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_C_STRINGS_H_

#include <string>
#include <vector>

namespace stream_executor::inline v1::internal {

// The result ends in null, and borrows `words`.
inline std::vector<char*> CStrings(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_C_STRINGS_H_
