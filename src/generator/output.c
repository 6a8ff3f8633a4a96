#include "generator/output.h"

// One row joined with one prototype: its own, or that of its large-count form.
typedef struct {
  const Row *row;
  const Prototype *prototype;
} Form;

void write_stub_list(const Chapters *chapters, const char *path) {
  FILE *out = create_file(path);
  EACH(row, chapters->rows) {
    for (int large = 0; large <= row->has_large_form; large++) {
      const char *suffix = large ? "_c" : "";
      fprintf(out, "STUB %s%s\n", row->name, suffix);
      if (has_profiling_twin(row->name)) fprintf(out, "STUB P%s%s\n", row->name, suffix);
    }
  }
  close_file(out);
}

static size_t position_of(Form form, const Argument *argument) {
  return (size_t)(argument - form.row->arguments.items);
}
static Type type_of(Form form, const Argument *argument) {
  return form.prototype->parameters.items[position_of(form, argument)];
}
static const char *spelled(const char *base, int pointers) { return text_of("%s%.*s", base, pointers, "****"); }

static bool role_is_among(const Argument *argument, const char *names) {
  return strstr(names, text_of(" %s ", argument->role->name)) != NULL;
}

static bool fits_type(const Argument *argument, Type type) {
  if (role_is_among(argument, " VALUE MANUAL IGNORED VALID CALLBACK ")) return true;
  bool by_value = role_is_among(argument, " HANDLE DATATYPE COUNT DEST SOURCE ROOT RANK TAG RECV_TAG ");
  if (by_value != (type.pointers == 0)) return false;
  if (starts_with(argument->role->name, "STATUS")) return equal(type.base, "MPI_Status");
  if (!argument->kind) return true;
  return !strcasecmp(type.base, equal(argument->kind, "KEYVAL") ? "int" : text_of("MPI_%s", argument->kind));
}

static void check_against_prototype(Form form) {
  const Row *row = form.row;
  if (row->arguments.count != form.prototype->parameters.count)
    die("%s: the row has %zu arguments, but %s takes %zu", row->where, row->arguments.count, form.prototype->name,
        form.prototype->parameters.count);
  EACH(argument, row->arguments) {
    Type type = type_of(form, argument);
    if (!fits_type(argument, type))
      die("%s: %s(%s) does not fit the type %s in %s", row->where, argument->role->name, argument->name,
          spelled(type.base, type.pointers), form.prototype->name);
    EACH(other, argument->with) if (!argument_named(row, *other)) die("%s: %s is no argument", row->where, *other);
  }
}

// Replaces each name of an argument, unless it follows -> or a dot, by its value.
static const char *in_terms_of_call(Form form, const char *expression) {
  const char *result = "";
  for (const char *at = expression; *at;) {
    size_t length = word_length(at) ? word_length(at) : 1;
    const char *word = text_of("%.*s", (int)length, at);
    const Argument *argument = at > expression && strchr(">.", at[-1]) ? NULL : argument_named(form.row, word);
    if (argument) {
      Type type = type_of(form, argument);
      word = text_of("((%s)call->args[%zu])", spelled(type.base, type.pointers), position_of(form, argument));
    }
    result = text_of("%s%s", result, word);
    at += length;
  }
  return result;
}

static void write_expression(FILE *out, Texts *expressions, Form form, const char *expression) {
  fprintf(out, "expression_%zu, ", intern(expressions, in_terms_of_call(form, expression)));
}

static void write_list(FILE *out, const char *field, const char *prefix, Texts items) {
  if (!items.count) return;
  fprintf(out, ".%s = {", field);
  EACH(item, items) fprintf(out, "%s%s, ", prefix, *item);
  fputs("}, ", out);
}

static void write_parameter(FILE *out, Texts *expressions, Form form, const Argument *argument) {
  Type type = type_of(form, argument);
  fprintf(out, "  {.role = ROLE_%s, .name = ARG_%s, .position = %zu, .size = sizeof(%s), ", argument->role->name,
          argument->name, position_of(form, argument), spelled(type.base, type.pointers));
  // An output that is declared void * receives a pointer.
  if (type.pointers)
    fprintf(out, ".element = sizeof(%s), ",
            equal(type.base, "void") ? "void *" : spelled(type.base, type.pointers - 1));
  if (equal(type.base, "MPI_Aint")) fputs(".fortran_kind = \"MPI_ADDRESS_KIND\", ", out);
  if (equal(type.base, "MPI_Offset")) fputs(".fortran_kind = \"MPI_OFFSET_KIND\", ", out);
  if (argument->kind) fprintf(out, ".kind = HANDLE_%s, ", argument->kind);
  if (argument->rule) fprintf(out, ".rule = %s, ", argument->rule);
  if (argument->or_null) fputs(".or_null = true, ", out);
  if (argument->or_in_place) fputs(".or_in_place = true, ", out);
  write_list(out, "with", "ARG_", argument->with);
  if (argument->condition) {
    fputs(".when = ", out);
    write_expression(out, expressions, form, argument->condition);
  }
  if (argument->expressions.count) {
    fputs(".operands = {", out);
    EACH(expression, argument->expressions) write_expression(out, expressions, form, *expression);
    fputs("}", out);
  }
  fputs("},\n", out);
}

static void write_parameters(FILE *out, Texts *expressions, Form form) {
  if (!form.row->arguments.count) return;
  fprintf(out, "static const Parameter parameters_of_%s[] = {\n", form.prototype->name);
  EACH(argument, form.row->arguments) write_parameter(out, expressions, form, argument);
  fputs("};\n", out);
}

static void write_parameter_fields(FILE *out, Form form) {
  size_t count = form.row->arguments.count;
  if (!count) return;
  Texts by_name = {0}, by_stage = {0};
  for (int stage = 0; by_stage.count < count; stage++) {
    EACH(argument, form.row->arguments) {
      if (argument->role->stage != stage) continue;
      const char *position = text_of("%zu", position_of(form, argument));
      const char *entry = text_of("[ARG_%s] = 1 + %s", argument->name, position);
      APPEND(by_stage, position);
      APPEND(by_name, entry);
    }
  }
  fprintf(out, ".parameter_count = %zu, .parameters = parameters_of_%s, ", count, form.prototype->name);
  write_list(out, "checking_order", "", by_stage);
  write_list(out, "position_of", "", by_name);
}

static void write_contract(FILE *out, Texts *expressions, Form form, const Prototype *large) {
  const Row *row = form.row;
  const char *name = form.prototype->name;
  bool has_entry = row->is_inlined && form.prototype != large;
  check_against_prototype(form);
  write_parameters(out, expressions, form);
  if (has_entry) fprintf(out, "static Result enter_%s(Stub *stub, const Arrival *arrival);\n", name);
  fprintf(out, "static const Contract contract_of_%s = {\n  .name = \"%s\", .id = ID_%s, .large_id = ID_%s, ", name,
          row->shown_name ? row->shown_name : name, name, large ? large->name : name);
  fprintf(out, ".traits = %s", form.prototype == large ? "TRAIT_LARGE" : "0");
  if (row->shown_name) fputs(" | TRAIT_INNER", out);
  EACH(trait, row->traits) fprintf(out, " | TRAIT_%s", *trait);
  fputs(",\n  ", out);
  write_parameter_fields(out, form);
  if (has_entry) fprintf(out, ".entry = enter_%s, ", name);
  if (row->variant) fprintf(out, ".variant = %s, ", row->variant);
  if (row->perform) fprintf(out, ".perform = %s, ", row->perform);
  if (row->repeat) fprintf(out, ".repeat = %s, ", row->repeat);
  write_list(out, "checks", "", row->checks);
  write_list(out, "effects", "", row->effects);
  fputs("};\n", out);
  if (has_entry)
    fprintf(out,
            "static Result enter_%s(Stub *stub, const Arrival *arrival) {\n"
            "  (void)stub;\n  return run_call(&contract_of_%s, arrival);\n}\n",
            name, name);
}

static void write_contracts(FILE *out, Texts *expressions, const Chapters *chapters, const Prototypes *prototypes) {
  Texts written = {0};
  EACH(row, chapters->rows) {
    const Prototype *large = row->has_large_form ? prototype_named(prototypes, text_of("%s_c", row->name)) : NULL;
    const Prototype *forms[] = {prototype_named(prototypes, row->name), large};
    for (int i = 0; i < 2; i++) {
      if (!forms[i]) continue;
      write_contract(out, expressions, (Form){row, forms[i]}, large);
      APPEND(written, forms[i]->name);
    }
  }
  fputs("const Contract *const contracts[FUNCTION_COUNT] = {\n", out);
  EACH(name, written) fprintf(out, "  [ID_%s] = &contract_of_%s,\n", *name, *name);
  fputs("};\n", out);
}

static void write_tables(const Chapters *chapters, const Prototypes *prototypes, Texts names, const char *path) {
  char *tables;
  size_t size;
  Texts expressions = {0};
  FILE *held = open_memstream(&tables, &size); // the expressions that they collect must come first
  if (!held) die("out of memory");
  write_contracts(held, &expressions, chapters, prototypes);
  close_file(held);

  FILE *out = create_file(path);
  fputs("#include \"mpi/dispatch/run.h\"\n", out);
  EACH(include, chapters->includes) fprintf(out, "#include %s\n", *include);
  for (size_t i = 0; i < expressions.count; i++)
    fprintf(out, "static Word expression_%zu(Call *call) { (void)call; return (Word)(%s); }\n", i,
            expressions.items[i]);
  fputs(tables, out);
  fputs("const char *const function_names[FUNCTION_COUNT] = {\n", out);
  EACH(prototype, *prototypes) fprintf(out, "  \"%s\",\n", prototype->name);
  fputs("};\nconst char *const argument_names[NAME_COUNT] = {\n", out);
  EACH(name, names) fprintf(out, "  \"%s\",\n", *name);
  fputs("};\n", out);
  close_file(out);
}

static void write_names(const Chapters *chapters, const Prototypes *prototypes, Texts names, const char *path) {
  FILE *out = create_file(path);
  fputs("#pragma once\ntypedef enum {\n", out);
  EACH(name, names) fprintf(out, "  ARG_%s,\n", *name);
  fputs("  NAME_COUNT\n} Name;\ntypedef enum {\n", out);
  EACH(prototype, *prototypes) fprintf(out, "  ID_%s,\n", prototype->name);
  // Functions that this MPI lacks have an id that no call has.
  fputs("  FUNCTION_COUNT,\n", out);
  EACH(row, chapters->rows) if (!prototype_named(prototypes, row->name)) fprintf(out, "  ID_%s,\n", row->name);
  fputs("} FunctionId;\n", out);
  close_file(out);
}

void write_layer(const Chapters *chapters, const Prototypes *prototypes, const char *folder) {
  Texts names = {0};
  EACH(row, chapters->rows) EACH(argument, row->arguments) intern(&names, argument->name);
  write_names(chapters, prototypes, names, text_of("%s/names.h", folder));
  write_tables(chapters, prototypes, names, text_of("%s/contracts.c", folder));
}
