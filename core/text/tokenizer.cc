#include "core/text/tokenizer.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/hash.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/text/sample_texts.h"
#include "core/text/tokenizer_parts.h"
#include "core/text/unicode.h"

namespace noflip {
namespace {

// The state of encoding one text. Each step returns false once the encoding is full.
class EncodingPass {
 public:
  EncodingPass(const TokenizerParts& parts, bool with_offsets)
      : parts_(parts), with_offsets_(with_offsets) {}

  Encoding Run(std::string_view utf8, int max_tokens) && {
    const PostProcessor& post_processor = parts_.post_processor;
    const int64_t budget =
        max_tokens - std::ssize(post_processor.before) - std::ssize(post_processor.after);
    remaining_ = parts_.truncates_left ? std::numeric_limits<int64_t>::max() : budget;
    encoding_.ids.reserve(std::min<size_t>(utf8.size() / 2 + 4, 512));
    AddSpecial(post_processor.before);
    const Text text = Text::FromUtf8(utf8);
    encoding_.truncated = !parts_.raw_tokens.Split(
        text.view(), [this](int32_t id, TextView place) { return AddToken(id, place); },
        [this](TextView raw) { return AddRawText(raw); });
    if (parts_.truncates_left) KeepLast(std::max<int64_t>(budget, 0));
    AddSpecial(post_processor.after);
    return std::move(encoding_);
  }

 private:
  void AddSpecial(const std::vector<int32_t>& ids) {
    encoding_.ids.insert(encoding_.ids.end(), ids.begin(), ids.end());
    if (!with_offsets_) return;
    encoding_.offsets.resize(encoding_.ids.size());
    encoding_.roles.resize(encoding_.ids.size(), TokenRole::kSpecial);
  }

  // Drops all but the last `count` of the text's own tokens.
  void KeepLast(int64_t count) {
    const int64_t first = std::ssize(parts_.post_processor.before);
    if (std::ssize(encoding_.ids) - first <= count) return;
    const auto cut = [&](auto& values) {
      values.erase(values.begin() + first, values.end() - count);
      values.shrink_to_fit();
    };
    cut(encoding_.ids);
    if (with_offsets_) cut(encoding_.offsets);
    if (with_offsets_) cut(encoding_.roles);
    encoding_.truncated = true;
  }

  bool AddRawText(TextView raw) {
    Text text = Text::CopyOf(raw);
    parts_.Normalize(text);
    return parts_.normalized_tokens.Split(
        text.view(), [this](int32_t id, TextView place) { return AddToken(id, place); },
        [this](TextView rest) {
          return parts_.pre_tokenizer(rest, [this](TextView word) { return AddWord(word); });
        });
  }

  bool AddWord(TextView word) {
    pieces_.clear();
    parts_.model(word.chars, pieces_);
    return std::ranges::all_of(pieces_, [&](const Piece& piece) {
      const bool continues = piece.begin > 0 && parts_.marks_continuations;
      return AddToken(piece.id, word.Slice(piece.begin, piece.end),
                      continues ? TokenRole::kContinuesWord : TokenRole::kStartsWord);
    });
  }

  bool AddToken(int32_t id, TextView place, TokenRole role = TokenRole::kStartsWord) {
    if (--remaining_ < 0) return false;
    if (with_offsets_) encoding_.offsets.push_back(OffsetsOf(place));
    if (with_offsets_) encoding_.roles.push_back(role);
    encoding_.ids.push_back(id);
    return true;
  }

  Span OffsetsOf(TextView token) const {
    Span span = token.Origin(0, token.size());
    if (!parts_.post_processor.trim_offsets) return span;
    const auto count_spaces = [](const auto& begin, const auto& end) {
      const auto is_space = [](char32_t c) { return c == kByteLevelSpace || IsWhitespace(c); };
      return static_cast<int32_t>(std::find_if_not(begin, end, is_space) - begin);
    };
    int32_t leading = count_spaces(token.chars.begin(), token.chars.end());
    const int32_t trailing = count_spaces(token.chars.rbegin(), token.chars.rend());
    const bool first =
        span.begin == 0 || encoding_.ids.size() == parts_.post_processor.before.size();
    if (first && leading == 1 && parts_.post_processor.keep_prefix_space) leading = 0;
    span.begin = std::min(span.begin + leading, span.end);
    if (span.end >= trailing) span.end = std::max(span.end - trailing, span.begin);
    return span;
  }

  const TokenizerParts& parts_;
  const bool with_offsets_;
  int64_t remaining_ = 0;  // How many more tokens of the text fit.
  std::vector<Piece> pieces_;
  Encoding encoding_;
};

// How many tokens each of two texts keeps, if together they may have `budget`. This is Hugging
// Face's "longest_first". The longer text gets an odd token, and in a tie the second does.
std::array<int64_t, 2> ShareBudget(std::array<int64_t, 2> lengths, int64_t budget) {
  if (lengths[0] + lengths[1] <= budget) return lengths;
  const size_t shorter = lengths[0] > lengths[1] ? 1 : 0;
  lengths[shorter] = std::min(lengths[shorter], budget / 2);
  lengths[1 - shorter] = budget - lengths[shorter];
  return lengths;
}

// One setting can be saved in many ways, so settings are compared by what they do to this text.
constexpr std::string_view kSample = "wake Me, Café ÉCOLE 北京!";

std::string Fingerprint(const TokenizerParts& parts) {
  Text normalized = Text::FromUtf8(kSample);
  parts.Normalize(normalized);
  const Encoding encoding = EncodingPass(parts, /*with_offsets=*/false).Run(kSample, 512);
  return Sha256Hex(absl::StrCat(parts.vocabulary_digest, "\n", EncodeUtf8(normalized.chars), "\n",
                                absl::StrJoin(encoding.ids, " ")));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Tokenizer>> Tokenizer::Load(const Files& files) {
  ASSIGN_OR_RETURN(TokenizerParts parts, ReadTokenizerFiles(files));
  return std::make_shared<const Tokenizer>(std::make_unique<TokenizerParts>(std::move(parts)));
}

Tokenizer::Tokenizer(std::unique_ptr<const TokenizerParts> parts)
    : parts_(std::move(parts)), fingerprint_(Fingerprint(*parts_)) {}

Tokenizer::~Tokenizer() = default;

Encoding Tokenizer::Encode(std::string_view text, int max_tokens) const {
  return EncodingPass(*parts_, /*with_offsets=*/false).Run(text, max_tokens);
}

Encoding Tokenizer::EncodeWithOffsets(std::string_view text, int max_tokens) const {
  return EncodingPass(*parts_, /*with_offsets=*/true).Run(text, max_tokens);
}

Encoding Tokenizer::EncodePair(std::string_view text, std::string_view text_pair,
                               int max_tokens) const {
  using Item = PostProcessor::PairItem;
  const PostProcessor& around = parts_->post_processor;
  const auto own_tokens = [&](std::string_view one) {
    const std::vector<int32_t> ids = Encode(one, std::numeric_limits<int>::max()).ids;
    return std::vector(ids.begin() + std::ssize(around.before),
                       ids.end() - std::ssize(around.after));
  };
  const std::array texts = {own_tokens(text), own_tokens(text_pair)};
  const std::array<int64_t, 2> lengths = {std::ssize(texts[0]), std::ssize(texts[1])};
  const int64_t special =
      std::ranges::count_if(around.pair, [](Item item) { return item.id >= 0; });
  const std::array kept = ShareBudget(lengths, std::max<int64_t>(max_tokens - special, 0));

  Encoding encoding{.truncated = kept != lengths};
  for (const Item& item : around.pair) {
    if (item.id >= 0) {
      encoding.ids.push_back(item.id);
    } else {
      const size_t which = item.id == Item::kFirstText ? 0 : 1;
      const auto first =
          texts[which].begin() + (parts_->truncates_left ? lengths[which] - kept[which] : 0);
      encoding.ids.insert(encoding.ids.end(), first, first + kept[which]);
    }
    encoding.types.resize(encoding.ids.size(), parts_->gives_token_types ? item.type : 0);
  }
  // An odd template may have no special token, or a text twice.
  if (encoding.ids.empty()) return Encode("", max_tokens);
  encoding.ids.resize(std::min<size_t>(encoding.ids.size(), max_tokens));
  encoding.types.resize(encoding.ids.size());
  return encoding;
}

int32_t Tokenizer::max_id() const { return parts_->max_id; }

std::optional<int32_t> Tokenizer::unknown_id() const { return parts_->unknown_id; }

int Tokenizer::max_length() const { return parts_->max_length; }

bool Tokenizer::truncates_left() const { return parts_->truncates_left; }

const std::string& Tokenizer::vocabulary_digest() const { return parts_->vocabulary_digest; }

std::optional<std::string> Tokenizer::FindDifference(const Tokenizer& other) const {
  if (vocabulary_digest() != other.vocabulary_digest()) return "their vocabularies differ";
  if (parts_->splits_special_tokens != other.parts_->splits_special_tokens) {
    return "only one has split_special_tokens";
  }
  std::vector<std::string> tokens = parts_->added_tokens;
  std::ranges::copy(other.parts_->added_tokens, std::back_inserter(tokens));
  constexpr int kNoLimit = std::numeric_limits<int>::max();
  for (const std::string& text : SampleTexts(tokens)) {
    if (Encode(text, kNoLimit).ids != other.Encode(text, kNoLimit).ids) {
      return absl::StrCat("they give ", Quoted(text), " different tokens");
    }
  }
  if (parts_->rules_digest == other.parts_->rules_digest) return std::nullopt;
  return "they differ in a Replace normalizer, or in the model's scores or options";
}

}  // namespace noflip
