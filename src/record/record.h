// record.h: what a checked process and its supervisor say to each other.
//
// The supervisor listens on an abstract SOCK_SEQPACKET socket, and admits only its own user. SOCKET_VARIABLE holds the
// name without its leading NUL; the address ends with the name's last character.
// Each process, a forked child too, connects for itself and begins with RECORD_HELLO. If the program closes the
// descriptor, the process connects and greets again; the supervisor knows it by its pid. A packet is one record: a
// RecordHeader, the type's struct, then its tail. Texts in a tail end in NUL. A corrupt process may send anything.
#pragma once
#include "record/facts.h"

#define SOCKET_VARIABLE "RANKSAN_SOCKET"
enum { MAX_RECORD = 32768 };

typedef enum {
  RECORD_HELLO,      // HelloRecord, the program's path, the name that exec was given; answered with Settings
  RECORD_MODULE,     // ModuleRecord, the path; comes before any CodeRef in it, and again when its role changes
  RECORD_RANK,       // RankRecord, once MPI knows it
  RECORD_FINDING,    // FindingRecord and its tail; answered with a Verdict once the finding is safe
  RECORD_REPEATS,    // RepeatsRecord
  RECORD_INCOMPLETE, // a text: why some checking was left out
  RECORD_FAILURE,    // a text: why ranksan cannot go on; answered with a Verdict, and the status is 125
  RECORD_VARIABLE,   // a question about DWARF, and its answer: record/variable.h
  RECORD_POSITION,   // PositionRecord, its frames, a text: where the rank was when the job was interrupted
  RECORD_HEAP_SITE,  // HeapSiteRecord, its frames: one call site's share of the heap at its peak
  RECORD_TOTALS,     // TotalsRecord, after the leak scan
  RECORD_END,        // EndRecord; answered with a Verdict, but see EndReason
  RECORD_FINALIZED,  // no body: MPI is finalized, so no rank waits for this one; answered with a Verdict
  RECORD_STARTING,   // no body: MPI_Init begins, and will wait for every rank; answered with a Verdict
  RECORD_LEFT_OUT,   // LeftOutRecord
  RECORD_EXEC,       // ExecRecord, the program's name, the PATH to search; answered with 1 if it gets the runtime, or 0
  RECORD_FRONT,      // no body: the settings say START_FRONT; answered with a CommandAnswer
  RECORD_SPAWN,      // two texts: the program of MPI_Comm_spawn, and its directory or ""; answered likewise
  RECORD_NO_LAYER,   // two texts: an ABI, and its MPI library; answered with a Verdict once a layer is built, or cannot
                     // be
  RECORD_UNCHECKED,  // a text: as RECORD_INCOMPLETE, but so much was left out that the status may not be 0
  RECORD_TIME_LIMIT, // TimeLimitRecord; answered with a Verdict
  RECORD_FILE_ACCESSES, // see record/file_accesses.h
  RECORD_HEAP_SAMPLE,   // HeapSampleRecord
  RECORD_SCHEDULE,      // a question and its answer: record/schedule.h
  RECORD_CHOICE,        // likewise, with no answer
  RECORD_REMARK,        // a text: a place where array bounds go unchecked. The report stays complete
  RECORD_COLLECTOR,     // a question and its answer: record/collector.h
} RecordType;

typedef struct {
  uint32_t type, size; // size counts the header too
} RecordHeader;

typedef struct {
  int32_t pid;
  int32_t parent;        // of a new image; otherwise the process that loaded the image, which may be this one
  uint32_t new_image;    // an exec has just loaded it
  uint64_t status_board; // its address: record/status.h
} HelloRecord;

typedef struct {
  uint32_t in_child; // as with posix_spawn; otherwise the sender is replaced
} ExecRecord;

// The start of a command that runs another under ranksan. The words follow; with none, that one runs unchecked.
typedef struct {
  uint32_t count;
} CommandAnswer;

typedef struct {
  uint32_t key, role; // code_module() of its code; a ModuleRole
} ModuleRecord;

typedef struct {
  int32_t rank, ranks;
  uint64_t job; // the same on all ranks of one MPI_COMM_WORLD
} RankRecord;

enum { OWN_RANK = -1 };
typedef struct {
  uint32_t label, frames;
  int32_t rank;   // or OWN_RANK
  int64_t number; // the label's {n}, {b} or {r}, written with no index
  Place place;    // the label's {place}
} RelatedRecord;

typedef enum {
  FINDING_AS_WARNING = 1, // whatever the row says
  FINDING_IN_LIBRARY = 2, // the MPI library's own doing, under --mpi-internals
  FINDING_ENDS_JOB = 4,   // the process will not survive it
} FindingFlag;

// Ranks of a deadlock that wait at the place of one of its related stacks, and have none of their own.
typedef struct {
  int32_t first, last;
  int32_t peer;      // the rank that `first` waits for
  int16_t peer_step; // what each further rank adds to that: 0 or 1
  uint16_t related;
} WaitRun;
enum { FINDING_WAITS = 256 };

// The tail: `related` RelatedRecords, the finding's own frames, each related stack's frames, FINDING_TEXTS texts,
// then one text for each related stack (its label's {t}), then `waits` WaitRuns.
typedef struct {
  uint32_t serial; // names the finding in later RepeatsRecords
  uint32_t fault, flags, frames, related, waits;
  int32_t thread_id;   // the kernel's
  uint32_t team_place; // the OpenMP thread number plus one; 0 outside a parallel region
  uint64_t count;
  int64_t numbers[FINDING_NUMBERS];
  Place place;
} FindingRecord;

typedef enum { VERDICT_GO_ON, VERDICT_SUPPRESSED, VERDICT_EXIT, VERDICT_DEBUG } Verdict; // sent as a uint32_t

typedef struct {
  uint32_t serial;
  uint64_t count; // the total so far
} RepeatsRecord;

typedef struct {
  uint64_t count; // of findings that were not sent, since the last such record
} LeftOutRecord;

// A reported fault may hang the library. Unless the limit is lifted in time, the job ends as if by END_JOB_FAULT.
typedef struct {
  uint32_t seconds; // 0 lifts it
} TimeLimitRecord;

typedef struct {
  uint32_t frames;
} PositionRecord;

typedef struct {
  uint64_t bytes, blocks;
  uint32_t frames;
} HeapSiteRecord;

typedef struct {
  uint64_t milliseconds; // since the process began
  uint64_t bytes;        // the most that was allocated since the last sample
} HeapSampleRecord;

typedef struct {
  uint64_t library_bytes; // what the MPI library kept
  uint64_t peak_bytes;
} TotalsRecord;

// A rank gets no answer to END_JOB_ABORT until the job has ended, and none to END_JOB_FAULT: it is killed.
typedef enum {
  END_EXIT,       // checked to the end
  END_EXEC,       // about to be replaced by another program; if that fails, the records go on
  END_JOB_ABORT,  // the program called MPI_Abort
  END_JOB_FAULT,  // a deadlock or a fatal MPI error
  END_JOB_SIGNAL, // about to die of the signal in `status`
} EndReason;

typedef struct {
  uint32_t reason;
  int32_t status;
} EndRecord;
