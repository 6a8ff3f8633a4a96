// json.h: the report as JSON. Later releases may add fields, and must change none: docs/reports.md lists them.
#pragma once
#include "supervisor/report/model.h"
#include <jansson.h>
#include <stdio.h>

void json_write(FILE *out, const Report *report);
// Writes `root`, with elements that `make` gives one at a time in place of its one json_streamed_list: a tree of all of
// a large report would take a hundred times the room of its text. It takes over `root` and each element.
typedef json_t *ElementMaker(const void *context, size_t index); // NULL after the last
void json_write_streamed(FILE *out, json_t *root, ElementMaker *make, const void *context);
json_t *json_streamed_list(void);
json_t *json_text(const char *text); // made valid UTF-8; null for NULL
