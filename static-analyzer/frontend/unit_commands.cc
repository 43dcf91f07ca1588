#include "static-analyzer/frontend/unit_commands.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/byte_order_mark.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "static-analyzer/compile_command/compile_command.h"
#include "static-analyzer/path_from_root.h"

namespace racehive::frontend {
namespace {

namespace fs = std::filesystem;

// The parser recurses, and a database needs three levels.
constexpr int kMaxNesting = 100;

int NestingOf(std::string_view json) {
  int depth = 0;
  int deepest = 0;
  bool in_string = false;
  for (size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '\\') {
      ++i;
    } else if (json[i] == '"') {
      in_string = !in_string;
    } else if (!in_string) {
      depth += (json[i] == '[' || json[i] == '{') - (json[i] == ']' || json[i] == '}');
      deepest = std::max(deepest, depth);
    }
  }
  return deepest;
}

// LLVM's tokenizer follows response files, where a backslash escapes even inside single quotes.
std::vector<std::string> SplitShellWords(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    if (quote == 0 && llvm::isSpace(line[i])) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes =
        line[i] == '\\' && i + 1 < line.size() &&
        (quote == 0 || (quote == '"' && llvm::StringRef("\"\\$`").contains(line[i + 1])));
    if (escapes) {
      words.back() += line[++i];
    } else if (line[i] == quote) {
      quote = 0;
    } else if (quote == 0 && (line[i] == '"' || line[i] == '\'')) {
      quote = line[i];
    } else {
      words.back() += line[i];
    }
  }
  return words;
}

void AddSources(const CompileCommand& command, const fs::path& folder,
                std::vector<UnitCommand>& units) {
  for (const SourceInput& source : command.sources) {
    units.push_back({folder, Resolved(folder / source.path), FrontEndCommand(command, source), ""});
  }
}

std::vector<UnitCommand> SortedWithoutRepeats(std::vector<UnitCommand> units) {
  std::ranges::sort(units);
  units.erase(std::ranges::unique(units).begin(), units.end());
  return units;
}

// Empty if the entry has neither form of command.
std::vector<std::string> WordsOf(const llvm::json::Object& entry) {
  std::vector<std::string> words;
  if (const llvm::json::Array* arguments = entry.getArray("arguments")) {
    for (const llvm::json::Value& argument : *arguments) {
      if (!argument.getAsString()) return {};
      words.push_back(argument.getAsString()->str());
    }
  } else if (const std::optional<llvm::StringRef> line = entry.getString("command")) {
    words = SplitShellWords(*line);
  }
  return words;
}

bool Contains(const fs::path& folder, const fs::path& file) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

absl::StatusOr<std::vector<UnitCommand>> ReadCompilationDatabase(const fs::path& path) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? path / "compile_commands.json" : path;
  RH_ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  const auto refuse = [&](const auto&... problem) {
    return absl::InvalidArgumentError(absl::StrCat(file.string(), ": ", problem...));
  };
  if (NestingOf(text) > kMaxNesting) return refuse("nested more than ", kMaxNesting, " deep");
  llvm::Expected<llvm::json::Value> document = llvm::json::parse(WithoutByteOrderMark(text));
  if (!document) return refuse("not JSON: ", llvm::toString(document.takeError()));
  if (document->getAsArray() == nullptr) return refuse("expected a list of compile commands");
  std::vector<UnitCommand> units;
  for (const auto& [position, value] : llvm::enumerate(*document->getAsArray())) {
    const llvm::json::Object* entry = value.getAsObject();
    const std::vector<std::string> words = entry ? WordsOf(*entry) : std::vector<std::string>();
    if (words.empty() || !entry->getString("directory")) {
      return refuse("entry ", position + 1, " needs `directory`, and `command` or `arguments`");
    }
    const fs::path folder =
        Resolved(fs::absolute(file).parent_path() / entry->getString("directory")->str());
    const absl::StatusOr<CompileCommand> command = ParseCompileCommand(words, folder);
    if (!command.ok()) {
      units.push_back({.folder = folder,
                       .source = Resolved(folder / entry->getString("file").value_or("").str()),
                       .error = std::string(command.status().message())});
    } else if (command->mode != CompileCommand::Mode::kNoCode) {
      AddSources(*command, folder, units);
    }
  }
  if (units.empty()) return refuse("no entry compiles C or C++");
  return SortedWithoutRepeats(std::move(units));
}

absl::StatusOr<std::vector<UnitCommand>> CommandsForSources(const std::vector<std::string>& sources,
                                                            const std::vector<std::string>& flags) {
  const fs::path folder = fs::current_path();
  std::vector<UnitCommand> units;
  for (const std::string& source : sources) {
    RH_RETURN_IF_ERROR(ReadFile(source).status());
    std::vector<std::string> words = {"cc", source};
    words.insert(words.end(), flags.begin(), flags.end());
    RH_ASSIGN_OR_RETURN(const CompileCommand command, ParseCompileCommand(words, folder));
    if (!std::ranges::contains(command.sources, source, &SourceInput::path)) {
      return absl::InvalidArgumentError(absl::StrCat(source, ": not a C or C++ source file"));
    }
    AddSources(command, folder, units);
  }
  return SortedWithoutRepeats(std::move(units));
}

fs::path CommonRoot(const std::vector<UnitCommand>& units) {
  const auto holds_all = [&](const fs::path& folder) {
    return std::ranges::all_of(units,
                               [&](const auto& unit) { return Contains(folder, unit.source); });
  };
  fs::path root = fs::current_path();
  if (holds_all(root)) return root;
  root = units.front().source.parent_path();
  while (!holds_all(root)) root = root.parent_path();
  return root;
}

}  // namespace racehive::frontend
