#include "supervisor/report/traits.h"
#include "supervisor/base/clean.h"
#include "supervisor/base/memory.h"
#include "supervisor/report/finding.h"
#include "supervisor/report/stack.h"
#include "supervisor/symbols/quotes.h"

// A report holds text as valid UTF-8, so the present run's is compared in that form too.
static uint64_t hash_clean(const char *text) {
  char *clean = utf8_clean(text);
  uint64_t hash = hash_text(0, clean);
  free(clean);
  return hash;
}

static char *squeezed(const char *file, const char *statement) {
  // A quote has lost its indentation, and must not be taken for a fixed-form comment or continuation.
  bool is_fortran = file && is_fortran_source(file);
  char *code = code_of_line(is_fortran ? ".f90" : file, statement), *end = code;
  for (const char *at = code; *at; at++)
    if (!strchr(is_fortran ? " \t&" : " \t\\", *at)) *end++ = *at;
  *end = '\0';
  char *clean = utf8_clean(code);
  free(code);
  return clean;
}

static Chain chain_of(const Stack *stack, size_t depth) {
  Chain chain = {0};
  for (size_t i = stack->user; i < stack->count && chain.count < depth; i++) {
    const SourceFrame *frame = &stack->frames[i];
    if (i > stack->user && frame_is_system(frame)) continue;
    const char *statement = i - stack->user < CALLERS_COMPARED ? stack->statements[i - stack->user] : NULL;
    const char *name = frame->name ?: lbasename(frame->module ?: "");
    uint64_t where = !frame->line ? frame->offset : (uint64_t)(i == stack->user ? stack->first_line : frame->line);
    APPEND(chain.links, chain.count,
           (Link){frame->outlined && !frame->is_named ? 0 : hash_clean(name),
                  hash_number(hash_text(0, frame->file ?: frame->module), where),
                  statement ? squeezed(frame->file, statement) : NULL});
    if (frame->outlined && !chain.in_region) chain.in_region = chain.count;
  }
  return chain;
}

Traits traits_of(const ReportFinding *finding) {
  Identity identity = identity_of(finding->kind);
  Traits traits = {.finding = finding,
                   .title = title_counts(finding->kind) ? hash_clean(finding->title) : 0,
                   .own = chain_of(&finding->stack, identity == BY_WHOLE_STACK ? SIZE_MAX : CALLERS_COMPARED)};
  const RelatedStack *origin = origin_of(finding);
  if (origin) traits.origin = chain_of(&origin->stack, CALLERS_COMPARED);
  const char *name = origin && origin->id == LABEL_ORIGIN_VARIABLE ? strchr(origin->label, '\'') : NULL;
  if (name) traits.variable = hash_clean(name);
  for (size_t i = 0; identity == BY_PARTIES && i < finding->related_count; i++)
    if (is_party(&finding->related[i]))
      APPEND(traits.parties, traits.party_count, chain_of(&finding->related[i].stack, CALLERS_COMPARED));
  return traits;
}

static void chain_free(Chain *chain) {
  for (size_t i = 0; i < chain->count; i++) free(chain->links[i].code);
  free(chain->links);
}

void traits_free(Traits *traits) {
  chain_free(&traits->own);
  chain_free(&traits->origin);
  for (size_t i = 0; i < traits->party_count; i++) chain_free(&traits->parties[i]);
  free(traits->parties);
}

// ---- Across reports ----

// A report without fingerprints quotes one line of a statement, which in fixed form may begin with a continuation mark.
static bool codes_agree(const char *old, const char *now, bool is_whole) {
  if (!old || !now) return true;
  return is_whole ? !strcmp(old, now) : strstr(now, old) || (strlen(old) > 1 && strstr(now, old + 1));
}

// Stacks may be cut at different depths, and a worker's may lack the callers of its region.
static bool chains_agree(const Chain *old, const Chain *now, bool is_whole) {
  for (size_t i = 0; i < old->count && i < now->count; i++) {
    const Link *a = &old->links[i], *b = &now->links[i];
    if ((a->name && b->name && a->name != b->name) || !codes_agree(a->code, b->code, is_whole)) return false;
  }
  return !old->count == !now->count;
}

// Inlining decides which function's frame holds a variable.
static bool share_a_function(const Chain *old, const Chain *now) {
  for (size_t i = 0; i < old->count; i++)
    for (size_t j = 0; j < now->count; j++)
      if (old->links[i].name == now->links[j].name) return true;
  return false;
}

static bool is_of_variable(const Traits *traits) {
  return traits->origin.count && origin_of(traits->finding)->id == LABEL_ORIGIN_VARIABLE;
}

// Which rank speaks for a fault between ranks is a matter of timing, and of their number.
static bool parties_agree(const Traits *old, const Traits *now, bool is_whole) {
  bool old_stays = false, all_known = true;
  for (size_t j = 0; j <= now->party_count && all_known; j++) {
    const Chain *party = j ? &now->parties[j - 1] : &now->own;
    bool known = chains_agree(&old->own, party, is_whole);
    old_stays |= known;
    for (size_t i = 0; i < old->party_count && !known; i++) known = chains_agree(&old->parties[i], party, is_whole);
    all_known = known || (j && now->finding->kind == KIND_MPI_DEADLOCK); // others may wait behind it
  }
  return old_stays && all_known;
}

bool traits_agree(const Traits *old, const Traits *now) {
  const ReportFinding *a = old->finding, *b = now->finding;
  bool is_whole = a->has_statements;
  if (a->kind != b->kind || a->in_library != b->in_library || (is_whole && old->title != now->title) ||
      (a->severity == SEVERITY_WARNING && b->severity == SEVERITY_ERROR))
    return false;
  if (old->variable && now->variable)
    return old->variable == now->variable && share_a_function(&old->origin, &now->origin);
  if (old->origin.count && now->origin.count && !is_of_variable(old) && !is_of_variable(now))
    return chains_agree(&old->origin, &now->origin, is_whole);
  if (identity_of(a->kind) == BY_PARTIES) return parties_agree(old, now, is_whole);
  return chains_agree(&old->own, &now->own, is_whole);
}

// ---- Keys ----

static uint64_t chain_key(const Chain *chain, size_t count, bool by_position) {
  uint64_t key = 0;
  for (const Link *link = chain->links; link < chain->links + count; link++)
    key = by_position ? hash_number(key, link->position) : hash_text(hash_number(key, link->name), link->code);
  return key;
}

static uint64_t key_of(const Traits *traits, bool by_position, bool in_region) {
  const Chain *subject = traits->origin.count ? &traits->origin : &traits->own;
  uint64_t key = chain_key(subject, in_region && subject->in_region ? subject->in_region : subject->count, by_position);
  if (traits->variable) key = hash_number(traits->variable, subject->links ? subject->links->name : 0);
  Map seen = map_new(NULL);
  set_add(seen, key);
  for (const Chain *party = traits->parties; party < traits->parties + traits->party_count; party++) {
    uint64_t more = chain_key(party, party->count, by_position);
    if (set_add(seen, more)) key += more;
  }
  splay_tree_delete(seen);
  return hash_number(hash_text(key, kind_name(traits->finding->kind)), traits->title);
}

uint64_t traits_position(const Traits *traits, bool in_region) { return key_of(traits, true, in_region); }
uint64_t traits_fingerprint(const Traits *traits) { return key_of(traits, false, false); }
