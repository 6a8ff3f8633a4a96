#include "runtime/races/conflicts.h"
#include "runtime/base/intern.h"
#include "runtime/check/places.h"
#include "runtime/heap/heap.h"
#include "runtime/modules/modules.h"
#include "runtime/sync/openmp.h"

enum { NAME_ROOM = MAX_VARIABLE_NAME + 16, SETTLED_BITS = 14 };

// Pairs of sites, pairs of lines and addresses that have had their finding. One that is pushed out is only sent again.
static uint64_t settled[1 << SETTLED_BITS];

static uint64_t *place_for(uint64_t key) { return &settled[hash_step(0, key) >> (64 - SETTLED_BITS)]; }
static bool settle(uint64_t key) { return __atomic_exchange_n(place_for(key), key, __ATOMIC_RELAXED) != key; }
static uint64_t pair_key(uint64_t a, uint64_t b) { return hash_words(min_size(a, b), max_size(a, b)); }

static AccessSite *later_site(const Conflict *conflict) { return &access_sites[conflict->access->number]; }
static AccessSite *earlier_site(const Conflict *conflict) { return &access_sites[cell_site(conflict->earlier)]; }
static uint64_t sites_key(const Conflict *conflict) {
  return pair_key(conflict->access->number, cell_site(conflict->earlier));
}
static bool has_source(const AccessSite *site) { return source_of_access(site->code)->yes & ACCESS_HAS_SOURCE; }

bool conflict_is_synchronisation(const Conflict *conflict) {
  if (*place_for(sites_key(conflict)) == sites_key(conflict)) return false;
  AccessSite *sites[] = {later_site(conflict), earlier_site(conflict)};
  bool synchronises = false;
  for (size_t i = 0; i < COUNT_OF(sites); i++) {
    if (!site_may_synchronise(sites[i])) continue;
    synchronises = true;
    bool is_certain = source_of_access(sites[i]->code)->yes & (ACCESS_IS_ATOMIC | ACCESS_SPINS);
    if (is_certain || !has_source(sites[!i])) site_found_to_synchronise(sites[i]);
    if (!is_certain && !has_source(sites[i]) && this_thread.team_place && site_is_in_executable(sites[i]) && settle(1))
      rs_incomplete("threads share variables in code whose source is unknown, so races on them were taken for atomic "
                    "accesses; compile with -g, and keep the source in place");
  }
  return synchronises;
}

// ---- What is not the program's fault ----

// Such a library hands its blocks, as those of tasks, from thread to thread in an order of its own.
static bool belongs_to_runtime(uintptr_t address) {
  HeapBlock block;
  const CodeRef *frames;
  if (!heap_block_near(address, &block)) return false;
  if (!block.live) return true; // it has a finding of its own
  const Module *module = rs_stack_frames(block.allocated, &frames) ? module_of_code(*frames) : NULL;
  return module && module->kind == LIBRARY_LANGUAGE_RUNTIME;
}

// Between two parts of libraries that show no source, the order that we have had to guess is too weak to report on.
// Nor is it enough for a language such as Go, which moves its own threads between the system's. Its code has no
// unwinding tables.
static bool is_users(const AccessSite *site) {
  return site->stack || ((has_source(site) || site_is_in_executable(site)) && function_around(site->pc).size);
}

// After a simd loop the compiler has every thread store the same last index in the variable of the enclosing frame.
// A program that reads it there has a conflict between two other sites.
static bool stores_last_index(const Conflict *conflict) {
  const AccessSite *site = later_site(conflict);
  return site == earlier_site(conflict) && !site->routine && !site->uses_vectors && !site->updates &&
         !range_holds(HEAP_SPACE, conflict->address) && !module_at(conflict->address) &&
         source_of_access(site->code)->yes & ACCESS_NEAR_SIMD;
}

// ---- The finding ----

// In nested regions two threads may have the same number.
static const char *name_thread(char name[NAME_ROOM], const Strand *strand, const Strand *other) {
  if (this_thread.team_place && strand->team_place && strand->team_place != other->team_place)
    format_text(name, NAME_ROOM, "OpenMP thread %u", strand->team_place - 1);
  else if (strand->ordinal) format_text(name, NAME_ROOM, "thread %u", strand->ordinal);
  else return "the main thread";
  return name;
}

static const char *name_action(char name[NAME_ROOM], const AccessSite *site, const char *verb) {
  format_text(name, NAME_ROOM, "%s%s%s", verb, site->routine ? " in " : "", site->routine ?: "");
  return name;
}

// A shared variable often lies in a frame of the thread that opened the region.
static void locate(Finding *finding, const Conflict *conflict) {
  rs_locate(finding, conflict->address, &conflict->access->site);
  Frame frame;
  RegionFacts region;
  for (unsigned outwards = 0; finding->place.kind == PLACE_MAPPED && (region = enclosing_region(outwards)).site;
       outwards++)
    if (frame_holding(conflict->address, region.site, &frame, NULL))
      finding->place = (Place){PLACE_STACK, conflict->address, frame.cfa, 0, frame.code};
}

static const char *name_variable(const Place *place, const VariableAnswer *store) {
  if (place->kind != PLACE_STATIC || !rs_has_debuginfo(place->code)) return store->type.name;
  const VariableAnswer *variable = rs_query_static(ASK_STATIC, place->code);
  bool is_plain =
      variable->yes && variable->variables->type && query_type(variable->variables->type)->type.kind != TYPE_COMMON;
  return is_plain ? variable->variables->name : store->type.name;
}

static Fault likely_cause(const Conflict *conflict, const Place *place, unsigned store) {
  if (conflict->access->frees) return FAULT_RACE_WITH_FREE;
  if (later_site(conflict)->stack || earlier_site(conflict)->stack) return FAULT_RACE_ON_BUFFER;
  if (place->kind == PLACE_STATIC && store & ACCESS_SETS_SAVED_LOCAL)
    return store & ACCESS_IN_FORTRAN ? FAULT_RACE_ON_SAVED : FAULT_RACE_ON_STATIC_LOCAL;
  if (!this_thread.team_place) return FAULT_RACE_BETWEEN_THREADS;
  if (runs_explicit_task()) return FAULT_RACE_IN_TASK;
  if (store & ACCESS_ACCUMULATES && conflict->earlier_writes && later_site(conflict)->size <= CELL_BYTES)
    return store & ACCESS_SETS_SCALAR ? FAULT_RACE_ON_SUM : FAULT_RACE_ON_ELEMENT_SUM;
  if (store & ACCESS_SETS_SCALAR) return store & ACCESS_ACCUMULATES ? FAULT_RACE_ON_SUM : FAULT_RACE_ON_SCALAR;
  return conflict->earlier_writes && conflict->access->writes ? FAULT_RACE_ON_SCRATCH : FAULT_RACE_ON_ARRAY;
}

static void raise_race(const Conflict *conflict) {
  const ThreadAccess *access = conflict->access;
  const AccessSite *later = later_site(conflict), *earlier = earlier_site(conflict);
  const Strand *other = &strands[cell_strand(conflict->earlier)];
  const VariableAnswer *store = source_of_access((conflict->earlier_writes ? earlier : later)->code);
  if (!*store->type.name && access->writes) store = source_of_access(later->code);
  char on[NAME_ROOM] = "", threads[2][NAME_ROOM], actions[2][NAME_ROOM], label[3 * NAME_ROOM];
  Finding finding = {.stack = rs_stack_at(&access->site),
                     .texts = {on, name_thread(threads[0], own_strand, other),
                               name_action(actions[0], later, access->writes ? "write" : "read"),
                               name_thread(threads[1], other, own_strand),
                               name_action(actions[1], earlier, conflict->earlier_writes ? "write" : "read")}};
  format_text(label, sizeof label, "%s by %s", finding.texts[4], finding.texts[3]);
  rs_relate(&finding,
            (Related){LABEL_EARLIER_ACCESS, earlier->stack ?: rs_stack_intern(&earlier->code, 1), .text = label});
  if (enclosing_region(0).opened)
    rs_relate(&finding, (Related){LABEL_IN_PARALLEL_REGION, .stack = enclosing_region(0).opened});
  const Strand *parties[] = {own_strand, other};
  for (size_t i = 0; i < COUNT_OF(parties); i++)
    if (parties[i]->created && parties[i]->state != STRAND_POOLED && !this_thread.team_place)
      rs_relate(&finding, (Related){LABEL_THREAD_STARTED, parties[i]->created, .text = finding.texts[1 + 2 * i]});
  locate(&finding, conflict);
  const char *variable = name_variable(&finding.place, store);
  if (*variable) format_text(on, sizeof on, " on '%s'", variable);
  finding.texts[5] = *variable ? variable : "it";
  finding.fault = likely_cause(conflict, &finding.place, store->yes);
  rs_raise(&finding);
}

// One race shows at several pairs of instructions, and all that are linked by their lines or their address are one.
void conflict_report(const Conflict *conflict) {
  if (*place_for(sites_key(conflict)) == sites_key(conflict) || belongs_to_runtime(conflict->address) ||
      !settle(sites_key(conflict)))
    return;
  const AccessSite *later = later_site(conflict), *earlier = earlier_site(conflict);
  if ((!is_users(later) && !is_users(earlier)) || stores_last_index(conflict)) return;
  uint64_t lines = pair_key(later->stack ?: (uint64_t)source_of_access(later->code)->type.size,
                            earlier->stack ?: (uint64_t)source_of_access(earlier->code)->type.size);
  bool has_new_lines = settle(lines),
       has_new_address = settle(hash_words(conflict->address, enclosing_region(0).opened));
  if (has_new_lines && has_new_address) raise_race(conflict);
}
