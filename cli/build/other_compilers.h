// A compiler that a build names by its full path goes round the wrappers. Its products show that.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

namespace racehive {

// Names a file under the folders that another compiler has made since `start`, and says what to do.
std::optional<std::string> DescribeOtherCompiler(const std::set<std::filesystem::path>& folders,
                                                 std::filesystem::file_time_type start);

}  // namespace racehive
