#include "agent/runtime/confinement.h"

#include <sys/mman.h>

#include <bit>
#include <iterator>

#include "agent/runtime/arrival.h"
#include "agent/runtime/evidence.h"
#include "agent/runtime/heap_blocks.h"
#include "agent/runtime/held_locks.h"
#include "agent/runtime/owner_map.h"
#include "agent/runtime/probe.h"

namespace racehive::runtime {

struct Confinement {
  // How often one site has broken one declaration.
  struct Violations {
    // Their two indexes in `Sites.states`.
    std::atomic<uint32_t> sites;
    std::atomic<uint32_t> count;
    std::atomic<uint32_t> unreported;
  };

  Violations violations[4093];
  // Where each site last declared an owner: the return address, as an offset in its module.
  Loose<uint32_t> declared_at[Sites::kMost];
  OwnerMap owners;
};

namespace {

enum class Declaration : uint8_t { kConfine, kHandOver, kUnconfine };

Confinement* TheConfinement() {
  if (__racehive_module.process == nullptr) return nullptr;
  return TheLife().confinement.load(std::memory_order_acquire);
}

// Null if there is no address space for it.
Confinement* MakeConfinement() {
  if (Confinement* made = TheConfinement()) return made;
  const Locked locked(TheLife().lock);
  if (Confinement* made = TheConfinement()) return made;
  auto* made = static_cast<Confinement*>(MapSparse(sizeof(Confinement)));
  if (made == nullptr) return nullptr;
  for (const int advice : {MADV_DONTFORK, MADV_DONTDUMP}) {
    SystemCall(SYS_madvise, made, sizeof(Confinement), advice);
  }
  TheLife().confinement.store(made);
  return made;
}

void ReportCount(Confinement::Violations& violations) {
  const uint32_t amount = violations.unreported.exchange(0);
  if (amount == 0) return;
  const SiteState* states = TheLife().sites.states;
  const uint32_t sites = violations.sites.load();
  Report({.kind = control::EventKind::kViolated,
          .amount = amount,
          .site = states[sites >> 16].id.get(),
          .other = states[sites & UINT16_MAX].id.get()});
}

// The agent hears of a count whenever it has doubled, and of the rest at exit.
void Count(Confinement& confinement, uint32_t declaration, uint32_t site) {
  constexpr uint32_t kTries = 64;
  const uint32_t key = declaration << 16 | site;
  for (uint32_t tries = 0; tries < kTries; ++tries) {
    auto& violations =
        confinement.violations[(Mix(key) + tries) % std::size(confinement.violations)];
    uint32_t held = violations.sites.load();
    if (held == 0 && violations.sites.compare_exchange_strong(held, key)) held = key;
    if (held != key) continue;
    ++violations.unreported;
    if (std::has_single_bit(++violations.count)) ReportCount(violations);
    return;
  }
}

void ReportViolation(Confinement& confinement, Owner owner, Arrival& arrival) {
  arrival.NeedStack();
  const Record& access = arrival.access.record;
  const Record declaration = {.thread = owner.thread,
                              .stack = confinement.declared_at[owner.site].get(),
                              .site = owner.site};
  Count(confinement, owner.site, access.site);
  ReportRace(control::Proof::kConfinement, declaration, 0, access, arrival.access.size);
}

bool IsOwnedBy(Owner owner, const Thread& thread) {
  return owner.thread == static_cast<uint16_t>(thread.number);
}

// False if the bytes are to have no owner: when asked, and when there is no budget or room.
bool Apply(Declaration declaration, uintptr_t address, uint64_t size, uint64_t site_id,
           Caller caller) {
  if (site_id == 0 || TheProcess().spent()) return false;
  Visit visit(Visit::kRare);
  abi::Site site = {.id = site_id, .mode = abi::Mode::kWrite};
  Confinement* confinement = visit && NoteSite(site, visit.thread()) ? MakeConfinement() : nullptr;
  if (confinement == nullptr) return false;
  Thread& thread = visit.thread();

  const Owner other = confinement->owners.Find(
      address, size, [&](Owner owner) { return !owner.handed_over && !IsOwnedBy(owner, thread); });
  if (other) {
    const Record record = {.thread = thread.number, .site = site.index, .mode = site.mode};
    Arrival arrival = {visit, site, caller, {address, size, record}};
    NoteLocks(thread, arrival.access.record);
    ReportViolation(*confinement, other, arrival);
  }
  if (declaration == Declaration::kUnconfine) return false;
  const uintptr_t base = TheProcess().modules[__racehive_module.index].base;
  confinement->declared_at[site.index].set(caller.return_address - base);
  confinement->owners.Set(address, size,
                          {.thread = static_cast<uint16_t>(thread.number),
                           .site = site.index,
                           .handed_over = declaration == Declaration::kHandOver});
  return true;
}

void Declare(Declaration declaration, const void* object, uint64_t size, uint64_t site,
             Caller caller) {
  if (__racehive_module.process == nullptr) return;
  const auto address = reinterpret_cast<uintptr_t>(object);
  if (!Apply(declaration, address, size, site, caller)) Disown(address, size);
}

void ReportCounts() {
  Confinement* confinement = TheConfinement();
  if (confinement == nullptr) return;
  for (Confinement::Violations& violations : confinement->violations) {
    if (violations.sites.load() != 0) ReportCount(violations);
  }
}

// After the module's own destructors.
[[gnu::used, gnu::section(".fini_array.00002")]] void (*const kReportCounts)() = ReportCounts;

}  // namespace

void Disown(uintptr_t address, uint64_t size) {
  if (Confinement* confinement = TheConfinement()) confinement->owners.Set(address, size, {});
}

void CheckOwner(Arrival& arrival) {
  Confinement& confinement = *TheConfinement();
  const Thread& thread = arrival.visit.thread();
  const Access& access = arrival.access;
  const Owner other = confinement.owners.Find(access.address, access.size, [&](Owner owner) {
    return owner.handed_over || !IsOwnedBy(owner, thread);
  });
  if (other) ReportViolation(confinement, other, arrival);
}

}  // namespace racehive::runtime

namespace runtime = racehive::runtime;

void __racehive_renew(racehive::abi::Sync event, const void* object, uint64_t size) {
  if (runtime::TheConfinement() == nullptr || object == nullptr) return;
  runtime::Disown(reinterpret_cast<uintptr_t>(object), runtime::RenewedSize(event, object, size));
}

void __racehive_confine(const void* address, uint64_t size, uint64_t site) {
  runtime::Declare(runtime::Declaration::kConfine, address, size, site,
                   runtime::CallerOf(__builtin_frame_address(0)));
}

void __racehive_hand_over(const void* address, uint64_t size, uint64_t site) {
  runtime::Declare(runtime::Declaration::kHandOver, address, size, site,
                   runtime::CallerOf(__builtin_frame_address(0)));
}

void __racehive_unconfine(const void* address, uint64_t size, uint64_t site) {
  runtime::Declare(runtime::Declaration::kUnconfine, address, size, site,
                   runtime::CallerOf(__builtin_frame_address(0)));
}
