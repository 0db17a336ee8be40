#include "core/predict/text_input.h"

#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/status.h"
#include "core/base/text_pair.h"

namespace noflip {

v1::TextInput InputFor(const Task& task, std::span<const v1::Row> train,
                       std::span<const v1::Row> dev) {
  if (task.traits().quotes_text) return v1::TEXT_INPUT_SINGLE;
  if (train.empty() && dev.empty()) return v1::TEXT_INPUT_EITHER;
  return IsPair((train.empty() ? dev : train)[0].text()) ? v1::TEXT_INPUT_PAIR
                                                         : v1::TEXT_INPUT_SINGLE;
}

absl::Status CheckInput(v1::TextInput input, std::string_view text) {
  if (input == v1::TEXT_INPUT_EITHER || IsPair(text) == (input == v1::TEXT_INPUT_PAIR))
    return absl::OkStatus();
  if (IsPair(text))
    return Refuse(Quoted(text),
                  " is a pair, but the model reads single texts; leave out text_pair");
  return WithReason(Refuse(Quoted(text), " is one text, but the model reads pairs"),
                    reasons::kNeedsTextPair);
}

}  // namespace noflip
