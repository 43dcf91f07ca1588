// What the dashboard needs of HTTP, apart from any server library.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace racehive {

using HttpFields = std::map<std::string, std::string, std::less<>>;

struct HttpRequest {
  // Empty if it is absent.
  std::string_view Param(std::string_view name) const { return Find(params, name); }
  std::string_view Header(std::string_view name) const { return Find(headers, name); }

  // "GET", which also stands for HEAD, or "POST".
  std::string method = "GET";
  // Decoded, without the query.
  std::string path;
  // Decoded, from the query and from a form.
  HttpFields params;
  // Names are in lower case.
  HttpFields headers;

 private:
  static std::string_view Find(const HttpFields& fields, std::string_view name) {
    const auto found = fields.find(name);
    return found == fields.end() ? std::string_view() : found->second;
  }
};

struct HttpResponse {
  int status = 200;
  std::string content_type = "text/html; charset=utf-8";
  HttpFields headers;
  std::string body;
};

// "?a=1&b=2", without the fields that are empty; empty if all are.
std::string QueryString(const HttpFields& fields);

}  // namespace racehive
