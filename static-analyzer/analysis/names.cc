#include "static-analyzer/analysis/names.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace racehive::analysis {

NameId Names::Intern(std::string_view name) {
  if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
  const NameId id = names_.size();
  ids_.emplace(names_.emplace_back(name), id);
  return id;
}

std::string NameInGlobal(const summary::Symbol& variable, const Offsets& offsets, uint32_t size) {
  const uint32_t element = variable.element_size();
  const bool in_one_field = offsets.period == 0 || (element != 0 && offsets.period % element == 0);
  if (!in_one_field || (size == 0 && offsets.first == 0 && !offsets.in_array()))
    return variable.name();
  const uint32_t offset = element != 0 ? offsets.first % element : offsets.first;
  const summary::Field* found = nullptr;
  for (const summary::Field& field : variable.fields()) {
    if (field.offset() <= offset && (found == nullptr || field.offset() > found->offset()))
      found = &field;
  }
  if (found == nullptr) return variable.name();
  return absl::StrCat(variable.name(), element != 0 ? "[]" : "", found->path());
}

std::string DescribePlace(Position position) {
  const summary::SourcePlace& place = position.body->PlaceOf(*position.statement);
  return absl::StrCat(position.body->Text(place.file()), ":", place.line());
}

}  // namespace racehive::analysis
