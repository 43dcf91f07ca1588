#pragma once

#include <memory>
#include <string>

#include "hive/store/database.h"

namespace racehive {

// The address of a new, empty database, in a private PostgreSQL that the whole test program shares.
std::string NewTestDatabaseUrl();

// The same, opened and migrated.
std::unique_ptr<Database> NewTestDatabase();

}  // namespace racehive
