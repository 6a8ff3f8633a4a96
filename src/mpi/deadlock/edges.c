#include "mpi/deadlock/edges.h"
#include "runtime/api/status.h"
#include <string.h>

enum { MAX_OPEN_QUERIES = 8, WILDCARDS_PER_WAIT = 4 };

// An edge that is yet to be proved: that one rank cannot satisfy a dependency in its present generation.
typedef struct {
  int rank;
  uint32_t dependency;
  Generation generation; // RUNNING until proved
} Candidate;

typedef struct {
  Wait *wait;
  uint32_t wait_number, first, end; // its candidates
  bool added, querying;
} Clause;

struct Dependencies {
  Dependency *dependencies;
  Candidate *candidates;
  Clause *clauses;
  uint32_t dependency_count, candidate_count, clause_count, wait_count;
  uint64_t fingerprint; // equal for two reviews that found the same dependencies
  size_t offered;
  // About the wait that is being described.
  Wait *wait;
  uint32_t first_clause, wildcards;
  bool any, unknown;
  Table named; // ranks, each as added or not
};

typedef struct {
  uint64_t review;
  uint32_t clause, candidate;
} QueryId;

typedef struct {
  QueryId id;
  Question question;
} DependencyQuery;

typedef struct {
  QueryId id;
  Generation generation;
} DependencyAnswer;

static Dependencies current;
static uint64_t review; // of `current`
static Generation reviewed_in;
static WaitEdges *published;
static uint8_t *open_queries; // by rank

bool may_query(int rank) {
  if (!open_queries) open_queries = NEW(uint8_t, world.size);
  if (open_queries[rank] == MAX_OPEN_QUERIES) return false;
  open_queries[rank]++;
  return true;
}

void query_answered(int rank) {
  CHECK(open_queries && open_queries[rank] > 0);
  open_queries[rank]--;
}

// ---- Collecting dependencies ----

void dependencies_any(Dependencies *dependencies) { dependencies->any = true; }
void dependencies_unknown(Dependencies *dependencies) { dependencies->unknown = true; }
size_t dependencies_offered(const Dependencies *dependencies) { return dependencies->offered; }

static bool is_first_mention(Dependencies *dependencies, int rank, bool added) {
  if (table_find(&dependencies->named, rank, added)) return false;
  table_add_new(&dependencies->named, sizeof(Keyed), rank, added);
  return true;
}

static void add_candidate(Dependencies *dependencies, int rank) {
  CHECK(rank >= 0 && rank < world.size);
  dependencies->candidates = with_room(dependencies->candidates, dependencies->candidate_count, sizeof(Candidate));
  dependencies->candidates[dependencies->candidate_count++] =
      (Candidate){.rank = rank, .dependency = dependencies->dependency_count};
  dependencies->fingerprint = hash_words(dependencies->fingerprint, rank);
}

// Each dependency of an all-of wait is a clause, and one for each rank is enough. An any-of wait is a single clause.
void dependencies_add(Dependencies *dependencies, const Dependency *dependency) {
  dependencies->offered++;
  if (dependency->added && dependencies->wait->released) {
    dependencies->unknown |= dependencies->any;
    return;
  }
  bool alone = !dependencies->any;
  if (alone && dependency->any_of && dependencies->wildcards++ >= WILDCARDS_PER_WAIT) return;
  if (alone && !dependency->any_of && !is_first_mention(dependencies, dependency->rank, dependency->added)) return;
  uint32_t first = dependencies->candidate_count;
  for (int i = 0; i < (dependency->any_of ? dependency->any_of->count : 1); i++) {
    int rank = dependency->any_of ? member_at(dependency->any_of, i) : dependency->rank;
    if (alone || dependency->question.kind != QUESTION_NONE || is_first_mention(dependencies, rank, dependency->added))
      add_candidate(dependencies, rank);
  }
  if (dependencies->candidate_count == first) return;
  dependencies->dependencies =
      with_room(dependencies->dependencies, dependencies->dependency_count, sizeof(Dependency));
  dependencies->dependencies[dependencies->dependency_count++] = *dependency;
  if (alone || dependencies->clause_count == dependencies->first_clause) {
    dependencies->clauses = with_room(dependencies->clauses, dependencies->clause_count, sizeof(Clause));
    dependencies->clauses[dependencies->clause_count++] =
        (Clause){.wait = dependencies->wait, .wait_number = dependencies->wait_count, .first = first};
  }
  Clause *clause = &dependencies->clauses[dependencies->clause_count - 1];
  clause->end = dependencies->candidate_count;
  clause->added |= dependency->added;
  dependencies->fingerprint =
      hash_words(dependencies->fingerprint, 2ULL * dependencies->clause_count + dependency->added);
  for (size_t i = 0; i < COUNT_OF(dependency->question.words); i++)
    dependencies->fingerprint = hash_words(dependencies->fingerprint, dependency->question.words[i]);
}

static Dependencies collect_dependencies(void) {
  Dependencies dependencies = {0};
  for (const Link *link = blocked_thread_list()->first; link; link = link->later, dependencies.wait_count++) {
    dependencies.wait = RECORD_OF(link, BlockedThread, link)->wait;
    dependencies.first_clause = dependencies.clause_count;
    dependencies.any = dependencies.unknown = false;
    dependencies.wildcards = 0;
    if (dependencies.wait->describe) dependencies.wait->describe(dependencies.wait, &dependencies);
    if (dependencies.any && dependencies.unknown) dependencies.clause_count = dependencies.first_clause;
    dependencies.fingerprint = hash_words(dependencies.fingerprint, dependencies.clause_count);
    table_free(&dependencies.named);
  }
  return dependencies;
}

static void free_dependencies(Dependencies *dependencies) {
  rs_private_free(dependencies->dependencies);
  rs_private_free(dependencies->candidates);
  rs_private_free(dependencies->clauses);
}

void edges_post_status(Wait *wait) {
  _Static_assert((int)DEPENDENCY_TEXT == (int)STATUS_TEXT, "the text is copied whole");
  Dependencies all = {.wait = wait};
  if (wait->describe) wait->describe(wait, &all);
  StatusCall call = {.wait_count = all.dependency_count, .ends_with_any = all.any};
  strncpy(call.name, call_name(wait->call), sizeof call.name - 1);
  for (size_t i = 0; i < min_size(all.dependency_count, STATUS_WAITS); i++) {
    call.waits[i].rank = all.dependencies[i].any_of ? ONE_OF_SEVERAL : all.dependencies[i].rank;
    memcpy(call.waits[i].what, all.dependencies[i].what, STATUS_TEXT);
  }
  rs_status_post(call_stack(wait->call), &call);
  table_free(&all.named);
  free_dependencies(&all);
}

// ---- Queries ----

// The candidates of a clause are taken one after another, since the first rank that is running settles it.
static void query_rank(uint32_t clause, uint32_t candidate_index) {
  const Candidate *candidate = &current.candidates[candidate_index];
  current.clauses[clause].querying = may_query(candidate->rank);
  if (!current.clauses[clause].querying) return;
  DependencyQuery message = {{review, clause, candidate_index}, current.dependencies[candidate->dependency].question};
  channel_post(candidate->rank, TOPIC_DEPENDENCY_QUERY, &message, sizeof message);
}

void answer_dependency_query(int from, const void *bytes, size_t size __attribute__((unused))) {
  const DependencyQuery *message = bytes;
  DependencyAnswer answer = {message->id, blocked_generation()};
  QuestionKind kind = message->question.kind;
  if (answer.generation != RUNNING && kind != QUESTION_NONE && answerers[kind](from, &message->question))
    answer.generation = RUNNING;
  channel_post(from, TOPIC_DEPENDENCY_ANSWER, &answer, sizeof answer);
}

void take_dependency_answer(int from, const void *bytes, size_t size __attribute__((unused))) {
  const DependencyAnswer *answer = bytes;
  QueryId id = answer->id;
  query_answered(from);
  if (id.review != review) return;
  CHECK(id.clause < current.clause_count && id.candidate < current.candidate_count);
  CHECK(current.candidates[id.candidate].rank == from);
  current.candidates[id.candidate].generation = answer->generation;
  current.clauses[id.clause].querying = false;
  bool goes_on = answer->generation != RUNNING && id.candidate + 1 < current.clauses[id.clause].end;
  if (goes_on && blocked_generation() == reviewed_in) query_rank(id.clause, id.candidate + 1);
}

// ---- The proved edges ----

static bool is_proved(const Clause *clause) {
  for (uint32_t i = clause->first; i < clause->end; i++)
    if (current.candidates[i].generation == RUNNING) return false;
  return true;
}

static void publish(void) {
  rs_private_free(published);
  published = rs_private_alloc(sizeof *published + current.candidate_count * sizeof(Edge));
  *published = (WaitEdges){.generation = reviewed_in, .waits = current.wait_count};
  for (uint32_t number = 0; number < current.clause_count; number++) {
    const Clause *clause = &current.clauses[number];
    if (!is_proved(clause)) continue;
    for (const Candidate *candidate = &current.candidates[clause->first]; candidate < &current.candidates[clause->end];
         candidate++)
      published->edges[published->edge_count++] =
          (Edge){candidate->generation, candidate->rank, clause->wait_number, number, clause->added};
  }
}

void edges_review(void) {
  Generation generation = blocked_generation();
  if (generation == RUNNING) return;
  Dependencies fresh = collect_dependencies();
  if (generation == reviewed_in && fresh.fingerprint == current.fingerprint) {
    free_dependencies(&fresh);
  } else {
    free_dependencies(&current);
    current = fresh;
    reviewed_in = generation;
    review++;
  }
  publish();
  for (uint32_t clause = 0; clause < current.clause_count; clause++)
    if (!current.clauses[clause].querying) query_rank(clause, current.clauses[clause].first);
}

const WaitEdges *edges_now(void) {
  static WaitEdges bare;
  bare = (WaitEdges){.generation = blocked_generation(), .finishing = blocked_is_finishing()};
  return published && published->generation == bare.generation ? published : &bare;
}

WaitReason edges_reason(uint32_t number) {
  if (!blocked_thread_list()->first) return (WaitReason){0};
  if (blocked_generation() != reviewed_in) edges_review();
  if (blocked_generation() != reviewed_in || !current.clause_count)
    return (WaitReason){.wait = RECORD_OF(blocked_thread_list()->first, BlockedThread, link)->wait};
  const Clause *clause = &current.clauses[number < current.clause_count ? number : 0];
  return (WaitReason){clause->wait, &current.dependencies[current.candidates[clause->first].dependency],
                      clause->end - clause->first > 1, clause->added};
}

WaitReason edges_blocked_by(bool (*is_stuck)(int rank, const Dependency *dependency), int *stuck_rank) {
  if (blocked_is_finishing()) return (WaitReason){0};
  edges_review();
  if (blocked_generation() != reviewed_in || current.wait_count != 1) return (WaitReason){0};
  for (uint32_t number = 0; number < current.clause_count; number++) {
    const Clause *clause = &current.clauses[number];
    bool has_way_out = clause->added, has_stuck_rank = false;
    for (uint32_t i = clause->first; i < clause->end && !has_way_out; i++) {
      const Candidate *candidate = &current.candidates[i];
      if (is_stuck(candidate->rank, &current.dependencies[candidate->dependency]))
        has_stuck_rank = true, *stuck_rank = candidate->rank;
      else has_way_out = candidate->rank != world.rank && candidate->generation != FINISHED;
    }
    if (has_stuck_rank && !has_way_out) return edges_reason(number);
  }
  return (WaitReason){0};
}
