// The parsers of what users, the hub and the system send.

#include <algorithm>
#include <fstream>

#include "absl/log/check.h"
#include "absl/strings/str_replace.h"
#include "core/base/hash.h"
#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/data/json_rows.h"
#include "core/data/row_file.h"
#include "core/data/words.h"
#include "core/hub/model_cache.h"
#include "core/hub/model_files.h"
#include "core/hub/remote_file.h"
#include "core/kernels/cpu_count.h"
#include "tests/fuzz/targets.h"
#include "tests/support/gzip.h"
#include "tests/support/scratch.h"

namespace noflip {
namespace {

namespace fs = std::filesystem;

void CheckPrintable(std::string_view message) {
  CHECK(IsValidUtf8(message) && std::ranges::none_of(message, absl::ascii_iscntrl)) << message;
}

// The first byte chooses the file's name and the format.
bool RowFile(std::string_view input) {
  if (input.empty()) return false;
  const unsigned choice = static_cast<unsigned char>(input[0]);
  const RowFormat format = {.labels = static_cast<RowFormat::Labels>(choice % 3),
                            .text_column = std::array{"", "", "2", "q"}[choice / 6 % 4],
                            .label_column = std::array{"", "", "", "1", "a"}[choice / 24 % 5]};
  const std::string name = choice / 3 % 2 == 0 ? "a.csv" : "a";
  Warnings said;
  const auto rows = ParseRowFile(std::string(input.substr(1)), name, format, said);
  if (!rows.ok()) said.emplace_back(rows.status().message());
  for (const std::string& message : said) {
    CHECK(message.starts_with(name + ": ")) << message;
    CheckPrintable(message);
  }
  CHECK(!absl::IsInternal(rows.status())) << rows.status();
  if (!rows.ok()) return false;
  for (const v1::Row& row : rows->rows()) {
    CHECK(IsValidUtf8(row.id()) && IsValidUtf8(row.text()) && IsValidUtf8(row.label()));
    CHECK(format.labels != RowFormat::Labels::kRequired || !row.label().empty());
  }
  CHECK_GT(rows->rows_size(), 0);
  return true;
}

std::vector<std::string> RowFileSeeds() {
  const std::string table = "id,Text,label\r\n1,\"a, \"\"b\"\"\nc\",3.0\r\n2,'=é,A b\r\n3,d,ab\r\n";
  std::vector<std::string> seeds;
  for (const std::string& file : std::vector<std::string>{
           table, Gzipped(table), "\ufeffsep=;\nTitle\nintent;utt\nx;a\nintent;utt\n1e+2;Total",
           "wake me up\tx\nplay caf\xe9\tx\n", R"([{"text": "a", "label": 1}])",
           std::string("\xff\xfe"
                       "a\0 \0b\0 \0c\0,\0x\0",
                       16)}) {
    for (const char choice : {'\0', '\4'}) seeds.push_back(choice + file);
  }
  return seeds;
}

bool JsonRows(std::string_view input) {
  const RowFormat format = {.labels = RowFormat::Labels::kOptional};
  const auto rows = ParseJsonRows(input, format);
  if (!rows.ok()) return false;
  for (const RawRow& row : *rows) {
    v1::Row message;
    message.set_id(row.id);
    message.set_text(row.text);
    message.set_label(row.label);
    const RawRow again = ParseJsonRows(JsonLine(message), format).value().at(0);
    CHECK(again.id == row.id && again.text == row.text && again.label == row.label);
  }
  return true;
}

bool Trees(std::string_view input) {
  const auto [text, answer] = PartsOf<2>(input);
  const absl::StatusOr<std::string> plain = PlainAnswer(text, answer);
  if (!plain.ok() || !LooksLikeTree(answer)) return false;
  CHECK_EQ(WriteTree(ParseTree(*plain).value()), *plain);
  CHECK_OK(PlainAnswer(text, *plain).status());
  return true;
}

bool Messages(std::string_view input) {
  CheckPrintable(Printable(input));
  CheckPrintable(Quoted(input));
  CheckPrintable(ShellWord(input));
  CHECK(!IsValidUtf8(input) || IsValidUtf8(Cut(input, input.size() / 2)));
  return true;
}

bool HubName(std::string_view input) {
  const absl::StatusOr<RepoName> name = RepoName::Parse(input);
  if (!name.ok()) return false;
  CHECK(!absl::StrContains(name->FolderName(), '/'));
  const fs::path path = fs::path("top") / name->id() / name->revision();
  CHECK_EQ(path.string(), path.lexically_normal().string());
  CHECK_EQ(path.string().find_first_of("?#%@\\ \r\n"), std::string::npos);
  return true;
}

bool HubReply(std::string_view input) {
  HttpReply reply;
  for (const std::string_view line : absl::StrSplit(input, '\n')) {
    if (!reply.AddLine(line)) return false;
  }
  const absl::StatusOr<RemoteFile> file = RemoteFile::From(reply, "a");
  CHECK(!file.ok() || (IsCommit(file->commit) && IsPlainName(file->checksum) && file->size >= 0));
  return file.ok();
}

// Has every file but model.safetensors and an adapter, each with the same content.
class ShardedSource : public FileSource {
 public:
  explicit ShardedSource(std::string_view index) : index_(std::string(index)) {}

  absl::StatusOr<bool> Has(const std::string& name) override {
    CHECK(IsPlainName(name));
    return name != "model.safetensors" && name != "adapter_config.json";
  }
  absl::StatusOr<Bytes> ReadSmall(const std::string& /*name*/) override { return index_; }
  absl::StatusOr<Files> ReadAll(const std::vector<std::string>& /*names*/) override {
    return Files();
  }

 private:
  Bytes index_;
};

bool HubListing(std::string_view input) {
  ShardedSource source(input);
  return ReadModelFiles(source, [](std::string_view) { return absl::OkStatus(); }).ok();
}

const fs::path& Scratch() {
  static const ScratchFolder folder;
  return folder.path();
}

void Save(const fs::path& path, std::string_view content) {
  fs::create_directories(path.parent_path());
  fs::remove(path);  // Quicker than truncating, which waits for the disk.
  std::ofstream(path, std::ios::binary) << content;
}

bool HubReceipt(std::string_view input) {
  const std::string commit(40, 'a');
  const HubOptions options = {.cache = Scratch()};
  const ModelCache cache(options, RepoName::Parse("a/b").value());
  const fs::path folder = Scratch() / ("a--b@" + commit);
  Save(folder / "config.json", "{}");
  Save(folder / (".receipt2-" + Sha256Hex(commit).substr(0, 32)), input);
  const std::optional<Files> files = cache.Recall(commit);
  CHECK(!files || (files->size() == 1 && files->at("config.json").view() == "{}"));
  return files.has_value();
}

bool CpuQuota(std::string_view input) {
  const auto [groups, quota] = PartsOf<2>(input);
  // No path may lead out of the scratch folder.
  Save(Scratch() / "proc/self/cgroup", absl::StrReplaceAll(groups, {{"/", "x/"}, {".", "x"}}));
  Save(Scratch() / "sys/fs/cgroup/cpu.max", quota);
  const std::optional<int> cpus = CgroupCpuQuota(Scratch());
  CHECK_GT(cpus.value_or(1), 0);
  return cpus.has_value();
}

}  // namespace

std::vector<FuzzTarget> InputTargets() {
  const std::string commit(40, 'a');
  return {{"row_file", RowFile, RowFileSeeds()},
          {"json_rows",
           JsonRows,
           {R"([{"id": 1, "text": "\ud83d\ude00\n", "label": 3.0, "a": [{"b": "]"}]}, "b"])",
            "{\"Utterance\": \"a\", \"intent\": null}\n\ufeff{\"text\": true}\n"}},
          {"tree",
           Trees,
           {absl::StrCat("to Ann's [é]", kNextPart,
                         "[IN:GO to [SL:TO [IN:HOME [SL:OF ann ] ] ] [SL:X \\[é ] ]")}},
          {"messages", Messages, {"it's é\x1b[2J\u202e\xff $(a)"}},
          {"hub_name", HubName, {"bert-base", "a/b.c@refs/pr/3"}},
          {"hub_reply",
           HubReply,
           {absl::StrCat("HTTP/1.1 200 OK\r\nX-Repo-Commit: ", commit, "\r\nETag: W/\"", commit,
                         "\"\r\nContent-Length: 7\r\nX-Linked-Size: 9\r\n")}},
          {"hub_listing", HubListing, {R"({"weight_map": {"a": "model-1.safetensors"}})"}},
          {"hub_receipt", HubReceipt, {"config.json 2\n"}},
          {"cpu_quota", CpuQuota, {absl::StrCat("0::/a/b\n1:cpu:/", kNextPart, "1500 1000\n")}}};
}

}  // namespace noflip
