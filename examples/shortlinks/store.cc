#include "store.h"

std::string Store::Add(const std::string& url) {
  const std::lock_guard lock(mutex_);
  std::string code = std::to_string(++last_code_);
  links_[code] = {url, std::chrono::steady_clock::now()};
  return code;
}

std::string Store::Find(const std::string& code) {
  const std::lock_guard lock(mutex_);
  const auto found = links_.find(code);
  return found == links_.end() ? "" : found->second.url;
}

void Store::Expire(std::chrono::seconds age) {
  const auto cutoff = std::chrono::steady_clock::now() - age;
  const std::lock_guard lock(mutex_);
  std::erase_if(links_, [cutoff](const auto& entry) { return entry.second.added < cutoff; });
}
