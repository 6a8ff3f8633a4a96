// Stacks that other ranks know by this rank's ids, and the other way round.
#include "base/table.h"
#include "mpi/transport/channel.h"

typedef struct {
  Keyed by_rank_and_id;
  StackId own;
} ForeignStack;

static Table shared, foreign;

__attribute__((noinline)) static void share(int to, StackId stack) {
  table_add_new(&shared, sizeof(Keyed), to, stack);
  const CodeRef *frames;
  size_t count = rs_stack_frames(stack, &frames);
  uint64_t id = stack;
  const Range parts[] = {range_at(&id, sizeof id), range_at(frames, count * sizeof *frames)};
  channel_post_parts(to, TOPIC_STACK, parts, COUNT_OF(parts));
}

inline void channel_share_stack(int to, StackId stack) {
  if (stack && UNLIKELY(!table_find(&shared, to, stack))) share(to, stack);
}

void take_shared_stack(int from, const void *bytes, size_t size) {
  const uint64_t *id = bytes;
  ForeignStack *stack = table_add_new(&foreign, sizeof *stack, from, *id);
  stack->own = rs_stack_intern(id + 1, (size - sizeof *id) / sizeof(CodeRef));
}

StackId channel_stack_from(int from, StackId theirs) {
  const ForeignStack *stack = table_find(&foreign, from, theirs);
  return stack ? stack->own : 0;
}
