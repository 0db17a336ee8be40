#include <gmock/gmock.h>

#include "absl/strings/str_replace.h"
#include "core/checkpoint/blend.h"
#include "core/checkpoint/folder.h"
#include "core/tensor/safetensors.h"
#include "tests/checkpoint/tiny_checkpoint.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using testing::ElementsAre;

auto Refused(const char* words) { return Fails(absl::StatusCode::kInvalidArgument, words); }

Files Folder(const std::vector<std::string>& labels = {"no", "yes"}) {
  return WriteFolder(*TinyCheckpoint(labels)).value();
}

Files With(Files files, const std::string& name, std::string_view content) {
  files[name] = Bytes(std::string(content));
  return files;
}

Files WithConfigEdit(std::string_view from, std::string_view to) {
  const Files files = Folder();
  return With(files, "config.json",
              absl::StrReplaceAll(files.at("config.json").view(), {{from, to}}));
}

Bytes Safetensors(std::string_view header, std::string_view data) {
  const uint64_t length = header.size();
  return Bytes(absl::StrCat(std::string_view(reinterpret_cast<const char*>(&length), sizeof length),
                            header, data));
}

TEST(FolderTest, ReadsBackWhatItWroteAndWritesTheSameBytesAgain) {
  for (const Files& files : {Folder({"b", "é \"a\""}), Folder({})}) {
    ASSERT_OK_AND_ASSIGN(const CheckpointPtr checkpoint, ReadStoredFolder(files));
    ASSERT_OK_AND_ASSIGN(const Files again, WriteFolder(*checkpoint));
    ASSERT_EQ(again.size(), files.size());
    for (const auto& [name, bytes] : files) EXPECT_TRUE(again.at(name).view() == bytes.view());
  }
}

TEST(FolderTest, AnEncoderKeepsThePoolerAndDropsTheHead) {
  ASSERT_OK_AND_ASSIGN(const CheckpointPtr encoder, ReadEncoder(Folder()));
  EXPECT_TRUE(encoder->labels().empty());
  EXPECT_TRUE(encoder->weights().contains("head.dense.weight"));
  EXPECT_FALSE(encoder->weights().contains("head.out.weight"));
}

TEST(FolderTest, GivenLabelsReplaceThoseOfTheConfig) {
  EXPECT_THAT(ReadTrained(Folder(), {"a", "b"}).value()->labels(), ElementsAre("a", "b"));
  EXPECT_THAT(ReadTrained(Folder(), {"a", "b", "c"}), Refused("has 2 rows, but 3 label names"));
  EXPECT_THAT(ReadTrained(Folder(), {"a", "a"}), Refused("duplicate label \"a\""));
}

TEST(FolderTest, RefusesAConfigThatItDoesNotCompute) {
  const auto read = [](auto from, auto to) { return ReadTrained(WithConfigEdit(from, to)); };
  EXPECT_THAT(read("\"bert\"", "\"t5\""), Refused("unsupported architecture \"t5\""));
  EXPECT_THAT(read("\"gelu\"", "\"swish\""), Refused("unsupported activation \"swish\""));
  EXPECT_THAT(read("single_label_classification", "regression"), Refused("regression head"));
  EXPECT_THAT(read("ForSequenceClassification", "ForQuestionAnswering"),
              Refused("not a sequence classifier"));
  EXPECT_THAT(read("heads\": 3", "heads\": 5"), Refused("does not divide"));
  EXPECT_THAT(read("heads\": 3", "heads\": -3"), Refused("num_attention_heads must be"));
  EXPECT_THAT(read("layers\": 2", "layers\": 3"), Refused("lack the tensor bert.encoder.layer.2"));
  EXPECT_THAT(read("size\": 70", "size\": 71"), Refused("config.json implies [71, 36]"));
  EXPECT_THAT(CheckArchitecture("{"), Refused("config.json: malformed"));
  EXPECT_THAT(ReadTrained(Folder({})), Refused("not a sequence classifier"));
}

TEST(FolderTest, RefusesWeightsThatAreNotThere) {
  Files files = Folder();
  EXPECT_THAT(ReadEncoder(With(files, "model.safetensors",
                               "version https://git-lfs.github.com/spec/v1\nsize 90868376\n")),
              Refused("model.safetensors is a Git LFS pointer"));
  const std::string whole(files.at("model.safetensors").view());
  for (const size_t size : {size_t{0}, size_t{7}, size_t{100}, whole.size() - 1}) {
    EXPECT_THAT(ReadEncoder(With(files, "model.safetensors", whole.substr(0, size))),
                Refused("model.safetensors: truncated"));
  }
  files.erase("model.safetensors");
  EXPECT_THAT(ReadEncoder(With(files, "pytorch_model.bin", "PK")), Refused("only pickled weights"));
  EXPECT_THAT(ReadEncoder(With(files, "model.safetensors.index.json",
                               R"({"weight_map": {"a": "part.safetensors"}})")),
              Refused("lacks the shard \"part.safetensors\""));
}

TEST(FolderTest, RefusesShardsThatHoldTheSameTensor) {
  Files files = With(Folder(), "model.safetensors.index.json",
                     R"({"weight_map": {"x": "a.safetensors", "y": "b.safetensors"}})");
  files["a.safetensors"] = files["b.safetensors"] = files.at("model.safetensors");
  files.erase("model.safetensors");
  EXPECT_THAT(ReadTrained(files), Refused("is in another shard too"));
}

TEST(FolderTest, RefusesWeightsThatAreNotFinite) {
  const CheckpointPtr checkpoint = TinyCheckpoint({"no", "yes"});
  for (const float bad : {NAN, -INFINITY}) {
    Weights weights = checkpoint->weights();
    weights.insert_or_assign("head.out.bias", Tensor({2}, {0, bad}));
    EXPECT_THAT(ReadTrained(WriteFolder(*checkpoint->With(checkpoint->labels(), weights)).value()),
                Refused("tensor classifier.bias: it holds NaN"));
  }
}

TEST(FolderTest, RefusesATokenizerWithIdsBeyondTheTable) {
  const CheckpointPtr checkpoint =
      TinyCheckpoint({"no", "yes"}, 0, TinyConfig(), "abcdefghijklmnopqrstuvwxyz0123");
  EXPECT_THAT(ReadTrained(WriteFolder(*checkpoint).value()), Refused("beyond the embedding table"));
}

// The files of a checkpoint that was stored with its tokenizer's settings as they came.
Files UnresolvedFolder() {
  return With(Folder(), "tokenizer_config.json",
              R"({"model_max_length": 4, "truncation_side": "left", "split_special_tokens": true,
                  "auto_map": {"AutoTokenizer": ["own.Tokenizer", null]}})");
}

CheckpointPtr ImportedWith(std::string_view settings) {
  return ReadTrained(With(Folder(), "tokenizer_config.json", settings)).value();
}

std::vector<int32_t> IdsOf(const LoadedCheckpoint& checkpoint, std::string_view text) {
  return checkpoint.tokenizer().Encode(text, checkpoint.max_tokens()).ids;
}

void ExpectSameBytes(const Files& files, const Files& expected) {
  ASSERT_EQ(files.size(), expected.size());
  for (const auto& [name, bytes] : expected) EXPECT_TRUE(files.at(name).view() == bytes.view());
}

TEST(FolderTest, ACheckpointThatWasStoredOrExportedKeepsItsTokensAndItsBytes) {
  Files with_json = WriteFolder(*ImportedWith("{}")).value();
  with_json["tokenizer_config.json"] = UnresolvedFolder().at("tokenizer_config.json");
  for (const Files& files : {UnresolvedFolder(), with_json}) {
    EXPECT_THAT(ReadTrained(files), Refused("auto_map"));
    for (const auto read : {ReadStoredFolder, ReadExported}) {
      ASSERT_OK_AND_ASSIGN(const CheckpointPtr checkpoint, read(files));
      EXPECT_THAT(IdsOf(*checkpoint, "a [MASK] b c"), ElementsAre(2, 5, 4, 7, 9, 3));
      ExpectSameBytes(WriteFolder(*checkpoint).value(), files);
    }
  }
}

TEST(FolderTest, AnImportedCheckpointKeepsItsSettingsWhenStoredAndImportedAgain) {
  const Files files =
      WriteFolder(*ImportedWith(R"({"model_max_length": 4, "truncation_side": "left"})")).value();
  for (const auto& checkpoint :
       {ReadStoredFolder(files), ReadExported(files), ReadTrained(files)}) {
    ASSERT_OK(checkpoint.status());
    EXPECT_THAT(IdsOf(**checkpoint, "a b c"), ElementsAre(2, 7, 9, 3));
    ExpectSameBytes(WriteFolder(**checkpoint).value(), files);
  }
}

TEST(FolderTest, ABaseMayHaveAnyHeadButMustHaveAStockEncoder) {
  const auto with_key = [](std::string_view key) {
    return WithConfigEdit("\"dtype\"", absl::StrCat(key, ", \"dtype\""));
  };
  EXPECT_OK(ReadEncoder(with_key(R"("auto_map": {"AutoModelForSequenceClassification": "a.B"})"))
                .status());
  EXPECT_THAT(ReadEncoder(with_key(R"("auto_map": {"AutoModel": "a.B"})")), Refused("auto_map"));
  EXPECT_THAT(ReadEncoder(with_key(R"("is_causal": true)")), Refused("is_causal"));
  EXPECT_THAT(ReadEncoder(With(Folder(), "adapter_config.json", "{}")), Refused("adapter"));
}

TEST(BlendTest, RefusesAPairThatReadsTextsDifferently) {
  const CheckpointPtr plain = TinyCheckpoint({"no", "yes"});
  const auto check = [&](const char* settings) {
    return CheckBlendable(*plain, *ImportedWith(settings));
  };
  EXPECT_OK(check(R"({"model_max_length": 1e30, "padding_side": "left"})"));
  EXPECT_THAT(check(R"({"model_max_length": 9})"), Refused("model_max_length is 48 and 9"));
  EXPECT_THAT(check(R"({"truncation_side": "left"})"), Refused("truncation_side"));
  EXPECT_THAT(check(R"({"split_special_tokens": true})"), Refused("split_special_tokens"));
  EXPECT_THAT(check(R"({"mask_token": {"content": "[MASK]", "single_word": true}})"),
              Refused("give \"the[MASK]day\" different tokens"));
  EXPECT_THAT(check(R"({"extra_special_tokens": ["b"]})"), Refused("different tokens"));
}

TEST(BlendTest, AStoredPairStillBlendsWhereANewOneIsRefused) {
  const CheckpointPtr plain = TinyCheckpoint({"no", "yes"});
  const Files files = With(Folder(), "special_tokens_map.json",
                           R"({"mask_token": {"content": "[MASK]", "normalized": true}})");
  ASSERT_OK_AND_ASSIGN(const CheckpointPtr other, ReadStoredFolder(files));
  EXPECT_THAT(CheckBlendable(*plain, *other), Refused("\"[mask]\" different tokens"));
  EXPECT_OK(BlendCheckpoints(plain, other, Alpha::OnGrid(5)).status());
}

TEST(BlendTest, AnEncoderToRetrainReadsTextsAsOldDoes) {
  const CheckpointPtr old_end = ImportedWith(R"({"model_max_length": 4})");
  ASSERT_OK_AND_ASSIGN(const CheckpointPtr start, EncoderToRetrain(*TinyCheckpoint({}), *old_end));
  EXPECT_THAT(IdsOf(*start, "a b c"), ElementsAre(2, 5, 7, 3));
  EXPECT_THAT(EncoderToRetrain(*TinyCheckpoint({}, 0, TinyConfig(), "zyx"), *old_end),
              Refused("differ in vocabulary"));
}

TEST(SafetensorsTest, WidensHalvesSubnormalsIncluded) {
  const Bytes file = Safetensors(R"({"h": {"dtype": "F16", "shape": [3], "data_offsets": [0, 6]},
                                     "b": {"dtype": "BF16", "shape": [1], "data_offsets": [6, 8]}})",
                                 {"\x00\xc1\x01\x00\xff\x7b\xc0\x3f", 8});
  ASSERT_OK_AND_ASSIGN(const StoredTensors tensors, ParseSafetensors(file));
  EXPECT_THAT(ValuesOf(tensors.at("h").Load()->values()), ElementsAre(-2.5F, 0x1p-24F, 65504.0F));
  EXPECT_THAT(ValuesOf(tensors.at("b").Load()->values()), ElementsAre(1.5F));
}

TEST(SafetensorsTest, RefusesEntriesThatDoNotMatchTheirBytes) {
  const auto load = [](std::string_view entry) -> absl::Status {
    ASSIGN_OR_RETURN(
        const StoredTensors tensors,
        ParseSafetensors(Safetensors(absl::StrCat("{\"t\":", entry, "}"), "12345678")));
    return tensors.at("t").Load().status();
  };
  EXPECT_OK(load(R"({"dtype": "F32", "shape": [2], "data_offsets": [0, 8]})"));
  EXPECT_THAT(load(R"({"dtype": "F32", "shape": [3], "data_offsets": [0, 8]})"), Refused("shape"));
  EXPECT_THAT(load(R"({"dtype": "I8", "shape": [8], "data_offsets": [0, 8]})"), Refused("\"I8\""));
  EXPECT_THAT(load(R"({"dtype": "F32", "shape": [2], "data_offsets": [8, 0]})"), Refused("entry"));
  EXPECT_THAT(load("7"), Refused("malformed entry"));
  EXPECT_THAT(load(std::string(99, '[') + std::string(99, ']')), Refused("nested too deeply"));
}

TEST(BlendTest, MatchesLabelsByNameAndLeavesUnsharedRowsUnblended) {
  const auto with_bias = [](const std::vector<std::string>& labels, std::vector<float> bias) {
    Weights weights = TinyCheckpoint(labels)->weights();
    weights.insert_or_assign("head.out.bias", Tensor({3}, std::move(bias)));
    return TinyCheckpoint(labels)->With(labels, weights);
  };
  ASSERT_OK_AND_ASSIGN(
      const CheckpointPtr blend,
      BlendCheckpoints(with_bias({"a", "b", "retired"}, {4, 8, 3}),
                       with_bias({"added", "b", "a"}, {7, 0, 20}), Alpha::OnGrid(5)));
  EXPECT_THAT(blend->labels(), ElementsAre("a", "b", "retired", "added"));
  EXPECT_THAT(ValuesOf(blend->weights().at("head.out.bias").values()), ElementsAre(16, 2, 3, 7));
}

TEST(BlendTest, AWeightThatBothEndsShareComesThroughUnchanged) {
  const CheckpointPtr checkpoint = TinyCheckpoint({"a", "b"});
  ASSERT_OK_AND_ASSIGN(const CheckpointPtr blend,
                       BlendCheckpoints(checkpoint, TinyCheckpoint({"a", "b"}), Alpha::OnGrid(6)));
  for (const auto& [name, tensor] : checkpoint->weights()) {
    EXPECT_EQ(ValuesOf(blend->weights().at(name).values()), ValuesOf(tensor.values())) << name;
  }
}

TEST(BlendTest, RefusesAMismatchedPair) {
  const std::vector<std::string> labels = {"a", "b"};
  const CheckpointPtr checkpoint = TinyCheckpoint(labels);
  Config deeper = TinyConfig();
  deeper.Set(kLayers, 3);
  EXPECT_THAT(CheckBlendable(*checkpoint, *TinyCheckpoint(labels, 0, deeper)),
              Refused("layers (2 and 3)"));
  EXPECT_THAT(CheckBlendable(*checkpoint, *TinyCheckpoint(labels, 0, TinyConfig(), "zyx")),
              Refused("tokenizers differ"));
  EXPECT_THAT(CheckBlendable(*checkpoint, *TinyCheckpoint({})), Refused("bare encoder"));
}

}  // namespace
}  // namespace noflip
