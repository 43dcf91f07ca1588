#include "static-analyzer/compile_command/compile_command.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "base/layout.h"
#include "clang/Options/Options.h"
#include "llvm/Option/ArgList.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"
#include "static-analyzer/compile_command/gcc_flags.h"
#include "static-analyzer/compile_command/users_gcc.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;
namespace flag = clang::options;
using llvm::opt::Arg;
using llvm::opt::ArgList;
using Mode = CompileCommand::Mode;
using Words = std::vector<std::string>;

// The bundled Clang defaults to a sysroot of its own and adds an rpath. No subset of these is
// enough to undo that. They come first, so that a user's own --sysroot wins. The macro is for
// racehive/annotations.h.
constexpr std::array kSystemFlags = {"--no-default-config", "--target=x86_64-linux-gnu",
                                     "--sysroot=/", "-D__RACEHIVE__"};

void Append(Words& words, const auto& more) { words.insert(words.end(), more.begin(), more.end()); }

template <typename... Ids>
bool IsAnyOf(const Arg& argument, Ids... ids) {
  return (argument.getOption().matches(ids) || ...);
}

bool IsLauncher(const std::string& word) {
  constexpr std::array kLaunchers = {"ccache", "sccache", "buildcache", "distcc", "icecc", "env"};
  const bool is_assignment = word.find('=') < word.find('/') && !word.starts_with('-');
  return is_assignment || std::ranges::contains(kLaunchers, fs::path(word).filename().native());
}

std::string_view LanguageOf(const fs::path& input, bool cxx_driver) {
  constexpr std::array kCxx = {".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".CC", ".CPP", ".CXX"};
  constexpr std::array kCxxHeaders = {".hh", ".hpp", ".hxx", ".H"};
  const std::string extension = input.extension();
  if (extension == ".c") return cxx_driver ? "c++" : "c";
  if (extension == ".i") return cxx_driver ? "c++-cpp-output" : "cpp-output";
  if (extension == ".ii") return "c++-cpp-output";
  if (std::ranges::contains(kCxx, extension)) return "c++";
  if (extension == ".h") return cxx_driver ? "c++-header" : "c-header";
  if (std::ranges::contains(kCxxHeaders, extension)) return "c++-header";
  return extension == ".s" || extension == ".S" ? "assembler" : "";
}

bool IsSourceLanguage(std::string_view language) {
  return language == "c" || language == "c++" || language.ends_with("cpp-output");
}

// GCC ignores the standard of the other language, and Clang refuses it.
bool IsStandardOfOtherLanguage(std::string_view word, const SourceInput& source) {
  return word.starts_with("-std=") && word.contains("++") != source.language.starts_with("c++");
}

Words Render(const Arg& argument, const ArgList& all) {
  llvm::opt::ArgStringList rendered;
  // An alias keeps the user's spelling, which Clang's messages then quote.
  (argument.getAlias() != nullptr ? *argument.getAlias() : argument).render(all, rendered);
  return {rendered.begin(), rendered.end()};
}

bool AffectsSources(const Arg& argument) {
  return !argument.getOption().hasFlag(flag::LinkerInput) &&
         !IsAnyOf(argument, flag::OPT_o, flag::OPT_x, flag::OPT_Action_Group, flag::OPT_M_Group,
                  flag::OPT_L, flag::OPT_save_temps_EQ, flag::OPT__serialize_diags, flag::OPT_v,
                  flag::OPT_ftime_trace, flag::OPT_ftest_coverage, flag::OPT_coverage,
                  flag::OPT_fstack_usage, flag::OPT_Wa_COMMA, flag::OPT_include_pch) &&
         !(IsAnyOf(argument, flag::OPT_Wp_COMMA) &&
           std::string_view(argument.getValue()).starts_with("-M"));
}

// A precompiled header may be missing, stale or another compiler's, so the header itself is read.
// The driver would look for one beside each -include; the front end proper does not.
void AppendSourceFlag(const Arg& argument, const ArgList& all, Words& flags) {
  if (IsAnyOf(argument, flag::OPT_include)) {
    Append(flags, Words{"-Xclang", "-include", "-Xclang", argument.getValue()});
  } else if (IsAnyOf(argument, flag::OPT_include_pch)) {
    const std::string header = fs::path(argument.getValue()).replace_extension();
    Append(flags, Words{"-Xclang", "-include", "-Xclang", header});
  } else if (IsAnyOf(argument, flag::OPT_Xclang) && flags.back() == "-include-pch") {
    flags.resize(flags.size() - 2);  // CMake names the header too.
  } else if (AffectsSources(argument)) {
    Append(flags, Render(argument, all));
  }
}

Mode ModeOf(const ArgList& all, bool has_code) {
  if (!has_code || all.hasArg(flag::OPT_E, flag::OPT_M, flag::OPT_MM, flag::OPT_fsyntax_only)) {
    return Mode::kNoCode;
  }
  if (all.hasArg(flag::OPT_c, flag::OPT_S)) return Mode::kCompile;
  return all.hasArg(flag::OPT_r) ? Mode::kPartialLink : Mode::kLink;
}

Words OutputsOf(const CompileCommand& command, const ArgList& all) {
  if (command.mode == Mode::kNoCode) return {};
  if (const Arg* const output = all.getLastArg(flag::OPT_o)) return {output->getValue()};
  if (command.mode != Mode::kCompile) return {"a.out"};
  Words outputs;
  for (const SourceInput& source : command.sources) {
    const char* const extension = all.hasArg(flag::OPT_S) ? ".s" : ".o";
    outputs.push_back(fs::path(source.path).filename().replace_extension(extension));
  }
  return outputs;
}

bool HasDebugInfo(const ArgList& all) {
  const Arg* const last = all.getLastArg(flag::OPT_g_Group);
  return last != nullptr && !IsAnyOf(*last, flag::OPT_g0, flag::OPT_ggdb0);
}

Words FlagsForLibraryOf(const Gcc& gcc, const ArgList& all) {
  if (all.hasArg(flag::OPT_gcc_toolchain, flag::OPT_gcc_install_dir_EQ)) return {};
  if (gcc.folder.empty()) return {"--gcc-toolchain=/usr"};
  return {"--gcc-install-dir=" + gcc.folder.native()};
}

// Clang takes one standard for all its inputs, so a command in both languages gets none.
Words FlagsForStandardOf(const Gcc& gcc, const ArgList& all, const Words& languages) {
  const auto is_cxx = [](const std::string& language) { return language.starts_with("c++"); };
  const bool cxx = std::ranges::any_of(languages, is_cxx);
  if (languages.empty() || cxx != std::ranges::all_of(languages, is_cxx)) return {};
  const auto applies = [&](const std::string& standard) { return standard.contains("++") == cxx; };
  // The old C that -fpermissive lets GCC compile is, to Clang, not C23.
  const bool chosen = all.hasArg(flag::OPT_ansi) || (!cxx && all.hasArg(flag::OPT_fpermissive)) ||
                      std::ranges::any_of(all.getAllArgValues(flag::OPT_std_EQ), applies);
  return chosen ? Words() : DefaultStandardOf(gcc.major_version, cxx);
}

CompileCommand Translate(const ArgList& all, bool cxx_driver, const Gcc& gcc) {
  CompileCommand command{
      .cxx_driver = cxx_driver,
      .debug_info = HasDebugInfo(all),
      .link_time_optimization = all.hasFlag(flag::OPT_flto_EQ, flag::OPT_fno_lto, false),
      .arguments = {cxx_driver ? "--driver-mode=g++" : "--driver-mode=gcc"}};
  Append(command.arguments, kSystemFlags);
  Append(command.arguments, FlagsForLibraryOf(gcc, all));
  command.source_flags = command.arguments;
  if (!llvm::is_contained(all.getAllArgValues(flag::OPT_W_Joined), "error")) {
    Append(command.arguments, ErrorsThatGccOnlyWarnsOf());
  }

  std::string_view chosen_language = "none";
  Words languages;
  bool has_code = false;
  for (const Arg* const argument : all) {
    Words words = Render(*argument, all);
    if (IsAnyOf(*argument, flag::OPT_INPUT)) {
      const std::string path = argument->getValue();
      const bool by_name = chosen_language == "none";
      const std::string language(by_name ? LanguageOf(path, cxx_driver) : chosen_language);
      has_code |= !language.ends_with("-header");
      if (IsSourceLanguage(language)) command.sources.push_back({path, language});
      if (IsSourceLanguage(language) || language.ends_with("-header"))
        languages.push_back(language);
      // g++ compiles a .c file as C++ in silence, and Clang does with a warning.
      if (by_name && language != LanguageOf(path, false)) words = {"-x", language, path, "-xnone"};
    } else if (const std::optional<Words> replacement = ReplaceGccFlag(*argument)) {
      words = *replacement;
    } else {
      if (IsAnyOf(*argument, flag::OPT_x)) chosen_language = argument->getValue();
      has_code |= IsAnyOf(*argument, flag::OPT_l);
      AppendSourceFlag(*argument, all, command.source_flags);
    }
    Append(command.arguments, words);
  }
  if (!command.sources.empty()) {
    std::erase_if(command.arguments, [&](const std::string& word) {
      return std::ranges::all_of(command.sources, [&](const SourceInput& source) {
        return IsStandardOfOtherLanguage(word, source);
      });
    });
  }
  const Words standard = FlagsForStandardOf(gcc, all, languages);
  Append(command.arguments, standard);
  Append(command.source_flags, standard);
  Append(command.arguments, WarningsAboutGccFlags());
  command.mode = ModeOf(all, has_code);
  command.outputs = OutputsOf(command, all);
  return command;
}

}  // namespace

absl::StatusOr<CompileCommand> ParseCompileCommand(const Words& words, const fs::path& folder) {
  const auto compiler = std::ranges::find_if_not(words, IsLauncher);
  if (compiler == words.end()) return absl::InvalidArgumentError("the command names no compiler");

  llvm::SmallVector<const char*> expanded;
  for (const std::string& word : std::span(compiler + 1, words.end())) {
    expanded.push_back(word.c_str());
  }
  llvm::BumpPtrAllocator allocator;
  llvm::cl::ExpansionContext response_files(allocator, llvm::cl::TokenizeGNUCommandLine);
  if (llvm::Error error =
          response_files.setCurrentDir(folder.native()).expandResponseFiles(expanded)) {
    return absl::InvalidArgumentError(llvm::toString(std::move(error)));
  }

  unsigned missing_index = 0;
  unsigned missing_count = 0;
  const llvm::opt::InputArgList all = clang::getDriverOptTable().ParseArgs(
      expanded, missing_index, missing_count, llvm::opt::Visibility(flag::ClangOption));
  if (missing_count > 0) {
    return absl::InvalidArgumentError(absl::StrCat(expanded[missing_index], " needs a value"));
  }
  const std::string name = fs::path(*compiler).filename();
  const llvm::StringRef driver = all.getLastArgValue(flag::OPT_driver_mode, name);
  static const absl::NoDestructor<absl::StatusOr<Gcc>> gcc(FindGcc());
  if (!gcc->ok()) return gcc->status();
  return Translate(all, driver.contains("++"), **gcc);
}

Words FrontEndCommand(const CompileCommand& command, const SourceInput& source) {
  Words words = {layout::Clang(), "-resource-dir", layout::ClangResources()};
  Append(words, ErrorsThatGccOnlyWarnsOf());
  Append(words, command.source_flags);
  std::erase_if(words, [&](const auto& word) { return IsStandardOfOtherLanguage(word, source); });
  Append(words, Words{"-w", "-x", source.language, source.path});
  return words;
}

}  // namespace racehive
