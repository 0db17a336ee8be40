// What holds for any text, any weights and any answers.

#include <algorithm>
#include <bit>

#include "core/checkpoint/blend.h"
#include "core/flips/count.h"
#include "core/tensor/safetensors.h"
#include "core/text/text.h"
#include "tests/checkpoint/tiny_checkpoint.h"
#include "tests/support/seeds.h"
#include "tests/support/status.h"
#include "tests/text/tiny_tokenizers.h"

namespace noflip {
namespace {

TEST(TokenizerProperties, OffsetsStayInTheTextAndALimitOnlyCutsTheEnd) {
  for (const std::string& file : TinyTokenizerFiles()) {
    ASSERT_OK_AND_ASSIGN(const auto tokenizer, Tokenizer::Load({{"tokenizer.json", Bytes(file)}}));
    ForEachSeed(500, [&](Dice& dice) {
      const std::string text = dice.Text(
          20, {"a",  "b", "A", "B",  " ",      "\t",   "!",    "é",        "\u0301", "\u0323",
               "北", "ﬁ", "İ", "😀", "\u200b", "\x01", "\xff", "\xe4\xb8", "<mask>", "▁"});
      const Encoding whole = tokenizer->EncodeWithOffsets(text, 1000);
      ASSERT_EQ(whole.offsets.size(), whole.ids.size());
      for (const Span& span : whole.offsets) {
        EXPECT_TRUE(0 <= span.begin && span.begin <= span.end) << text;
        EXPECT_LE(span.end, std::ssize(DecodeUtf8(text))) << text;
      }
      const int limit = dice.Between(2, 12);
      std::vector<int32_t> expected = whole.ids;
      if (std::ssize(expected) > limit) {
        expected.erase(expected.begin() + limit - 1, expected.end() - 1);
      }
      const Encoding cut = tokenizer->Encode(text, limit);
      EXPECT_EQ(cut.ids, expected);
      EXPECT_EQ(cut.truncated, expected != whole.ids);
    });
  }
}

std::vector<uint32_t> BitsOf(std::span<const float> values) {
  std::vector<uint32_t> bits(values.size());
  std::ranges::transform(values, bits.begin(), [](float x) { return std::bit_cast<uint32_t>(x); });
  return bits;
}

TEST(WeightProperties, SafetensorsKeepEveryBitAndNoShorterFileIsRead) {
  ForEachSeed(300, [](Dice& dice) {
    Weights weights;
    for (int left = dice.Between(1, 5); left > 0; --left) {
      Shape shape(dice.Between(0, 3));
      for (int64_t& extent : shape) extent = dice.Between(0, 5);
      std::vector<float> values(ElementsOf(shape));
      for (float& value : values) value = std::bit_cast<float>(dice.Bits());
      weights.emplace(dice.Text(4, {"a", ".", "\"", "é", "\n"}), Tensor(shape, std::move(values)));
    }
    const Bytes file = WriteSafetensors(weights);
    ASSERT_OK_AND_ASSIGN(const StoredTensors stored, ParseSafetensors(file));
    ASSERT_EQ(stored.size(), weights.size());
    for (const auto& [name, tensor] : weights) {
      ASSERT_OK_AND_ASSIGN(const Tensor read, stored.at(name).Load());
      EXPECT_EQ(read.shape(), tensor.shape());
      EXPECT_EQ(BitsOf(read.values()), BitsOf(tensor.values()));
    }
    const Bytes shorter(std::string(file.view().substr(0, dice.Bits() % file.size())));
    EXPECT_THAT(ParseSafetensors(shorter), Fails(absl::StatusCode::kInvalidArgument, "truncated"));
  });
}

CheckpointPtr AnyClassifier(Dice& dice) {
  std::vector<std::string> labels = {"a", "b", "c", "d", "e"};
  for (std::string& label : labels) std::swap(label, labels[dice.Between(0, 4)]);
  labels.resize(dice.Between(2, 5));
  Config config = TinyConfig();
  config.Set(kHiddenSize, 6);
  config.Set(kIntermediateSize, 6);
  return TinyCheckpoint(labels, dice.Bits(), config);
}

// The values of a tensor or, in the head, of a label's row. None where `checkpoint` lacks the
// label.
std::span<const float> PartOf(const LoadedCheckpoint& checkpoint, const TensorSpec& spec,
                              const std::string& label) {
  const Tensor& tensor = checkpoint.weights().at(spec.name);
  if (!spec.by_label) return tensor.values();
  const auto found = std::ranges::find(checkpoint.labels(), label);
  if (found == checkpoint.labels().end()) return {};
  return tensor.row(found - checkpoint.labels().begin());
}

TEST(WeightProperties, ABlendIsExactAtItsEndsAndOnTheLineBetweenThemByLabelName) {
  ForEachSeed(60, [](Dice& dice) {
    const CheckpointPtr old_end = AnyClassifier(dice);
    const CheckpointPtr new_end = AnyClassifier(dice);
    const double alpha = dice.OneOf({0.0, 1.0, 1e-9, 1 - 1e-9, dice.Between(1, 999) / 1000.0});
    ASSERT_OK_AND_ASSIGN(const CheckpointPtr blend,
                         BlendCheckpoints(old_end, new_end, Alpha::From(alpha).value()));
    for (const TensorSpec& spec : LayoutOf(blend->config(), 1)) {
      for (const char* label : {"a", "b", "c", "d", "e"}) {
        const auto from = PartOf(*old_end, spec, label);
        const auto to = PartOf(*new_end, spec, label);
        const auto blended = PartOf(*blend, spec, label);
        if (alpha == 1 || alpha == 0 || from.empty() || to.empty()) {
          const bool is_old = alpha == 1 || (alpha > 0 && to.empty());
          ASSERT_EQ(BitsOf(blended), BitsOf(is_old ? from : to)) << spec.name << ' ' << label;
          continue;
        }
        ASSERT_EQ(blended.size(), from.size());
        for (size_t i = 0; i < from.size(); ++i) {
          ASSERT_NEAR(blended[i], alpha * from[i] + (1 - alpha) * to[i], 1e-6) << spec.name;
        }
      }
    }
  });
}

TEST(FlipProperties, CountsAddUpAndTradePlacesWhenOldAndNewDo) {
  ForEachSeed(200, [](Dice& dice) {
    std::vector<v1::Row> rows(dice.Between(1, 40));
    std::vector<Answer> before;
    std::vector<Answer> after;
    for (v1::Row& row : rows) {
      row.set_label(dice.OneOf({"a", "b", "unknown"}));
      for (std::vector<Answer>* side : {&before, &after}) {
        side->push_back({.label = dice.OneOf({"a", "b"}), .score = dice.OneOf({0.25F, 0.5F, 1.F})});
      }
    }
    const double min_score = dice.OneOf({0.0, 0.5, 1.0});
    const auto count = [&](const std::vector<Answer>& from, const std::vector<Answer>& to) {
      AnswerTable table(rows, from);
      table.AddBlend(Alpha::New(), to);
      return CountFlipsInDetail(AnswerTable::Parse(table.Serialize()).value(), 0, min_score, rows);
    };
    const v1::Evaluation forth = count(before, after);
    const v1::Evaluation back = count(after, before);
    EXPECT_EQ(forth.positive_flips(), back.negative_flips());
    EXPECT_EQ(forth.correct(), back.old_correct());
    EXPECT_EQ(forth.negative_flips(), forth.negative_flip_rows_size());
    EXPECT_EQ(forth.positive_flips(), forth.positive_flip_rows_size());
    int by_label = 0;
    int by_pair = 0;
    for (const v1::LabelFlips& label : forth.labels()) by_label += label.negative_flips();
    for (const v1::FlipPair& pair : forth.flip_pairs()) by_pair += pair.rows();
    EXPECT_EQ(by_label, forth.negative_flips());
    EXPECT_EQ(by_pair, forth.negative_flips());
    EXPECT_LE(forth.negative_flip_rate_interval().low(), forth.negative_flip_rate());
    EXPECT_GE(forth.negative_flip_rate_interval().high(), forth.negative_flip_rate());
    EXPECT_EQ(count(before, before).negative_flips(), 0);
  });
}

}  // namespace
}  // namespace noflip
