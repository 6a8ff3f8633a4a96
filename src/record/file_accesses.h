// file_accesses.h: the body of RECORD_FILE_ACCESSES: items, each a FileItem and that many 64-bit words.
// The records of one process form one stream, in which an item may refer to earlier ones.
#pragma once
#include <stdint.h>

typedef enum {
  FILE_ITEM_STACK,   // defines the stack `id`: its CodeRefs
  FILE_ITEM_OPENING, // defines the opening `id`: a FileOpening, then the path, padded with NULs
  FILE_ITEM_CLOCK,   // for the runs that follow: pairs of a rank, or FILE_EVERY_RANK, and the latest time known of it
  FILE_ITEM_SEEN,    // likewise: the FILE_SIGNS_SEEN latest signs that the process has come upon
  FILE_ITEM_RUN,     // a FileRun through the opening `id`
  FILE_ITEM_SIGN,    // the process has left a sign: a FileSign
  FILE_ITEM_CUT,     // the opening `id` has had too many runs, and no more are sent
} FileItemType;

typedef struct {
  uint16_t type, words;
  uint32_t id;
} FileItem;

enum { FILE_EVERY_RANK = -1, FILE_SIGNS_SEEN = 16 };

// One file, as one call stack opens it, however often.
typedef struct {
  uint64_t file;     // the same on all ranks that reach it by the same path
  uint64_t own_sign; // that its name exists
  uint64_t stack;
} FileOpening;

typedef enum {
  FILE_READS,
  FILE_READS_BLOCKS, // a library may be reading ahead, so the program wants only some of the bytes
  FILE_WRITES,
  FILE_APPENDS, // somewhere within these bytes
  FILE_TRUNCATES,
  FILE_ACCESS_KINDS
} FileAccessKind;

// Accesses of one kind to bytes that follow each other. The stack, the time and the serial are those of the first.
typedef struct {
  int64_t start, end;
  int64_t time;    // see mpi/ordering/file_clock.h
  uint64_t serial; // rises with each run and sign of the process
  uint32_t kind, stack;
} FileRun;

// Ranks can also wait for each other through the file system. A sign is a hash of what one rank may bring about and
// another look for: that a name exists, that it does not, or that a file's lock is free.
typedef struct {
  uint64_t sign, serial;
} FileSign;
