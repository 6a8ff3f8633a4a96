// access_log.h: gathers accesses into runs, and sends them in batches. Private to this folder, whose lock it needs.
#pragma once
#include "record/file_accesses.h"
#include "runtime/api/files.h"
#include "runtime/base/base.h"

typedef struct Opening Opening;

Opening *opening_for(FileOpening facts, const char *path);
void opening_closed(Opening *opening);
// Takes over the reference in `now`.
void access_log_add(Opening *opening, FileAccessKind kind, int64_t start, int64_t end, VectorTime now,
                    const Site *site);
void access_log_leave_sign(uint64_t sign);
void access_log_see_sign(uint64_t sign);
void access_log_take_lock(uint64_t sign);
void access_log_flush(void);
