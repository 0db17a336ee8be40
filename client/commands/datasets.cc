#include <filesystem>

#include "client/cli/resource.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/download.h"
#include "client/transfer/rows.h"
#include "client/view/figures.h"
#include "client/view/table.h"
#include "core/base/printable.h"
#include "core/data/row_export.h"

namespace noflip::client {
namespace {

std::string Tabulate(const v1::ListDatasetsResponse& all) {
  Table table({{"dataset"},
               {"model"},
               {"rows", Table::kRight},
               {"labels", Table::kRight},
               {"made"},
               {"description"}});
  for (const v1::Dataset& dataset : all.datasets()) {
    table.Add({dataset.id(), dataset.model(), absl::StrCat(dataset.rows()),
               absl::StrCat(dataset.labels()), Time(dataset.create_time()), dataset.description()});
  }
  return table.Render();
}

std::string Describe(const v1::Dataset& dataset) {
  return absl::StrCat(
      "Dataset ", dataset.id(), " of ", dataset.model(), "\n",
      Fields({{"description", dataset.description()},
              {"rows", absl::StrCat(dataset.rows(), " (", dataset.labelled_rows(), " labelled)")},
              {"labels", absl::StrCat(dataset.labels())},
              {"kept", If(dataset.derived(), "while a checkpoint, update or release uses it")},
              {"digest", dataset.digest()},
              {"made", TimeAndCaller(dataset.create_time(), dataset.caller())}}));
}

absl::Status AddDataset(Invocation& run) {
  const Arguments& arguments = run.arguments();
  v1::CreateDatasetRequest request;
  request.set_model(run.model());
  request.set_description(arguments.Text("--description"));
  ASSIGN_OR_RETURN(*request.mutable_sources(), SendRows(run, "FILE", Labels::kOptional));
  if (arguments.Has("--from")) {
    v1::RowSource& source = *request.add_sources();
    source.set_name(arguments.Text("--from"));
    source.set_collected(source.name() == "feedback" ? v1::COLLECTED_FEEDBACK
                                                     : v1::COLLECTED_TRAFFIC);
  }
  ASSIGN_OR_RETURN(const v1::Dataset dataset, run.Call(kCreateDataset, std::move(request)));
  const std::string next = dataset.labelled_rows() == dataset.rows()
                               ? absl::StrCat("update ", dataset.model(), " --train ", dataset.id())
                               : absl::StrCat("datasets export ", dataset.id(), " to-label.csv");
  run.Show(dataset, absl::StrCat(Describe(dataset), "\nNext: ", run.Suggest(next), "\n"));
  return absl::OkStatus();
}

absl::Status ExportRows(Invocation& run) {
  const std::string path = run.arguments().Text("FILE");
  // Never overwrite a file, since someone may have labelled the rows of an earlier export.
  if (path != "-" && std::filesystem::exists(path)) {
    return absl::AlreadyExistsError(Printable(path) + " exists; give a new name");
  }
  ASSIGN_OR_RETURN(const v1::Rows rows, FetchDataset(run, run.arguments().Text("ID")));
  return SaveFile(run, path, FormatRowFile(rows, path), Counted(rows.rows_size(), "row"));
}

Command AddDatasetCommand() {
  return {
      .name = "add",
      .summary = "Store rows, labelled or not",
      .examples = {"noflip datasets add intents test.csv --description 'held-out tickets'",
                   "noflip datasets add intents --from feedback"},
      .parameters = {{ModelName(),
                      Positional("FILE", "Files, or datasets' ids").Path().Repeated().Or("--from"),
                      Flag("--from", "WHAT", "What the server has gathered: feedback or traffic")
                          .Choices({"feedback", "traffic"}),
                      Flag("--description", "TEXT", "What the rows are").FreeText()},
                     ColumnFlags()},
      .run = AddDataset};
}

Command ExportRowsCommand() {
  return {
      .name = "export",
      .summary = "Write a dataset's rows to a file",
      .examples = {"noflip datasets export d3 rows.csv", "noflip datasets export d3 - | head"},
      .parameters =
          {{Positional("ID", "Such as d3"),
            Positional("FILE", "A new .csv or .tsv file; any other, or -, is JSON Lines").Path()}},
      .run = ExportRows};
}

}  // namespace

Command DatasetsCommand() {
  const Resource dataset{"dataset", "d3", /*in_model=*/false};
  return {.name = "datasets",
          .summary = "Stored rows",
          .subcommands = {AddDatasetCommand(), dataset.List(kListDatasets, Tabulate),
                          dataset.Show(kGetDataset, Describe), ExportRowsCommand(),
                          dataset.Delete(kDeleteDataset, "Delete a dataset that nothing needs")}};
}

}  // namespace noflip::client
