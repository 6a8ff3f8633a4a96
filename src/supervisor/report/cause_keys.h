// cause_keys.h: the causes that a finding may share with others, as keys.
#pragma once
#include "supervisor/report/model.h"

typedef enum {
  CAUSE_OFFERED = 1, // later findings may join this one by the key
  CAUSE_SOUGHT = 2,  // this one may join an earlier one
  CAUSE_MUTUAL = CAUSE_OFFERED | CAUSE_SOUGHT,
} CauseUse;

enum { MAX_CAUSES = 10 };
typedef struct {
  struct {
    uint64_t key;
    CauseUse use;
  } items[MAX_CAUSES];
  size_t count;
} CauseKeys;

CauseKeys cause_keys_of(Symbols *symbols, const ReportFinding *finding);
