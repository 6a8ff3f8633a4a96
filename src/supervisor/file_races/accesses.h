// accesses.h: what the ranks did to each file. Private to this folder.
#pragma once
#include "record/file_accesses.h"
#include "supervisor/base/memory.h"
#include "supervisor/file_races/file_races.h"

typedef struct {
  size_t count;
  uint64_t words[];
} ItemWords;

// The stream of one process.
typedef struct {
  int rank, pid;
  Map stacks, openings; // by id: ItemWords, and Opening
  Map signs;            // the serial with which it last left each
  const ItemWords *clock, *seen;
} Stream;

typedef struct File File;

typedef struct {
  File *file;
  const Stream *stream;
  const ItemWords *stack;
} Opening;

typedef struct {
  FileRun run;
  const Opening *opening;
  const ItemWords *stack, *clock, *seen; // the last may be NULL
} FileAccess;

struct File {
  char *path;
  uint64_t own_sign;
  FileAccess *accesses;
  size_t count;
  bool is_shared, is_changed, is_cut;
};

struct FileRaces {
  Map streams, by_identity;
  File **files;
  size_t file_count;
};
