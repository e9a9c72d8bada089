// Splits PTX into tokens, leaving out white space and comments.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_PTX_LEXER_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_PTX_LEXER_H_

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"

namespace stream_executor::inline v1::images {

// A token is a view into the text, and is empty at the end. Each directive or
// modifier is one of its own, with or without a space before it, as it is to
// ptxas: `ld.global.L2::128B` is three.
class PtxLexer {
 public:
  explicit PtxLexer(std::string_view text) : text_(text) { Take(); }

  std::string_view Peek() const { return token_; }
  bool AtEnd() const { return token_.empty(); }

  // Returns the current token and moves to the next.
  std::string_view Take();

  // Takes the current token if it is `token`.
  bool Consume(std::string_view token);

  // An error at the current token, with its line number.
  absl::Status Error(std::string_view message) const;

 private:
  void SkipSpaceAndComments();
  size_t TokenEnd() const;

  std::string_view text_;
  size_t position_ = 0;  // Just past `token_`.
  std::string_view token_;
};

bool IsPtxName(std::string_view token);
bool IsPtxNumber(std::string_view token);
inline bool IsPtxDirective(std::string_view token) {
  return token.starts_with('.');
}

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_PTX_LEXER_H_
