#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace racehive {

using TableRow = std::vector<std::string>;

// In aligned columns, on standard output.
void PrintTable(const std::vector<TableRow>& rows);

// From seconds since the Unix epoch.
std::string FormatMoment(int64_t seconds);

// Of a token or a tester.
const char* FormatStanding(bool revoked, bool withdrawn);

}  // namespace racehive
