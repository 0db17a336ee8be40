// The parsers of what noflip itself wrote, and those at the server's door.

#include <zlib.h>

#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "core/backend/open_backend.h"
#include "core/base/printable.h"
#include "core/flips/count.h"
#include "core/store/datasets.h"
#include "core/train/saved_state.h"
#include "core/update/bundle.h"
#include "core/workflow/job_records.h"
#include "server/auth/access_file.h"
#include "server/auth/message_cost.h"
#include "tests/fuzz/targets.h"
#include "tests/support/scratch.h"

namespace noflip {
namespace {

Rows TwoRows() {
  Rows rows(2);
  for (int i = 0; i < 2; ++i) {
    rows[i].set_id(absl::StrCat(i));
    rows[i].set_text("wake me");
    rows[i].set_label(i == 0 ? "a" : "b");
  }
  return rows;
}

bool StoredRows(std::string_view input) {
  const Bytes bytes{std::string(input)};
  const absl::StatusOr<Rows> rows = DecodeRows(bytes);
  if (!rows.ok()) return false;
  const Bytes written = EncodeRows(*rows);
  const Rows again = DecodeRows(written).value();
  CHECK(EncodeRows(again).view() == written.view());
  return true;
}

bool Answers(std::string_view input) {
  const absl::StatusOr<AnswerTable> table = AnswerTable::Parse(input);
  if (!table.ok()) return false;
  const v1::Evaluation flips = CountFlipsInDetail(*table, 0, 0.5, Rows(table->rows()));
  CHECK(flips.positive_flips() >= 0 && flips.negative_flips() <= flips.old_correct());
  return true;
}

std::string AnswersSeed() {
  const std::vector<Answer> answers = {{.label = "a", .score = 1}, {.label = "c", .score = 0.25}};
  AnswerTable table(TwoRows(), answers);
  for (const Alpha alpha : {Alpha::New(), Alpha::Old()}) table.AddBlend(alpha, answers);
  return table.Serialize();
}

// The checksum is made to fit too, or no change would get past it.
bool SavedState(std::string_view input) {
  static const std::unique_ptr<const Backend> backend = MakeCpuBackend(1);
  const Kernels* kernels = &backend->kernels();
  const uint64_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(input.data()), input.size());
  const std::string_view ending(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  bool accepted = false;
  for (const Bytes& saved : {Bytes(std::string(input)), Bytes(absl::StrCat(input, ending))}) {
    const std::array state = {kernels->Zeros(2, 2), kernels->Zeros(1, 1)};
    const int64_t steps = RestoreState(saved, "digest", state, *kernels);
    CHECK(steps == 0 || SaveState("digest", steps, state, *kernels).view() == saved.view());
    accepted |= steps != 0;
  }
  return accepted;
}

bool UpdateBundle(std::string_view input) {
  const auto [manifest, lines] = PartsOf<2>(input);
  const Files files = {{"update.json", Bytes(manifest)}, {"rows/d1.jsonl", Bytes(lines)}};
  const auto bundle = ReadBundle(files, {{"rows/d1.jsonl", "00"}});
  CHECK(!bundle.ok() || bundle->files().size() <= 1);
  const absl::StatusOr<Rows> rows = ReadBundledRows(files, "d1");
  if (rows.ok()) CHECK_OK(CheckRows(*rows, /*labelled=*/true));
  return bundle.ok() && rows.ok();
}

bool PageToken(std::string_view input) {
  const absl::StatusOr<Page> page = Page::From(2, input);
  if (!page.ok()) return false;
  static const ScratchFolder folder;
  static const std::unique_ptr<Blobs> blobs = Blobs::Open(folder.path() / "blobs").value();
  static const HeldBlobs held = blobs->Put({{"rows", EncodeRows(Rows(5, TwoRows()[0]))}}).value();
  int rows = 0;
  const absl::StatusOr<std::string> next =
      VisitPageOfRows(*blobs, held.digests().at("rows"), *page,
                      [&](int64_t, const v1::Row&) { return ++rows > 0; });
  CHECK(rows <= 2 && (!next.ok() || Page::From(2, *next).ok()));
  return true;
}

bool AccessFile(std::string_view input) {
  const auto grants = ParseAccessFile(input);
  if (!grants.ok()) {
    CHECK(grants.status().message().starts_with("line ")) << grants.status();
    CHECK(!absl::StrContains(grants.status().message(), "SECRET")) << grants.status();
    return false;
  }
  for (const Grant& grant : *grants) {
    CHECK(!grant.name.empty() && Printable(grant.name) == grant.name &&
          !NameOf(grant.role).empty());
    CHECK(grant.certificate.empty() ? grant.sha256.size() == 64 : grant.sha256.empty());
  }
  CHECK(FindByToken(*grants, "") == nullptr && FindByToken(*grants, "another") == nullptr);
  return true;
}

// Short of the limit on nesting, it may refuse nothing that protobuf takes.
bool RequestSize(std::string_view input) {
  const absl::StatusOr<size_t> cost = MessageCost(input, *v1::TrainRequest::descriptor());
  if (cost.ok() || absl::StrContains(cost.status().message(), "nested")) return cost.ok();
  CHECK(!v1::TrainRequest().ParseFromString(input)) << cost.status();
  return false;
}

std::string RequestSeed() {
  v1::TrainRequest request;
  for (const v1::Row& row : TwoRows()) *request.add_train()->mutable_rows()->add_rows() = row;
  request.mutable_recipe()->set_learning_rate(0.5);
  (*request.mutable_tags())["a"] = "é";
  return request.SerializeAsString();
}

}  // namespace

std::vector<FuzzTarget> StoredTargets() {
  constexpr std::string_view kManifest = R"({"format_version": 1, "alpha": 0.5,
"update": {"id": "u1", "create_time": "2026-01-01T00:00:00Z", "points": [{"rows": 2}]},
"pins": [{"text": "a", "label": "b"}], "files": {"rows/d1.jsonl": "00"}})";
  return {{"stored_rows", StoredRows, {std::string(EncodeRows(TwoRows()).view())}},
          {"answer_table", Answers, {AnswersSeed()}},
          {"saved_state", SavedState, {"digest" + std::string(8 + 5 * 4, '\1')}},
          {"update_bundle",
           UpdateBundle,
           {absl::StrCat(kManifest, kNextPart, R"({"id": "1", "text": "a", "label": "b"})")}},
          {"page_token", PageToken, {"0"}},
          {"access_file",
           AccessFile,
           {absl::StrCat(
               "# SECRET\r\nname=\"a \\\"b\" role=predict deny=feedback,previews rate=1.5 ",
               "sha256=", Sha256Hex("SECRET"), "\nname=c role=admin certificate=SECRET #\n")}},
          {"request_size", RequestSize, {RequestSeed()}}};
}

}  // namespace noflip
