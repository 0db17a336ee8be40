#include "core/update/proposal.h"

#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/evaluate/answers.h"
#include "core/evaluate/changed_answers.h"
#include "core/flips/barrier.h"
#include "core/flips/changes.h"
#include "core/flips/count.h"
#include "core/flips/gate.h"
#include "core/flips/interval.h"
#include "core/flips/proposal.h"
#include "core/flips/silenced_labels.h"
#include "core/store/collected_rows.h"

namespace noflip {
namespace {

// With fewer dev rows, one row moves a figure by more than a point.
constexpr int kFewDevRows = 100;
// An update that adds this share of its train rows is expected to gain, even if a small dev set
// cannot show it.
constexpr double kMuchMoreRows = 0.1;
constexpr int kKeptTextsToCheck = 1000;

void ChooseAlpha(const Curve& curve, const Servable& target, const UpdateOptions& options,
                 v1::Update& update) {
  const v1::Model& model = target.model;
  const bool unattended = options.auto_release || HasLimit(options.gate);
  const bool learnt_much = update.added_rows() > kMuchMoreRows * update.train_rows();
  const Proposal proposal =
      ProposeAlpha(curve.dev, {.rule = options.rule,
                               .most_accurate = options.gate.has_max_nfr(),
                               .adds_labels = !curve.added_labels.empty(),
                               .allow_uncertain_gain = learnt_much && !unattended &&
                                                       options.rule != v1::ALPHA_RULE_THRESHOLD,
                               .min_score = model.min_score(),
                               .gate = WithBudget(options.gate, model),
                               .live_dev = curve.live_dev,
                               .trained_rows = update.trained_rows(),
                               .pins_held = curve.pins_held,
                               .barrier = update.barrier(),
                               .conflicts = update.conflicts()});
  update.set_proposed_alpha(curve.dev.alpha(proposal.column));
  update.set_proposal(proposal.reason);
  update.set_improves(proposal.improves);
  if (proposal.gate) *update.mutable_gate() = *proposal.gate;
  if (proposal.improves || update.renames().empty() || update.proposed_alpha() < 1) return;
  // Here alpha 1 is not what is live.
  const bool sides_differ = target.old_side.record.digest() != target.new_side.record.digest();
  update.set_proposal(
      absl::StrCat("old with its labels renamed or retired, and nothing else changed",
                   sides_differ ? ": " + proposal.reason : ""));
  update.set_improves(true);
  if (proposal.gate) {
    *update.mutable_gate() =
        ApplyGate(WithBudget(options.gate, model), update.points(proposal.column));
  }
}

// Sets the figures and the pins' states at the target's alpha, which an import may have off the
// grid.
absl::Status MeasureProposed(JobContext& job, const Servable& target, const Curve& curve,
                             const Rows& dev, const Pins& pins, v1::Update& update) {
  if (const std::optional<int> column = curve.dev.Find(target.alpha)) {
    *update.mutable_proposed_point() = update.points(*column);
    for (v1::PinCurve& pin : *update.mutable_pins())
      pin.set_held_at_proposed_alpha(pin.held(*column));
    return absl::OkStatus();
  }
  PredictorCache& predictors = job.predictors();
  ASSIGN_OR_RETURN(const std::vector<Answer> answers,
                   AnswerTexts(predictors, target.key(), TextsOf(dev), job.Stage("evaluating")));
  AnswerTable table = curve.dev.WithoutBlends();
  table.AddBlend(target.alpha, answers);
  *update.mutable_proposed_point() = CountFlips(table, 0, update.min_score());
  ASSIGN_OR_RETURN(const Pins checked,
                   CheckPins(predictors, target.key(), pins, update.min_score()));
  for (int i = 0; i < update.pins_size(); ++i)
    update.mutable_pins(i)->set_held_at_proposed_alpha(checked[i].held());
  return absl::OkStatus();
}

// Where even no flip on dev would leave the limit in doubt, this says so, and looks at kept traffic
// instead.
absl::Status NoteSmallDevSet(JobContext& job, Servable proposed, const v1::Gate& gate,
                             v1::Update& update) {
  const int rows = update.proposed_point().rows();
  const double bound = UpperBound(0, rows, 0.95);
  const bool may_gain =
      proposed.alpha != Alpha::Old() || update.points(0).correct() > update.points(0).old_correct();
  if (!gate.has_max_nfr() || bound <= gate.max_nfr() || !may_gain) return absl::OkStatus();
  proposed.alpha = AlphaToReview(proposed.alpha);
  update.set_needs_review(true);
  std::string& words = *update.mutable_proposal();
  absl::StrAppend(&words, ". But ", Counted(rows, "dev row"), " cannot show a flip rate below ",
                  Percent(bound), ", and the limit is ", Percent(gate.max_nfr()));
  ASSIGN_OR_RETURN(const std::vector<KeptText> kept,
                   ReadKeptTexts(job.registry(), job.model(), kKeptTextsToCheck));
  if (kept.empty()) {
    words += "; keep request texts, so that a review can measure it on those";
    return absl::OkStatus();
  }
  std::vector<std::string_view> texts;
  texts.reserve(kept.size());
  for (const KeptText& one : kept) texts.emplace_back(one.text);
  ASSIGN_OR_RETURN(const AnswerPairs answers,
                   AnswerBeforeAndAfter(job.predictors(), proposed.Old(), proposed, texts,
                                        job.Stage("evaluating")));
  const v1::TrafficChange& traffic = *update.mutable_traffic() = CountChanged(answers);
  absl::StrAppend(&words, ". Alpha ", proposed.alpha.value(), " changes the answer to ",
                  Percent(static_cast<double>(traffic.changed()) / traffic.texts()),
                  " of the latest ", Counted(traffic.texts(), "kept text"),
                  "; a review of those tells how many break");
  return absl::OkStatus();
}

void WarnOfChanges(Alpha proposed, const v1::Update& update, Warnings& warnings) {
  const v1::Conflicts& conflicts = update.conflicts();
  for (const v1::Change& change : conflicts.changes()) {
    if (2 * change.correct(0) >= change.rows()) continue;
    warnings.push_back(absl::StrCat("new has hardly learnt ", DescribeChange(change), ": it gets ",
                                    change.correct(0), " of its ", Counted(change.rows(), "row"),
                                    " right"));
  }
  for (const v1::Change& change : UndoneChanges(conflicts, proposed)) {
    warnings.push_back(DescribeUndoneChange(change, proposed));
  }
}

void WarnOfProposal(const Curve& curve, Alpha proposed, const Pins& pins, const v1::Update& update,
                    Warnings& warnings) {
  Pins broken;
  Pins stale;
  for (int i = 0; i < update.pins_size(); ++i) {
    const v1::PinCurve& pin = update.pins(i);
    if (!pin.held_at_proposed_alpha()) (pin.stale() ? stale : broken).push_back(pins[i]);
  }
  if (!stale.empty()) {
    warnings.push_back(
        absl::StrCat("these pins have a retired label, and do not bind it: ", NamePins(stale)));
  }
  if (!broken.empty()) {
    warnings.push_back(absl::StrCat("the proposed alpha does not hold ", NamePins(broken)));
  }
  if (const auto faded = SilencedLabels(update, Alpha::New(), proposed); !faded.empty()) {
    warnings.push_back(
        absl::StrCat("at the proposed alpha these added labels are hardly or never answered: ",
                     ListedQuoted(faded)));
  }
  if (curve.dev.rows() < kFewDevRows) {
    warnings.push_back(absl::StrCat("with only ", Counted(curve.dev.rows(), "dev row"),
                                    ", the figures are rough; give more dev rows"));
  }
}

}  // namespace

absl::Status UpdateOptions::Check() const {
  if (!v1::AlphaRule_IsValid(rule))
    return absl::InvalidArgumentError("there is no such alpha_rule");
  RETURN_IF_ERROR(CheckNote("reason", reason));
  return CheckGate(gate);
}

absl::StatusOr<v1::Update> WithProposal(JobContext& job, const MeasuredUpdate& measured,
                                        const Rows& dev, const UpdateOptions& options,
                                        Warnings warnings, std::optional<Alpha> exported) {
  Servable proposed = measured.servable;
  v1::Update record = *proposed.update;
  if (exported && IsInside(record.barrier(), exported->value())) {
    warnings.push_back(absl::StrCat("it was exported at alpha ", exported->value(),
                                    ", inside its loss barrier, so another is proposed"));
    exported.reset();
  }
  if (exported) {
    record.set_proposed_alpha(exported->value());
    record.set_proposal("the alpha that it was exported with");
  } else {
    ChooseAlpha(measured.curve, proposed, options, record);
  }
  ASSIGN_OR_RETURN(proposed.alpha, Alpha::From(record.proposed_alpha()));
  RETURN_IF_ERROR(MeasureProposed(job, proposed, measured.curve, dev, measured.pins, record));
  RETURN_IF_ERROR(NoteSmallDevSet(job, proposed, WithBudget(options.gate, proposed.model), record));
  if (const v1::Point& point = record.proposed_point(); exported) {
    record.set_improves(point.correct() > point.old_correct() || !record.renames().empty());
  }
  if (const std::vector<v1::Change> open = UnconfirmedChanges(record);
      !open.empty() && (record.has_gate() || options.auto_release)) {
    record.mutable_gate()->set_passed(false);
    record.mutable_gate()->add_reasons(DescribeUnconfirmedChanges(record, open));
  }
  WarnOfProposal(measured.curve, proposed.alpha, measured.pins, record, warnings);
  WarnOfChanges(proposed.alpha, record, warnings);
  record.mutable_warnings()->Assign(warnings.begin(), warnings.end());
  return record;
}

absl::Status CommitUpdate(JobContext& job, const UpdateDraft& draft, const Pins& pins,
                          const UpdateOptions& options, Warnings warnings) {
  ASSIGN_OR_RETURN(const MeasuredUpdate measured, MeasureUpdate(job, draft, pins));
  ASSIGN_OR_RETURN(const v1::Update record,
                   WithProposal(job, measured, draft.rows.dev, options, std::move(warnings)));
  ASSIGN_OR_RETURN(const StagedUpdate staged, StageUpdate(job.registry(), draft, measured.curve));
  return job.Commit([&](Catalog& catalog) {
    AddUpdate(catalog, job, draft, staged, record);
    return absl::OkStatus();
  });
}

}  // namespace noflip
