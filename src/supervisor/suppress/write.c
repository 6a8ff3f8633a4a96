// Writes the entry for a finding.
#include "supervisor/report/stack.h"
#include "supervisor/suppress/entry.h"
#include "supervisor/symbols/names.h"

// A byte that could end the line, be trimmed from it or steer a terminal becomes the wildcard that matches it.
static void write_step(FILE *out, const char *key, const char *name) {
  fprintf(out, "   %s:", key);
  for (const char *c = name; *c; c++) {
    bool is_plain = (*c > ' ' && *c <= '~') || (*c == ' ' && c > name && c[1]);
    fputc(is_plain ? *c : '?', out);
  }
  fputc('\n', out);
}

// Without what the compiler appended to the name, which changes from build to build.
static void write_frame(FILE *out, const SourceFrame *frame) {
  char *stem = frame->mangled ? symbol_stem(frame->mangled) : NULL;
  write_step(out, stem ? "fun" : "obj", stem ?: frame->module ?: "*");
  free(stem);
}

void suppression_write(FILE *out, const Suspect *suspect) {
  fprintf(out, "{\n   <insert_a_suppression_name_here>\n   Ranksan:%s\n", kind_name(suspect->kind));
  if (suspect->kind == KIND_MEMORY_LEAK)
    fprintf(out, "   match-leak-kinds: %s\n", leak_kind_names[suspect->leak ? __builtin_ctz(suspect->leak) & 3 : 0]);
  for (const SourceFrame *frame = suspect->frames, *end = frame + suspect->frame_count; frame < end; frame++) {
    write_frame(out, frame);
    if (!frame->outlined) continue;
    // What lies between a region's body and its caller differs from thread to thread.
    while (frame + 1 < end && frame_is_system(frame + 1)) frame++;
    if (frame + 1 < end) fputs("   ...\n", out);
  }
  fputs(suspect->frame_count ? "}\n" : "   obj:*\n}\n", out);
}
