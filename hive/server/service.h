#pragma once

#include <memory>

#include "hive/server/gate.h"
#include "hive/server/metrics.h"
#include "hive/server/upkeep.h"
#include "hive/store/builds.h"
#include "hive/store/database.h"
#include "hive/store/projects.h"

namespace grpc {
class Service;
}

namespace racehive {

// The service `Hive` of proto/hive.proto. The references must outlive it.
std::unique_ptr<grpc::Service> NewHiveService(Database& database, BuildCache& builds,
                                              Metrics& metrics, const Upkeep& upkeep,
                                              const Rates& rates, const Quotas& quotas);

}  // namespace racehive
