// The ranks of a node ask much the same, so their supervisors append each answer to one file, under a lock.
// A type's id means nothing to another supervisor. In the file it is replaced by the number of its mention, from which
// any of them can find the type again by asking the question that gave it.
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include "supervisor/symbols/variables.h"
#include <errno.h>
#include <sys/file.h>
#include <sys/uio.h>
#include <unistd.h>

// The answer follows. It has one mention for its own target, and one for each variable.
typedef struct {
  VariableQuestion question;
  uint32_t mentions;
} Heading;

typedef struct {
  VariableQuestion question;
  off_t answer_at;
  uint32_t first_mention, mentions;
} Known;

typedef struct SharedAnswers {
  int file;
  off_t end; // of the last whole answer that has been seen
  uint32_t next_mention;
  Map by_question, by_mention; // to a Known; the latter by its first
  Map own_ids, shared_ids;
} SharedAnswers;

void symbols_share_answers(Symbols *symbols, int descriptor) {
  symbols->shared = symbols_alloc(symbols, sizeof(SharedAnswers));
  *symbols->shared = (SharedAnswers){descriptor, 0, 1, map_new(NULL), map_new(NULL), map_new(NULL), map_new(NULL)};
}

static size_t size_of_answer(uint32_t mentions) { return sizeof(VariableAnswer) + (mentions - 1) * sizeof(Variable); }
static TypeId *mention_in(VariableAnswer *answer, uint32_t index) {
  return index ? &answer->variables[index - 1].type : &answer->type.target;
}
static uint64_t key_of(const VariableQuestion *question) {
  return hash_words(hash_words(hash_words(question->topic, question->number), question->code), question->callee);
}

// A supervisor that dies while it writes leaves part of an answer, and the next one writes over that.
static void catch_up(Symbols *symbols) {
  SharedAnswers *shared = symbols->shared;
  off_t size = lseek(shared->file, 0, SEEK_END);
  Heading heading;
  while (shared->end < size && pread(shared->file, &heading, sizeof heading, shared->end) == sizeof heading) {
    off_t answer_at = shared->end + (off_t)sizeof heading;
    if (!heading.mentions || (off_t)size_of_answer(heading.mentions) > size - answer_at) return;
    Known *known = symbols_alloc(symbols, sizeof *known);
    *known = (Known){heading.question, answer_at, shared->next_mention, heading.mentions};
    map_put(shared->by_question, key_of(&known->question), known);
    map_put(shared->by_mention, known->first_mention, known);
    shared->next_mention += heading.mentions;
    shared->end = answer_at + (off_t)size_of_answer(heading.mentions);
  }
}

static void equate(SharedAnswers *shared, TypeId own, TypeId common) {
  map_put(shared->own_ids, common, (void *)(uintptr_t)own);
  if (!map_get(shared->shared_ids, own)) map_put(shared->shared_ids, own, (void *)(uintptr_t)common);
}

static VariableAnswer *work_out(Symbols *symbols, VariableQuestion question);

static TypeId own_id(Symbols *symbols, TypeId common) {
  SharedAnswers *shared = symbols->shared;
  TypeId own = (TypeId)(uintptr_t)map_get(shared->own_ids, common);
  splay_tree_node source = own ? NULL : splay_tree_predecessor(shared->by_mention, (splay_tree_key)common + 1);
  if (!source || common >= shared->next_mention) return own;
  const Known *known = (const Known *)source->value;
  VariableAnswer *answer = work_out(symbols, known->question);
  for (uint32_t i = 0; i < known->mentions && i <= answer->total; i++)
    if (*mention_in(answer, i)) equate(shared, *mention_in(answer, i), known->first_mention + i);
  free(answer);
  return (TypeId)(uintptr_t)map_get(shared->own_ids, common);
}

// The question has an id of the file, and the answer has this supervisor's own.
static VariableAnswer *work_out(Symbols *symbols, VariableQuestion question) {
  if (question.topic == ASK_TYPE || question.topic == ASK_DIMENSIONS)
    question.number = own_id(symbols, question.number);
  return answer_from_files(symbols, question);
}

static VariableAnswer *add_answer(Symbols *symbols, VariableQuestion question) {
  SharedAnswers *shared = symbols->shared;
  VariableAnswer *answer = work_out(symbols, question);
  Heading heading = {question, answer->total + 1};
  for (uint32_t i = 0; i < heading.mentions; i++) {
    TypeId *id = mention_in(answer, i);
    if (*id && !map_get(shared->shared_ids, *id)) equate(shared, *id, shared->next_mention + i);
    *id = (TypeId)(uintptr_t)map_get(shared->shared_ids, *id);
  }
  struct iovec parts[] = {{&heading, sizeof heading}, {answer, size_of_answer(heading.mentions)}};
  if (ftruncate(shared->file, shared->end) ||
      pwritev(shared->file, parts, COUNT_OF(parts), shared->end) != (ssize_t)(parts[0].iov_len + parts[1].iov_len))
    refuse("cannot keep what the debug information says: out of memory");
  catch_up(symbols);
  return answer;
}

static VariableAnswer *read_answer(const SharedAnswers *shared, const VariableQuestion *question) {
  const Known *known = map_get(shared->by_question, key_of(question));
  if (!known) return NULL;
  size_t size = size_of_answer(known->mentions);
  VariableAnswer *answer = xmalloc(size);
  if (pread(shared->file, answer, size, known->answer_at) != (ssize_t)size) *answer = (VariableAnswer){0};
  return answer;
}

VariableAnswer *shared_answer(Symbols *symbols, VariableQuestion question) {
  SharedAnswers *shared = symbols->shared;
  question.first = 0;
  VariableAnswer *answer = read_answer(shared, &question);
  if (answer) return answer;
  while (flock(shared->file, LOCK_EX) && errno == EINTR) continue;
  catch_up(symbols);
  if (!(answer = read_answer(shared, &question))) answer = add_answer(symbols, question);
  flock(shared->file, LOCK_UN);
  return answer;
}
