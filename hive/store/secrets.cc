#include "hive/store/secrets.h"

#include <openssl/rand.h>
#include <openssl/sha.h>

#include "absl/log/absl_check.h"
#include "absl/strings/escaping.h"

namespace racehive {

std::string Sha256(std::string_view data) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(data.data()), data.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

std::string RandomSecret() {
  char bytes[24];
  ABSL_CHECK_EQ(RAND_bytes(reinterpret_cast<unsigned char*>(bytes), sizeof bytes), 1);
  return absl::BytesToHexString({bytes, sizeof bytes});
}

}  // namespace racehive
