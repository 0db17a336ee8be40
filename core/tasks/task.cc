#include "core/tasks/task.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "core/arch/architecture.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {

const Task& ClassifyTask();
const Task& ParseTask();
const Task& MultiLabelTask();
const Task& TagTask();

std::span<const Task* const> Tasks() {
  static const std::array kTable = {&ClassifyTask(), &ParseTask(), &MultiLabelTask(), &TagTask()};
  return kTable;
}

const Task& TaskForAnswer(std::string_view answer) {
  return **std::ranges::find(Tasks(), &FormatOf(answer),
                             [](const Task* task) { return &task->format(); });
}

Config ForTask(Config config, const Task& task) {
  for (const Setting& setting : config.task->traits().settings) config.numbers.erase(setting.name);
  config.task = &task;
  task.Configure(config);
  return config;
}

std::vector<Setting> SettingsOf(const Config& config) {
  std::vector<Setting> settings = config.architecture->settings;
  std::ranges::copy(config.task->traits().settings, std::back_inserter(settings));
  return settings;
}

Layout LayoutOf(const Config& config, int64_t labels) {
  Layout layout = config.architecture->layout(config);
  for (TensorSpec& spec : config.task->HeadLayout(config, labels)) {
    spec.in_head = true;
    layout.push_back(std::move(spec));
  }
  return layout;
}

std::vector<std::string> LabelsOfRows(const Task& task, std::span<const std::string> rows) {
  absl::flat_hash_set<std::string> seen = {""};
  std::vector<std::string> labels;
  for (const std::string& row : rows) {
    std::string label = task.LabelOfRow(row);
    if (seen.insert(label).second) labels.push_back(std::move(label));
  }
  return labels;
}

std::vector<std::string> WithRowsFor(const Task& task, std::vector<std::string> rows,
                                     std::span<const std::string> labels) {
  const LabelMap had(LabelsOfRows(task, rows));
  absl::flat_hash_set<std::string> seen(rows.begin(), rows.end());
  for (const std::string& label : labels) {
    if (had.Find(label)) continue;
    for (std::string& row : task.RowsFor(label)) {
      if (seen.insert(row).second) rows.push_back(std::move(row));
    }
  }
  return rows;
}

absl::Status CheckLabels(const std::vector<std::string>& labels, const Task& task) {
  if (labels.size() < 2) {
    return Refuse(task.traits().noun, " needs at least two labels, and this has ",
                  Counted(labels.size(), "label"));
  }
  absl::flat_hash_set<std::string_view> seen;
  for (const std::string& label : labels) {
    if (label.empty() || !IsValidUtf8(label)) {
      return Refuse("label ", Quoted(label), " is empty or not UTF-8; give it another name");
    }
    if (!seen.insert(label).second) {
      return Refuse("duplicate label ", Quoted(label), ": labels go by name, so give each its own");
    }
  }
  return task.CheckRows(labels);
}

absl::Status NoSuchLabel(std::string_view label) {
  return absl::InvalidArgumentError(
      absl::StrCat("the label ", Quoted(label), " is not the model's"));
}

absl::Status CheckLogits(std::span<const float> logits) {
  if (AllFinite(logits)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the model's weights are so large that its scores overflow; use another checkpoint");
}

}  // namespace noflip
