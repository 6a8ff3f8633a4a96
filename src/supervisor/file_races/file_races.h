// file_races.h: gathers the ranks' accesses to files, and searches them for races once the job has ended.
// The ranks cannot do that themselves, since buffered output is often written only after MPI_Finalize.
#pragma once
#include "supervisor/protocol/decode.h"
#include "supervisor/protocol/entry.h"
#include "supervisor/symbols/symbols.h"

typedef struct FileRaces FileRaces;

FileRaces *file_races_new(void);
bool file_races_add(FileRaces *races, const Entry *entry); // a RECORD_FILE_ACCESSES; false if it is malformed

typedef struct {
  void (*race)(void *context, const Record *finding, int rank, int pid);
  void (*gap)(void *context, const char *why);
  void *context;
  Symbols *symbols;
} FileRaceVisitor;
void file_races_search(FileRaces *races, const FileRaceVisitor *visitor);
