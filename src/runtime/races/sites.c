#include "runtime/races/sites.h"
#include "runtime/base/intern.h"
#include "runtime/base/thread.h"
#include "runtime/modules/modules.h"
#include "runtime/sync/strands.h"

enum { MAX_SITES = (1 << MOST_SITE_BITS) - 1 };

AccessSite *access_sites;
static InternTable numbers;

void sites_start(void) {
  intern_start(&numbers, 16, MAX_SITES);
  access_sites = pages_map((MAX_SITES + 1) * sizeof *access_sites);
}

unsigned site_number(AccessSite site) {
  site.code = code_ref_of(site.pc);
  uint64_t key[] = {site.code, site.pc,
                    (uint64_t)site.stack << 32 | (uint64_t)site.size << 16 | (uint64_t)site.lanes << 8 | site.action};
  unsigned number = intern(&numbers, key, COUNT_OF(key));
  if (!number)
    strands_give_up("threads ran more than 8 million loads and stores, so later data races were not checked");
  if (!number || access_sites[number].pc) return number;
  if (number >> FIRST_SITE_BITS) cells_make_room_for(number);
  access_sites[number] = site;
  return number;
}

bool site_is_in_executable(const AccessSite *site) {
  return module_at(site->pc) == module_at((uintptr_t)loader_state->r_map->l_ld);
}

bool site_may_synchronise(const AccessSite *site) {
  if (site->routine || site->size > CELL_BYTES || site->lanes != LANES_ALL) return false;
  unsigned facts = source_of_access(site->code)->yes;
  if (facts & ACCESS_HAS_SOURCE)
    return facts & ACCESS_IS_ATOMIC || (facts & ACCESS_NEAR_ATOMIC && !site->updates) ||
           (facts & ACCESS_SPINS && site->action == SITE_LOAD);
  // Libraries pass a ticket lock on with a plain increment.
  return facts & ACCESS_IS_ATOMIC || !(site->uses_vectors || (site->updates && site_is_in_executable(site)));
}

// Two inline tests may overwrite each other's record, and then miss that their threads met. A call-out cannot.
void site_found_to_synchronise(AccessSite *site) {
  if (!__atomic_exchange_n(&site->synchronises, true, __ATOMIC_RELAXED) && HAS_TRANSLATOR) translator_forget(site->pc);
}

void site_examine_update(AccessSite *site) {
  if (this_thread.team_place && source_of_access(site->code)->yes & ACCESS_IS_RELAXED) {
    site->action = SITE_COUNTER;
    translator_forget(site->pc);
  }
  site->is_examined = true;
}
