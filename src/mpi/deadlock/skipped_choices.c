// A cycle of skipped waits is a deadlock only if, without buffering, the ranks would have come to those waits. That is
// in doubt once a rank has acted on a message whose precondition does not hold, and might have acted otherwise: its
// test might have failed, or its wildcard might have taken another rank's message.
#include "mpi/deadlock/skipped_queue.h"

// All such messages of one sender, taken together. Taking them together can only add doubt.
typedef struct {
  Keyed by_sender;
  Link link;
  Precondition precondition; // the sender's highest
  Precondition own;          // this rank's lowest
  bool had_alternative;
  uint64_t context; // what the wildcards asked for, as long as there was no alternative
  int tag;
} Choice;

static Table by_sender;
static List choices;

static int sender_of(const Choice *choice) { return (int)choice->by_sender.major; }

// Skips, and frees, those whose messages would have been sent by now.
static Choice *open_choice_from(Link *link) {
  while (link) {
    Choice *choice = RECORD_OF(link, Choice, link);
    if (!skipped_holds(sender_of(choice), choice->precondition)) return choice;
    link = link->later;
    list_remove(&choices, &choice->link);
    table_remove(&by_sender, &choice->by_sender);
    rs_private_free(choice);
  }
  return NULL;
}
#define EACH_OPEN_CHOICE(choice) \
  for (Choice *choice = open_choice_from(choices.first); choice; choice = open_choice_from(choice->link.later))

static void note_alternative(Choice *choice) {
  if (!choice->had_alternative) cycles_probe_again();
  choice->had_alternative = true;
}

static Choice *add_choice(const SkippedMatch *match) {
  Choice *choice = table_find(&by_sender, match->sender, 0);
  if (!choice) {
    choice = table_add_new(&by_sender, sizeof *choice, match->sender, 0);
    list_append(&choices, &choice->link);
  }
  if (skipped_holds(match->sender, choice->precondition))
    *choice =
        (Choice){choice->by_sender, choice->link, .own = match->own, .context = match->context, .tag = match->tag};
  choice->precondition = max_size(choice->precondition, match->precondition);
  choice->own = min_size(choice->own, match->own);
  if (choice->tag != match->tag) choice->tag = MPI_ANY_TAG;
  if (choice->context != match->context) note_alternative(choice);
  return choice;
}

void skipped_note_choice(int sender, Precondition precondition) {
  if (skipped_holds(sender, precondition)) return;
  note_alternative(
      add_choice(&(SkippedMatch){.sender = sender, .precondition = precondition, .own = skipped.recorded}));
}

void skipped_note_match(const SkippedMatch *match) {
  EACH_OPEN_CHOICE(choice) {
    bool fits = choice->context == match->context && (choice->tag == MPI_ANY_TAG || choice->tag == match->sent_tag);
    if (fits && sender_of(choice) != match->sender) note_alternative(choice);
  }
  if (match->any_source && !skipped_holds(match->sender, match->precondition)) add_choice(match);
}

bool choices_are_in_doubt(void) {
  EACH_OPEN_CHOICE(choice) {
    if (choice->had_alternative && choice->own <= skipped.ended) return true;
  }
  return false;
}

bool choices_had_other_sender(int sender) {
  const Choice *choice = table_find(&by_sender, sender, 0);
  return choice && choice->had_alternative;
}
