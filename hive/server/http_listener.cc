#include "hive/server/http_listener.h"

#include <utility>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "httplib.h"

namespace racehive {
namespace {

constexpr size_t kMaxBodyBytes = 64 << 10;
constexpr size_t kThreads = 8;
constexpr size_t kMaxThreads = 64;
constexpr size_t kMaxWaitingConnections = 256;

std::unique_ptr<httplib::Server> NewServer(const std::optional<TlsIdentity>& tls) {
  if (!tls) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>(
      httplib::SSLServer::PemMemory{.cert_pem = tls->certificates.data(),
                                    .cert_pem_len = tls->certificates.size(),
                                    .key_pem = tls->key.data(),
                                    .key_pem_len = tls->key.size()});
}

HttpRequest Translate(const httplib::Request& from) {
  HttpRequest request{.method = from.method == "HEAD" ? "GET" : from.method, .path = from.path};
  for (const auto& [name, value] : from.params) request.params[name] = value;
  for (const auto& [name, value] : from.headers) {
    request.headers[absl::AsciiStrToLower(name)] = value;
  }
  return request;
}

}  // namespace

HttpListener::HttpListener(std::unique_ptr<httplib::Server> server, Address address)
    : server_(std::move(server)), address_(std::move(address)) {}

absl::StatusOr<std::unique_ptr<HttpListener>> HttpListener::Bind(
    Address address, const std::optional<TlsIdentity>& tls) {
  std::unique_ptr<httplib::Server> server = NewServer(tls);
  if (!server->is_valid()) {
    return absl::InvalidArgumentError(
        "the TLS certificate and key must be a matching pair in PEM form, with no password");
  }
  server->new_task_queue = [] {
    return new httplib::ThreadPool(kThreads, kMaxThreads, kMaxWaitingConnections);
  };
  server->set_payload_max_length(kMaxBodyBytes).set_tcp_nodelay(true);
  // The default would let two hives share a port unawares.
  server->set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  int port = address.port;
  errno = EADDRNOTAVAIL;
  if (port == 0) {
    port = server->bind_to_any_port(address.host);
  } else if (!server->bind_to_port(address.host, port)) {
    port = -1;
  }
  if (const int error = errno; port < 0) {
    return absl::ErrnoToStatus(error, absl::StrCat("cannot listen on ", address.ToString()));
  }
  address.port = port;
  return std::unique_ptr<HttpListener>(new HttpListener(std::move(server), std::move(address)));
}

void HttpListener::Serve(Handler handler) {
  const auto handle = [handler = std::move(handler)](const httplib::Request& request,
                                                     httplib::Response& to) {
    HttpResponse response = handler(Translate(request));
    to.status = response.status;
    for (const auto& [name, value] : response.headers) to.set_header(name, value);
    to.set_content(std::move(response.body), response.content_type);
  };
  server_->Get(".*", handle).Post(".*", handle);
  // The default would show the exception's text to the client.
  server_->set_exception_handler(
      [](const httplib::Request& request, httplib::Response& response, const std::exception_ptr&) {
        LOG(ERROR) << "an exception ended the request for " << request.path;
        response.status = httplib::InternalServerError_500;
      });
  thread_ = std::thread([this] { server_->listen_after_bind(); });
  server_->wait_until_ready();
}

HttpListener::~HttpListener() {
  server_->stop();
  if (thread_.joinable()) thread_.join();
}

}  // namespace racehive
