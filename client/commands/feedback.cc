#include "client/cli/flags.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/rpc/retry.h"
#include "client/transfer/rows.h"
#include "client/view/figures.h"
#include "client/view/table.h"
#include "core/base/printable.h"

namespace noflip::client {
namespace {

constexpr int kBatchRows = 1024;

absl::StatusOr<v1::Rows> GivenRows(Invocation& run) {
  if (!run.arguments().Has("--file")) return TypedRow(run.arguments());
  return LoadRows(run, run.arguments().Text("--file"), Labels::kRequired);
}

void Accumulate(const v1::SendFeedbackResponse& batch, v1::SendFeedbackResponse& all) {
  all.set_release(batch.release());
  all.set_rows(all.rows() + batch.rows());
  all.set_correct(all.correct() + batch.correct());
  all.set_negative_flips(all.negative_flips() + batch.negative_flips());
  all.set_positive_flips(all.positive_flips() + batch.positive_flips());
  MergeWarnings(batch, all);
}

std::string Describe(const Invocation& run, const v1::SendFeedbackResponse& all) {
  return absl::StrCat("Took ", Counted(all.rows(), "row"), " of feedback on ", all.release(), "\n",
                      Fields({{"right", absl::StrCat(all.correct())},
                              {"fixed", absl::StrCat(all.positive_flips())},
                              {"broken", absl::StrCat(all.negative_flips())}}),
                      "\nTo train on it: ", run.Suggest("update " + run.model()), "\n");
}

absl::Status Feedback(Invocation& run) {
  const Arguments& arguments = run.arguments();
  ASSIGN_OR_RETURN(const v1::Rows rows, GivenRows(run));
  v1::SendFeedbackRequest request;
  request.set_model(run.model());
  request.set_release(arguments.Text("--release"));
  request.set_source(arguments.Text("--source") == "sample"
                         ? v1::SendFeedbackRequest::SOURCE_SAMPLE
                         : v1::SendFeedbackRequest::SOURCE_COMPLAINT);
  v1::SendFeedbackResponse all;
  for (int first = 0, end = 0; first < rows.rows_size(); first = end) {
    end = EndOfBatch(rows, first, kBatchRows);
    request.clear_rows();
    for (int i = first; i < end; ++i) {
      v1::SendFeedbackRequest::Item& item = *request.add_rows();
      item.set_id(rows.rows(i).id());
      item.set_text(rows.rows(i).text());
      item.set_text_pair(rows.rows(i).text_pair());
      item.set_label(rows.rows(i).label());
    }
    const auto send = [&] { return run.Call(kSendFeedback, request); };
    const absl::StatusOr<v1::SendFeedbackResponse> batch =
        first == 0 ? send() : RetryIfOverloaded(send);
    if (!batch.ok()) {
      return first == 0
                 ? batch.status()
                 : About(absl::StrCat("after taking the first ", first, " rows"), batch.status());
    }
    Accumulate(*batch, all);
    request.set_release(batch->release());
    // Each batch needs its own request id, and a retry of the command must repeat those ids.
    if (arguments.Has("--request-id")) {
      request.set_request_id(absl::StrCat(arguments.Text("--request-id"), ".", end));
    }
  }
  run.Show(all, Describe(run, all));
  return absl::OkStatus();
}

}  // namespace

Command FeedbackCommand() {
  return {
      .name = "feedback",
      .summary = "Report true labels: counts real flips, and keeps the rows",
      .examples = {"noflip feedback intents 'cancel my order' --label cancel_order",
                   "noflip feedback intents --file audit.csv --source sample --release r3"},
      .parameters = {{ModelName()},
                     TextOrFile(),
                     {Flag("--release", "R", "The release that answered; by default the live one"),
                      Flag("--source", "KIND", "complaint (default), or sample if drawn at random")
                          .Choices({"sample", "complaint"})},
                     ColumnFlags()},
      .run = Feedback};
}

}  // namespace noflip::client
