#include "core/evaluate/dev_rows.h"

#include "core/base/wording.h"
#include "core/evaluate/curve.h"
#include "core/store/paging.h"

namespace noflip {

absl::StatusOr<v1::ListDevRowsResponse> ListDevRows(Registry& registry,
                                                    const v1::ListDevRowsRequest& request) {
  ASSIGN_OR_RETURN(const Page page, Page::From(request));
  ASSIGN_OR_RETURN(const v1::Update update, registry.Read([&](Catalog& catalog) {
    return catalog.GetKept<v1::Update>(request.model(), request.update());
  }));
  ASSIGN_OR_RETURN(const Bytes dev,
                   registry.ReadAttachment(KeyOf<v1::Dataset>(update.model(), update.dev_dataset()),
                                           kRowsAttachment));
  const int64_t first = page.position.value_or(0);
  ASSIGN_OR_RETURN(const Rows rows, DecodeSomeRows(dev, first, page.size));
  ASSIGN_OR_RETURN(const AnswerTable table, ReadAnswers(registry, KeyOf(update)));
  const auto item = [&](int64_t index) {
    v1::DevRow row;
    const v1::Row& stored = rows.at(index - first);
    row.set_id(stored.id());
    row.set_text(Cut(stored.text(), 1000));
    row.set_label(stored.label());
    for (int column = 0; column < table.blends(); ++column) {
      row.add_answers(table.answer(column, static_cast<int>(index)));
      row.add_scores(table.score(column, static_cast<int>(index)));
    }
    return row;
  };
  v1::ListDevRowsResponse response;
  response.set_next_page_token(FillPage(page, table.rows(), item, *response.mutable_rows()));
  return response;
}

}  // namespace noflip
