#include "core/evaluate/dev_rows.h"

#include "core/base/wording.h"
#include "core/evaluate/dev_answers.h"
#include "core/store/datasets.h"

namespace noflip {

absl::StatusOr<v1::ListDevRowsResponse> DevRowLister::List(const v1::ListDevRowsRequest& request) {
  ASSIGN_OR_RETURN(const Page page, Page::From(request));
  Key key;
  std::string rows;
  std::string answers;
  RETURN_IF_ERROR(registry_.Read([&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(const v1::Update update,
                     catalog.GetUnpruned<v1::Update>(request.model(), request.update()));
    key = KeyOf(update);
    rows = catalog.Attachment(KeyOf<v1::Dataset>(update.model(), update.dev_dataset()),
                              kRowsAttachment);
    answers = catalog.Attachment(key, kAnswersAttachment);
    return rows.empty() ? absl::NotFoundError(absl::StrCat("the dev rows of ", update.id(),
                                                           " were lost, and deleted"))
                        : absl::OkStatus();
  }));
  const auto read = [&]() -> absl::StatusOr<std::shared_ptr<const AnswerTable>> {
    ASSIGN_OR_RETURN(AnswerTable table, ReadAnswers(registry_, key));
    return std::make_shared<const AnswerTable>(std::move(table));
  };
  ASSIGN_OR_RETURN(const std::shared_ptr<const AnswerTable> table,
                   tables_.FindOrBuild(answers, read));
  tables_.Retain(answers, table, 1);

  v1::ListDevRowsResponse response;
  size_t bytes = 0;
  const auto take = [&](int64_t index, const v1::Row& stored) {
    v1::DevRow row;
    row.set_id(stored.id());
    row.set_text(TruncateUtf8(stored.text(), 1000));
    row.set_label(stored.label());
    for (int column = 0; index < table->rows() && column < table->blends(); ++column) {
      row.add_answers(table->answer(column, static_cast<int>(index)));
      row.add_scores(table->score(column, static_cast<int>(index)));
    }
    return AddToPage(std::move(row), bytes, *response.mutable_rows());
  };
  ASSIGN_OR_RETURN(*response.mutable_next_page_token(),
                   VisitPageOfRows(registry_.blobs(), rows, page, take));
  return response;
}

}  // namespace noflip
