// script.h: a generated program is a script of steps, which every rank derives from the seed and runs in one order.
//
// A step starts its operations, and may leave them pending until the end of a later step, at which it is `due`. There
// it resumes, its requests are completed, its data is verified, and it finishes. Those moments too have one order on
// all ranks, and a rank blocks only for what the others do at the same moment or an earlier one. So no script can
// deadlock, even if nothing is buffered and every collective synchronises.
#pragma once
#include "defects.h"
#include "random.h"
#include <mpi.h>
#include <stddef.h>

enum { MOST_STEPS = 24, MOST_RANKS = 16, MOST_THREADS = 4, NOBODY = -1 };

// Members are numbered from 0 to size - 1. In an intercommunicator the second group's numbers follow the first's.
typedef struct {
  MPI_Comm handle;
  int me, size;
  int second_group; // where it begins; 0 in an intracommunicator
} Comm;

typedef struct Type Type;
typedef struct Expected Expected;
typedef struct Script Script;
typedef struct Step Step;

typedef enum { WAIT, TEST, GET_STATUS, WAITALL, TESTALL, WAITSOME, TESTSOME, WAITANY, TESTANY, COMPLETIONS } Completion;

// A request, and what its status must say.
typedef struct {
  MPI_Request request;
  const Type *type; // null unless it is a receive
  int source, tag, count;
  bool cancelled;
  bool kept; // persistent, and not to be freed once it is complete
} Pending;

#define LIST(Item) \
  struct { \
    Item *items; \
    int count; \
  }
#define APPEND(list) \
  ((list).items = grow((list).items, (list).count, sizeof *(list).items), &(list).items[(list).count++])
void *grow(void *items, int count, size_t size);

struct Step {
  Script *script;
  const char *family;
  int number, due;
  int requests_due; // may be sooner on some ranks
  Comm comm;        // a rank that is no member has a null handle, and sits the step out
  Comm made;        // what it offers to later steps
  bool offers_comm;
  Random shared; // every member must draw the same numbers from this
  Random own;    // for choices that concern one rank
  uint64_t key;  // from which the data derives
  void (*resume)(Step *), (*finish)(Step *);
  void *state;
  bool only_blocking; // this MPI lacks the other forms of the step's collective
  unsigned unusable;  // a bit for each Completion that this MPI cannot apply to the step's requests
  LIST(Pending) pending;
  LIST(Expected) expected;
  LIST(void *) blocks;
  LIST(MPI_Datatype) datatypes;
  LIST(MPI_Comm) comms;
};

struct Script {
  uint64_t seed, checksum;
  int thread; // 0 for the main one
  Comm everyone;
  bool shares_comm; // with other threads, so it may make no collective call
  Step steps[MOST_STEPS];
};

typedef struct {
  bool print, threads;
  uint32_t steps;       // a bit for each step of the main thread that is to run
  const char *families; // null for all
  const char *fault;    // null for none
} Options;
extern Options options;

void script_run(Script *script);
bool families_exist(const char *names);

// step.c. What a step allocates or keeps is released when it finishes.
void *step_alloc(Step *step, size_t size);
MPI_Datatype step_keep_datatype(Step *step, MPI_Datatype datatype);
Comm step_keep_comm(Step *step, MPI_Comm handle);
void step_use_private_comm(Step *step);
void step_release(Step *step);
typedef enum { TAG_DATA, TAG_CONTROL, TAG_UNUSED, TAG_USES } TagUse;
int step_tag(const Step *step, TagUse use, int sender); // no other thread, step or sender has it
void describe(const Step *step, const char *format, ...) __attribute__((format(printf, 2, 3)));
void require(const Step *step, bool condition, const char *format, ...) __attribute__((format(printf, 3, 4)));

// requests.c
MPI_Request *pending_request(Step *step); // valid until the next is asked for
MPI_Request *pending_receive(Step *step, const Type *type, int source, int tag, int count);
void check_status(const Step *step, const Pending *pending, const MPI_Status *status);
void pause_polling(const Step *step, bool makes_progress);
void complete(Step **steps, int count); // all their requests together, in one of the ways that MPI has

// communicators.c
Comm comm_from(MPI_Comm handle);
int rank_of(const Comm *comm, int member);
bool connected(const Comm *comm, int from, int to);
int list_peers(const Comm *comm, int *members); // those that this rank can address, in the order of their ranks

// The families of steps.
void start_messages(Step *step), start_wildcards(Step *step), start_shift(Step *step), start_persistent(Step *step);
void start_partitioned(Step *step), start_generalized(Step *step), start_movement(Step *step);
void start_neighbours(Step *step), start_reduction(Step *step), start_communicator(Step *step);
void start_window(Step *step), start_file(Step *step), start_threads(Step *step), start_timer(Step *step);
void start_counter(Step *step), start_delay(Step *step);

// faults.c
bool fault_exists(const char *name);
void plant_fault(const Script *script);
