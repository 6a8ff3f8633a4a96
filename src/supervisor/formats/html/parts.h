// parts.h: the parts of the HTML page that page.c puts together.
// All of the user's text goes through markup(), and none of it reaches the script.
#pragma once
#include "supervisor/report/model.h"
#include <stdio.h>

extern const char html_style[], html_script[];

// How much of the source a finding shows: less in a long report, so that the page stays small enough for a browser.
typedef enum { SOURCE_OF_ALL_FRAMES, SOURCE_OF_USER_FRAME, SOURCE_LINE_ONLY } SourceShown;

void html_finding(FILE *out, const Report *report, const ReportFinding *finding, SourceShown source, bool is_open);
void html_positions(FILE *out, const Report *report);
void html_heaps(FILE *out, const Report *report);

void html_frame_name(FILE *out, const SourceFrame *frame);
void html_finding_name(FILE *out, const ReportFinding *finding); // its title and place
const char *html_file_of(const ReportFinding *finding);          // by which the overview counts it

// Each draws an SVG figure, or nothing if there is nothing of its sort.
void html_draw_block(FILE *out, const ReportFinding *finding);
void html_draw_waits(FILE *out, const ReportFinding *finding);
