// schedule_file.h: the files of --replay. docs/schedules.md describes the format.
#pragma once
#include "record/schedule.h"

enum { DIGEST_TEXT = 9 };

typedef struct {
  int rank;
  char program[DIGEST_TEXT];
  ForcedChoice *choices;
  size_t count;
} RankSchedule;

typedef struct {
  int ranks; // 0 fits any job
  int64_t duration_ms;
  RankSchedule *parts;
  size_t part_count;
} Schedule;

// Each returns NULL, or a message that names the file.
char *schedule_read(Schedule *schedule, const char *path);
char *schedule_write(const Schedule *schedule, const char *path);
void schedule_free(Schedule *schedule);

uint64_t choice_key(int rank, ChoiceName name);
void program_digest(const char *path, char digest[DIGEST_TEXT]); // a CRC of its contents
