#include "mpi/waiting/standing.h"
#include <string.h>

enum { OPEN_QUESTIONS = 8, WILDCARDS_PER_WAIT = 4 };
#define IDLER_MEMORY (200 * MILLISECOND) // longer than the time between two reviews

// That one rank has not met a need.
typedef struct {
  int rank;
  uint32_t need;
  Epoch epoch; // RUNNING until proved
} Claim;

typedef struct {
  Wait *wait;
  uint32_t wait_number, first, end; // its claims
  bool added, challenging;
} Clause;

struct Needs {
  Need *needs;
  Claim *claims;
  Clause *clauses;
  uint32_t need_count, claim_count, clause_count, wait_count;
  uint64_t fingerprint;
  size_t offered;
  // About the wait that is being described.
  Wait *wait;
  uint32_t first_clause, wildcards;
  bool any, unknown;
  Table named; // ranks, each as added or not
};

typedef struct {
  uint64_t generation;
  uint32_t clause, claim;
} Ticket;

typedef struct {
  Ticket ticket;
  Question question;
} Challenge;

typedef struct {
  Ticket ticket;
  Epoch epoch;
  bool from_idler; // or from a rank that waits for one
} Answer;

static Answerer *answerers[QUESTION_COUNT];
static Needs current;
static uint64_t generation; // of `current`
static Epoch reviewed_in;
static Standing *published;
static uint8_t *open_questions; // by rank

void wait_answer_with(QuestionKind kind, Answerer *answerer) { answerers[kind] = answerer; }

bool may_question(int rank) {
  if (!open_questions) open_questions = NEW(uint8_t, world.size);
  if (open_questions[rank] == OPEN_QUESTIONS) return false;
  open_questions[rank]++;
  return true;
}

void question_answered(int rank) { open_questions[rank]--; }

// ---- Idlers ----

static bool has_tested_in_vain; // since this rank's last answer
static Time idler_seen_at;

void standing_note_vain_test(void) { __atomic_store_n(&has_tested_in_vain, true, __ATOMIC_RELAXED); }
static void note_idler(void) { __atomic_store_n(&idler_seen_at, time_now(), __ATOMIC_RELAXED); }

bool standing_waits_for_idler(Time now) {
  return now - __atomic_load_n(&idler_seen_at, __ATOMIC_RELAXED) < IDLER_MEMORY;
}

static bool passes_for_idler(void) {
  return __atomic_exchange_n(&has_tested_in_vain, false, __ATOMIC_RELAXED) ||
         (blocked_sleepers()->first && standing_waits_for_idler(time_now()));
}

// ---- Collecting needs ----

void needs_any(Needs *needs) { needs->any = true; }
void needs_unknown(Needs *needs) { needs->unknown = true; }
size_t needs_offered(const Needs *needs) { return needs->offered; }

static bool is_first_mention(Needs *needs, int rank, bool added) {
  if (table_find(&needs->named, rank, added)) return false;
  table_add_new(&needs->named, sizeof(Keyed), rank, added);
  return true;
}

static void add_claim(Needs *needs, int rank) {
  needs->claims = with_room(needs->claims, needs->claim_count, sizeof(Claim));
  needs->claims[needs->claim_count++] = (Claim){.rank = rank, .need = needs->need_count};
  needs->fingerprint = hash_words(needs->fingerprint, rank);
}

// Each need of an all-of wait is a clause, and one for each rank is enough. An any-of wait is a single clause.
void needs_add(Needs *needs, const Need *need) {
  needs->offered++;
  if (need->added && needs->wait->released) {
    needs->unknown |= needs->any;
    return;
  }
  bool alone = !needs->any;
  if (alone && need->any_of && needs->wildcards++ >= WILDCARDS_PER_WAIT) return;
  if (alone && !need->any_of && !is_first_mention(needs, need->rank, need->added)) return;
  uint32_t first = needs->claim_count;
  for (int i = 0; i < (need->any_of ? need->any_of->count : 1); i++) {
    int rank = need->any_of ? member_at(need->any_of, i) : need->rank;
    if (alone || need->question.kind != QUESTION_NONE || is_first_mention(needs, rank, need->added))
      add_claim(needs, rank);
  }
  if (needs->claim_count == first) return;
  needs->needs = with_room(needs->needs, needs->need_count, sizeof(Need));
  needs->needs[needs->need_count++] = *need;
  if (alone || needs->clause_count == needs->first_clause) {
    needs->clauses = with_room(needs->clauses, needs->clause_count, sizeof(Clause));
    needs->clauses[needs->clause_count++] =
        (Clause){.wait = needs->wait, .wait_number = needs->wait_count, .first = first};
  }
  Clause *clause = &needs->clauses[needs->clause_count - 1];
  clause->end = needs->claim_count;
  clause->added |= need->added;
  needs->fingerprint = hash_words(needs->fingerprint, 2ULL * needs->clause_count + need->added);
  for (size_t i = 0; i < COUNT_OF(need->question.words); i++)
    needs->fingerprint = hash_words(needs->fingerprint, need->question.words[i]);
}

static Needs collect_needs(void) {
  Needs needs = {0};
  for (const Link *link = blocked_sleepers()->first; link; link = link->later, needs.wait_count++) {
    needs.wait = RECORD_OF(link, Sleeper, link)->wait;
    needs.first_clause = needs.clause_count;
    needs.any = needs.unknown = false;
    needs.wildcards = 0;
    if (needs.wait->describe) needs.wait->describe(needs.wait, &needs);
    if (needs.any && needs.unknown) needs.clause_count = needs.first_clause;
    needs.fingerprint = hash_words(needs.fingerprint, needs.clause_count);
    table_free(&needs.named);
  }
  return needs;
}

static void free_needs(Needs *needs) {
  rs_private_free(needs->needs);
  rs_private_free(needs->claims);
  rs_private_free(needs->clauses);
}

// ---- Challenges ----

// The claims of a clause are taken one after another, since the first rank that is running settles it.
static void challenge(uint32_t clause, uint32_t claim_index) {
  const Claim *claim = &current.claims[claim_index];
  current.clauses[clause].challenging = may_question(claim->rank);
  if (!current.clauses[clause].challenging) return;
  Challenge message = {{generation, clause, claim_index}, current.needs[claim->need].question};
  channel_post(claim->rank, TOPIC_CHALLENGE, &message, sizeof message);
}

static void answer_challenge(int from, const void *bytes, size_t size __attribute__((unused))) {
  const Challenge *message = bytes;
  Answer answer = {message->ticket, blocked_epoch(), passes_for_idler()};
  QuestionKind kind = message->question.kind;
  if (answer.epoch != RUNNING && kind != QUESTION_NONE && answerers[kind](from, &message->question))
    answer.epoch = RUNNING;
  channel_post(from, TOPIC_ANSWER, &answer, sizeof answer);
}
LISTENER(TOPIC_CHALLENGE, answer_challenge)

static void take_answer(int from, const void *bytes, size_t size __attribute__((unused))) {
  const Answer *answer = bytes;
  Ticket ticket = answer->ticket;
  question_answered(from);
  if (ticket.generation != generation) return;
  if (answer->from_idler) note_idler();
  current.claims[ticket.claim].epoch = answer->epoch;
  current.clauses[ticket.clause].challenging = false;
  bool goes_on = answer->epoch != RUNNING && ticket.claim + 1 < current.clauses[ticket.clause].end;
  if (goes_on && blocked_epoch() == reviewed_in) challenge(ticket.clause, ticket.claim + 1);
}
LISTENER(TOPIC_ANSWER, take_answer)

// ---- The standing ----

static bool is_proved(const Clause *clause) {
  for (uint32_t i = clause->first; i < clause->end; i++)
    if (current.claims[i].epoch == RUNNING) return false;
  return true;
}

static void publish(void) {
  rs_private_free(published);
  published = rs_private_alloc(sizeof *published + current.claim_count * sizeof(Edge));
  *published = (Standing){.epoch = reviewed_in, .waits = current.wait_count};
  for (uint32_t number = 0; number < current.clause_count; number++) {
    const Clause *clause = &current.clauses[number];
    if (!is_proved(clause)) continue;
    for (const Claim *claim = &current.claims[clause->first]; claim < &current.claims[clause->end]; claim++)
      published->edges[published->edge_count++] =
          (Edge){claim->epoch, claim->rank, clause->wait_number, number, clause->added};
  }
}

void standing_review(void) {
  Epoch epoch = blocked_epoch();
  if (epoch == RUNNING) {
    if (world.concurrent) note_idler();
    return;
  }
  Needs fresh = collect_needs();
  if (epoch == reviewed_in && fresh.fingerprint == current.fingerprint) {
    free_needs(&fresh);
  } else {
    free_needs(&current);
    current = fresh;
    reviewed_in = epoch;
    generation++;
  }
  publish();
  for (uint32_t clause = 0; clause < current.clause_count; clause++)
    if (!current.clauses[clause].challenging) challenge(clause, current.clauses[clause].first);
}

const Standing *standing_now(void) {
  static Standing bare;
  bare = (Standing){.epoch = blocked_epoch(), .finishing = blocked_is_finishing()};
  return published && published->epoch == bare.epoch ? published : &bare;
}

Grounds standing_grounds(uint32_t number) {
  if (!blocked_sleepers()->first) return (Grounds){0};
  if (blocked_epoch() != reviewed_in) standing_review();
  if (blocked_epoch() != reviewed_in || !current.clause_count)
    return (Grounds){.wait = RECORD_OF(blocked_sleepers()->first, Sleeper, link)->wait};
  const Clause *clause = &current.clauses[number < current.clause_count ? number : 0];
  return (Grounds){clause->wait, &current.needs[current.claims[clause->first].need], clause->end - clause->first > 1,
                   clause->added};
}
