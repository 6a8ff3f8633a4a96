// decode.h: takes records apart. A corrupt process may send anything, so nothing else reads a record's bytes.
#pragma once
#include "record/collector.h"
#include "record/schedule.h"

typedef struct {
  uint32_t count;
  CodeRef code[MAX_FRAMES];
} RawStack;

typedef struct {
  RelatedRecord facts;
  RawStack stack;
  const char *text;
} RawRelated;

// Texts point into the bytes that were decoded.
typedef struct {
  RecordType type;
  union {
    HelloRecord hello;
    ExecRecord exec;
    ModuleRecord module;
    RankRecord rank;
    FindingRecord finding;
    RepeatsRecord repeats;
    LeftOutRecord left_out;
    TimeLimitRecord time_limit;
    PositionRecord position;
    HeapSiteRecord heap_site;
    HeapSampleRecord heap_sample;
    TotalsRecord totals;
    CollectorRecord collector;
    EndRecord end;
    ScheduleQuestion schedule;
    ChoiceRecord choice;
  };
  RawStack stack;                   // of a finding, a position or a heap site
  const char *texts[FINDING_TEXTS]; // other records have at most one
  RawRelated related[FINDING_RELATED];
  WaitRun waits[FINDING_WAITS];
} Record;

enum { MAX_RANKS = 1 << 24 };

// `body` is what follows the header, at any alignment. False if it is malformed; otherwise each count, rank and
// enumerator in `record` is in range.
bool record_decode(Record *record, uint32_t type, const void *body, size_t size);
