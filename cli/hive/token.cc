#include <iostream>
#include <memory>

#include "absl/strings/str_cat.h"
#include "cli/hive/commands.h"
#include "cli/hive/subcommands.h"
#include "cli/hive/table.h"
#include "cli/remote.h"
#include "hive/core/roles.h"

namespace racehive {
namespace {

void DeclareCreate(Subcommands& commands) {
  const auto role = std::make_shared<std::string>();
  const auto name = std::make_shared<std::string>();
  CLI::App& app = commands.Add(
      "create", "Print a new token. A project begins with its first one",
      [=](HiveClient& client, const std::string& project) -> absl::Status {
        CreateTokenRequest request;
        request.set_project(project);
        request.set_name(*name);
        request.set_role(ParseRole(*role));
        RH_ASSIGN_OR_RETURN(const auto created, client.Call(&Hive::Stub::CreateToken, request));
        std::cout << created.token() << '\n';
        return absl::OkStatus();
      });
  app.add_option("--role", *role, "What it may do")
      ->required()
      ->check(CLI::IsMember({"admin", "ci", "tester", "viewer"}));
  app.add_option("--name", *name, "Who or what it is for")->required();
}

absl::Status List(HiveClient& client, const std::string& project) {
  RH_ASSIGN_OR_RETURN(const TokenList list, client.Call(&Hive::Stub::ListTokens, About(project)));
  std::vector<TableRow> rows = {{"ID", "ROLE", "NAME", "CREATED", "STATE"}};
  for (const TokenInfo& token : list.tokens()) {
    rows.push_back({absl::StrCat(token.id()), FormatRole(token.role()), token.name(),
                    FormatMoment(token.created()),
                    FormatStanding(token.revoked(), token.withdrawn())});
  }
  PrintTable(rows);
  return absl::OkStatus();
}

void DeclareRevoke(Subcommands& commands) {
  const auto id = std::make_shared<uint64_t>();
  const auto withdraw = std::make_shared<bool>();
  CLI::App& app = commands.Add("revoke", "Refuse a token from now on",
                               [=](HiveClient& client, const std::string& project) {
                                 RevokeRequest request;
                                 request.set_project(project);
                                 request.set_id(*id);
                                 request.set_withdraw(*withdraw);
                                 return client.Call(&Hive::Stub::RevokeToken, request).status();
                               });
  app.add_option("ID", *id, "As `racehive token list` shows it")->required();
  app.add_flag("--withdraw", *withdraw, "Also work out the verdicts again without its evidence");
}

}  // namespace

Action DeclareToken(CLI::App& app) {
  app.description("Manage who may use a hive. It takes an admin's token.");
  Subcommands commands(app);
  DeclareCreate(commands);
  commands.Add("list", "List a project's tokens", List);
  DeclareRevoke(commands);
  return commands.action();
}

}  // namespace racehive
