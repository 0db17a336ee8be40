#include "client/cli/command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/version.h"

namespace noflip::client {
namespace {

// CLI11 reads "[a,b]" as a list and "++" as the end of a command, and drops empty words. To keep it
// from doing that to a user's text, such a word gets this prefix, which no real argument can
// contain.
constexpr std::string_view kLiteralMark{"\0", 1};

// Returns the words with their marks, in reverse order, which is how CLI11 takes them.
std::vector<std::string> MarkLiterals(const std::vector<std::string>& words) {
  std::vector<std::string> marked;
  bool only_values = false;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (only_values || word.empty() || !(absl::ascii_isalnum(word[0]) || word[0] == '-')) {
      marked.push_back(absl::StrCat(kLiteralMark, word));
    } else if (word == "--") {
      only_values = true;
    } else {
      marked.push_back(word);
      if (word.starts_with("--") && equals != word.npos)
        marked.back().insert(equals + 1, kLiteralMark);
    }
  }
  std::ranges::reverse(marked);
  return marked;
}

void AddParameter(CLI::App& app, const Parameter& parameter, const std::string& group) {
  std::string help = parameter.help;
  if (!parameter.variable.empty()) absl::StrAppend(&help, " ($", parameter.variable, ")");
  if (parameter.is_flag() && parameter.repeated && !parameter.comma_list) help += " (repeatable)";
  CLI::Option* option = nullptr;
  if (parameter.is_switch()) {
    option = app.add_flag(parameter.name, std::as_const(help))->disable_flag_override();
  } else {
    option = app.add_option(parameter.name, CLI::callback_t(), help)->take_all();
    if (!parameter.is_flag() && parameter.repeated) option->expected(1, -1)->allow_extra_args();
    option->option_text(parameter.is_flag() ? parameter.placeholder : " ");
  }
  option->group(group);
}

std::string Synopsis(const Command& command, const std::string& path) {
  if (!command.run) return absl::StrCat("Usage: ", path, " COMMAND ...");
  std::string synopsis = "Usage: " + path;
  for (const Parameters& parameters : command.parameters) {
    for (const Parameter& parameter : parameters) {
      if (parameter.is_flag() && !parameter.required) continue;
      const std::string word = parameter.is_flag()
                                   ? absl::StrCat(parameter.name, " ", parameter.placeholder)
                                   : absl::StrCat(parameter.name, parameter.repeated ? "..." : "");
      absl::StrAppend(&synopsis, " ", parameter.required ? word : absl::StrCat("[", word, "]"));
    }
  }
  return synopsis + " [FLAGS]";
}

void Describe(CLI::App& app, const Command& command, const Command& program,
              const std::string& path) {
  app.usage(Synopsis(command, path));
  app.set_help_flag("-h,--help", "Print this help")->group("Flags");
  app.allow_extras();
  app.require_subcommand(0, 1);
  app.subcommand_fallthrough(false);
  for (const Parameters& parameters : command.parameters) {
    if (&command == &program) break;
    for (const Parameter& parameter : parameters) AddParameter(app, parameter, "Flags");
  }
  for (const Parameters& parameters : program.parameters) {
    for (const Parameter& parameter : parameters) AddParameter(app, parameter, "Global flags");
  }
  std::vector<std::string> examples = command.examples;
  for (const Command& subcommand : command.subcommands) {
    CLI::App& child = *app.add_subcommand(subcommand.name, subcommand.summary)->group("Commands");
    Describe(child, subcommand, program, absl::StrCat(path, " ", subcommand.name));
    if (command.examples.empty()) examples.push_back(subcommand.examples.front());
  }
  app.footer("Examples:\n  " + absl::StrJoin(examples, "\n  "));
}

absl::Status TakeValues(const CLI::App& app, const Command& owner, Arguments& arguments) {
  for (const Parameters& parameters : owner.parameters) {
    for (const Parameter& parameter : parameters) {
      for (const std::string& value : app.get_option(parameter.name)->results()) {
        // An unset shell variable must not turn "--reason $WHY --dry-run" into the real thing.
        if (value.starts_with("--") && parameter.is_flag()) {
          return UsageError(absl::StrCat(parameter.name, " has no value before ", Quoted(value),
                                         "; if that is the value, join the two with ="));
        }
        RETURN_IF_ERROR(arguments.Add(parameter, absl::StripPrefix(value, kLiteralMark)));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status TakeVariables(const Command& program, Arguments& arguments) {
  for (const Parameters& parameters : program.parameters) {
    for (const Parameter& parameter : parameters) {
      const std::string_view value = absl::NullSafeStringView(getenv(parameter.variable.c_str()));
      bool on = true;
      if (arguments.Has(parameter.name) || value.empty()) continue;
      if (parameter.is_switch() && !absl::SimpleAtob(value, &on)) {
        return UsageError(absl::StrCat(parameter.variable, " must be 1 or 0, not ", Quoted(value)));
      }
      if (!on) continue;
      RETURN_IF_ERROR(arguments.Add(parameter, value));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckNoExtraWords(const CLI::App& app, const Command& command) {
  if (app.remaining_size() == 0) return absl::OkStatus();
  const std::string word = app.remaining().front();
  const std::string quoted = Quoted(absl::StrReplaceAll(word, {{kLiteralMark, ""}}));
  if (word == "--token" || word.starts_with("--token=")) {
    return UsageError(
        "there is no --token, since others can read a command line; use NOFLIP_TOKEN or "
        "--token-file");
  }
  if (word.starts_with('-')) {
    return UsageError(
        absl::StrCat("unknown flag ", quoted, "; a text that starts with a dash goes after --"));
  }
  if (!command.run) return UsageError("unknown command " + quoted);
  return UsageError(absl::StrCat("unexpected ", quoted, "; a text with spaces needs quotes"));
}

// Walks down to the command that was chosen, and extends `path` with its name.
absl::StatusOr<CommandLine> Collect(const CLI::App& root, const Command& program,
                                    std::string& path) {
  CommandLine line{.command = &program};
  const CLI::App* app = &root;
  while (true) {
    RETURN_IF_ERROR(CheckNoExtraWords(*app, *line.command));
    RETURN_IF_ERROR(TakeValues(*app, program, line.arguments));
    if (line.command->run) break;
    if (app->get_subcommands().empty()) return UsageError("no command given");
    app = app->get_subcommands().front();
    line.command = &*std::ranges::find(line.command->subcommands, app->get_name(), &Command::name);
    absl::StrAppend(&path, " ", app->get_name());
  }
  RETURN_IF_ERROR(TakeValues(*app, *line.command, line.arguments));
  RETURN_IF_ERROR(TakeVariables(program, line.arguments));
  for (const Parameters& parameters : line.command->parameters) {
    for (const Parameter& each : parameters) RETURN_IF_ERROR(line.arguments.CheckConstraints(each));
  }
  return line;
}

}  // namespace

absl::StatusOr<CommandLine> ParseCommandLine(const Command& program,
                                             const std::vector<std::string>& words) {
  CLI::App app(program.summary, program.name);
  app.get_formatter()->long_option_alignment_ratio(0.2F);
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->right_column_width(70);
  app.get_formatter()->description_paragraph_width(100);
  app.get_formatter()->label("POSITIONALS", "Arguments");
  Describe(app, program, program, program.name);
  app.set_version_flag("--version", absl::StrCat(program.name, " ", Version()), "Print the version")
      ->group("Flags");

  std::string path = program.name;
  absl::StatusOr<CommandLine> line;
  try {
    app.parse(MarkLiterals(words));
    line = Collect(app, program, path);
  } catch (const CLI::CallForHelp&) {
    return CommandLine{.answer = app.help()};
  } catch (const CLI::CallForVersion& version) {
    return CommandLine{.answer = absl::StrCat(version.what(), "\n")};
  } catch (const CLI::ParseError& error) {
    line = UsageError(error.what());
  }
  if (line.ok()) return line;
  return UsageError(absl::StrCat(line.status().message(), "\nSee: ", path, " --help"));
}

}  // namespace noflip::client
