// From a CodeRef to functions, files and lines.
#include "supervisor/symbols/dies.h"
#include "supervisor/symbols/names.h"
#include <libiberty/demangle.h>
#include <libiberty/libiberty.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  CodeRef code;
  size_t count;
  SourceFrame *frames;
} Resolved;

static bool is_cxx_name(const char *name) { return name && !strncmp(name, "_Z", 2); }

// gfortran names a module's procedure __module_MOD_procedure.
static const char *fortran_module_end(const char *name) {
  return name && !strncmp(name, "__", 2) ? strstr(name, "_MOD_") : NULL;
}

static const char *readable_name(Symbols *symbols, const char *mangled) {
  char *name = symbol_stem(mangled);
  const char *module_end = fortran_module_end(name);
  char *readable = NULL;
  if (is_cxx_name(name)) readable = cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
  else if (module_end) readable = xasprintf("%.*s::%s", (int)(module_end - name - 2), name + 2, module_end + 5);
  else if (!strcmp(name, "MAIN__")) readable = xstrdup("main program");
  if (!readable) return symbols_keep(symbols, name);
  free(name);
  return symbols_keep(symbols, readable);
}

// GCC describes an outlined body inside the procedure that holds it. NULL if it does not.
static const char *host_name(Dwarf_Die *body) {
  Dwarf_Die *scopes = NULL;
  const char *name = NULL;
  for (int i = 1, count = dwarf_getscopes_die(body, &scopes); i < count && !name; i++)
    if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram && !is_outlined(die_text(&scopes[i], DW_AT_name)))
      name = die_text(&scopes[i], DW_AT_name);
  free(scopes);
  return name;
}

// `function` and `symbol` may each be NULL. The ELF symbol is preferred because libraries give their functions private
// names in DWARF, and because GCC leaves the linkage name of a static C++ function out.
static void name_frame(Symbols *symbols, SourceFrame *frame, Dwarf_Die *function, const Span *symbol) {
  const char *declared = frame->declared = function ? die_text(function, DW_AT_name) : NULL;
  const char *mangled = NULL;
  if (symbol) mangled = symbols_keep(symbols, xstrndup(symbol->detail, strcspn((char *)symbol->detail + 1, "@") + 1));
  if (!mangled && function) mangled = die_text(function, DW_AT_linkage_name);
  if (!mangled && function) mangled = die_text(function, DW_AT_MIPS_linkage_name);
  frame->mangled = mangled ? mangled : declared;
  bool is_mangled = is_cxx_name(mangled) || fortran_module_end(mangled);
  frame->outlined = is_outlined(frame->mangled);
  if (frame->outlined) declared = function && die_language(function) == LANGUAGE_FORTRAN ? host_name(function) : NULL;
  bool prefer_declared = declared && !is_mangled && (!symbol || die_language(function) == LANGUAGE_FORTRAN);
  if (prefer_declared) frame->function = declared;
  else if (mangled && *mangled) frame->function = readable_name(symbols, mangled);
  else if (frame->outlined) frame->function = readable_name(symbols, frame->mangled);
  frame->is_named = !frame->outlined || *frame->function != '.';
  frame->name = !frame->is_named                                    ? UNNAMED_REGION
                : frame->function && strpbrk(frame->function, "(<") ? symbols_keep(symbols, short_name(frame->function))
                                                                    : frame->function;
}

static void find_line(Symbols *symbols, Unit *unit, SourceFrame *frame) {
  Dwarf_Line *line = dwarf_getsrc_die(&unit->lines, frame->offset);
  if (!line) return;
  dwarf_lineno(line, &frame->line);
  frame->file = unit_path(symbols, &unit->lines, dwarf_linesrc(line, NULL, NULL));
}

static void resolve(Symbols *symbols, Image *image, Resolved *resolved) {
  SourceFrame frames[MAX_NESTING];
  SourceFrame next = {.offset = code_offset(resolved->code),
                      .module = image ? image->path : NULL,
                      .module_file = image ? image->real_path : NULL};
  Scopes scopes = {0};
  if (image) scopes_at(symbols, image, next.offset, &scopes);
  if (scopes.unit) find_line(symbols, scopes.unit, &next);
  for (size_t i = scopes.depth; i-- > 1;) {
    Dwarf_Die *call = &scopes.chain[i];
    if (dwarf_tag(call) != DW_TAG_inlined_subroutine) continue;
    SourceFrame *frame = &frames[resolved->count++];
    *frame = next;
    frame->inlined = true;
    name_frame(symbols, frame, call, NULL);
    next.file = die_file(symbols, call, DW_AT_call_file);
    next.line = (int)die_number(call, DW_AT_call_line);
  }
  if (image) name_frame(symbols, &next, scopes.depth ? scopes.chain : NULL, image_symbol_at(image, next.offset));
  frames[resolved->count++] = next;
  size_t size = resolved->count * sizeof(SourceFrame);
  resolved->frames = memcpy(symbols_alloc(symbols, size), frames, size);
}

static void resolve_in_script(Symbols *symbols, const Image *image, Resolved *resolved) {
  size_t length = strcspn(image->path, ":");
  const char *function = symbols_keep(symbols, xstrndup(image->path, length));
  const char *file = image->path + length + (image->path[length] == ':');
  resolved->count = 1;
  resolved->frames = symbols_alloc(symbols, sizeof(SourceFrame));
  *resolved->frames =
      (SourceFrame){function, function, function, function, file, file, file, .line = (int)code_offset(resolved->code)};
}

static int compare_resolved(const void *left, const void *right) {
  const Resolved *a = left, *b = right;
  return (a->code > b->code) - (a->code < b->code);
}

size_t symbols_frames(Symbols *symbols, CodeRef code, const SourceFrame **frames) {
  Image *image = image_of(symbols, code);
  Resolved **found = tfind(&(Resolved){.code = code}, &symbols->frames, compare_resolved);
  Resolved *resolved = found ? *found : symbols_alloc(symbols, sizeof *resolved);
  if (!found || (image && !resolved->frames->module)) { // the module may have been named since
    *resolved = (Resolved){.code = code};
    if (image && image->role == MODULE_SCRIPT) resolve_in_script(symbols, image, resolved);
    else resolve(symbols, image, resolved);
    tsearch(resolved, &symbols->frames, compare_resolved);
  }
  for (size_t i = 0; image && i < resolved->count; i++) resolved->frames[i].role = image->role;
  *frames = resolved->frames;
  return resolved->count;
}
