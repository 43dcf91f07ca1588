#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <thread>

#include "absl/status/statusor.h"
#include "base/address.h"
#include "hive/dashboard/http.h"
#include "hive/server/tls.h"

namespace httplib {
class Server;
}

namespace racehive {

class HttpListener {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // Takes the port. Connections wait until `Serve`.
  static absl::StatusOr<std::unique_ptr<HttpListener>> Bind(Address address,
                                                            const std::optional<TlsIdentity>& tls);
  // Lets the requests under way finish.
  ~HttpListener();

  // Calls `handler` for every GET and POST, on threads of its own.
  void Serve(Handler handler);

  // With the port that it got.
  const Address& address() const { return address_; }

 private:
  HttpListener(std::unique_ptr<httplib::Server> server, Address address);

  std::unique_ptr<httplib::Server> server_;
  Address address_;
  std::thread thread_;
};

}  // namespace racehive
