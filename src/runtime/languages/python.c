// The interpreter is asked through its public functions, so that nothing here depends on its version's structures.
// They run as the program's own code does, since the program goes on to use the objects that they make.
#include "runtime/api/python.h"
#include "base/table.h"
#include "runtime/languages/script_lines.h"
#include <dlfcn.h>

typedef void Object;

// Those that are READING write nothing that the shadow need know of, and so run natively.
#define PYTHON_FUNCTIONS(READING, WRITING) \
  READING(int, Py_IsInitialized, void) \
  READING(void *, PyGILState_GetThisThreadState, void) \
  READING(int, PyGILState_Check, void) \
  READING(int, PyGILState_Ensure, void) \
  READING(void, PyGILState_Release, int) \
  READING(void *, PyThreadState_GetInterpreter, void *) \
  READING(void *, PyInterpreterState_ThreadHead, void *) \
  READING(void *, PyThreadState_Next, void *) \
  READING(int, PyGC_Disable, void) \
  READING(int, PyGC_Enable, void) \
  READING(Object *, PyErr_Occurred, void) \
  READING(Object *, PyFrame_GetCode, Object *) \
  READING(int, PyFrame_GetLineNumber, Object *) \
  READING(void, Py_DecRef, Object *) \
  WRITING(Object *, PyThreadState_GetFrame, void *) \
  WRITING(Object *, PyFrame_GetBack, Object *) \
  WRITING(Object *, PyInterpreterState_GetDict, void *) \
  WRITING(Object *, PyLong_FromVoidPtr, void *) \
  WRITING(int, PyDict_SetItem, Object *, Object *, Object *) \
  WRITING(Object *, PyObject_GetAttrString, Object *, const char *) \
  WRITING(Object *, PyUnicode_EncodeFSDefault, Object *) \
  WRITING(const char *, PyBytes_AsString, Object *) \
  WRITING(void, PyErr_Clear, void)

#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
PYTHON_FUNCTIONS(DECLARE, DECLARE)
DECLARE(int, PyFrame_GetLasti, Object *) // NULL before Python 3.11

enum { MAX_FUNCTIONS = 1 << 14, ROOM_FOR_SCRIPT = 16, LINES_REMEMBERED = 1021 };

typedef struct {
  Keyed by_code_object;
  CodeRef line_zero; // 0 if it has no name
} Function;

bool python_is_present;
static uint32_t interpreter_module;
static Table functions; // guarded by the interpreter's lock

bool rs_python_start(void) {
  if (python_is_present) return true;
  bool complete = true;
#define FIND(result, name, ...) complete = complete && ((name) = dlsym(RTLD_DEFAULT, #name));
#define FIND_CHECKED(result, name, ...) FIND(result, name)(name) = rs_checked_entry(name, ENTRY_CALLBACK);
  PYTHON_FUNCTIONS(FIND, FIND_CHECKED)
  PyFrame_GetLasti = dlsym(RTLD_DEFAULT, "PyFrame_GetLasti");
  dlerror();
  if (complete) interpreter_module = code_module(rs_place_of((uintptr_t)Py_IsInitialized, &SITE_OF_CALLER()).code);
  return python_is_present = complete;
}

// ---- Functions ----

// Freeing an object writes to memory as making one does.
static void release(Object *object) {
  if (object) ((__typeof__(Py_DecRef))rs_checked_entry(Py_DecRef, ENTRY_CALLBACK))(object);
}

static Object *attribute_bytes(Object *object, const char *name) {
  Object *text = PyObject_GetAttrString(object, name), *bytes = text ? PyUnicode_EncodeFSDefault(text) : NULL;
  release(text);
  if (!bytes) PyErr_Clear();
  return bytes;
}

// The dictionary that the interpreter keeps for extensions holds the object, so that no other can take its address.
static bool keep_alive(void *thread, Object *code) {
  Object *store = PyInterpreterState_GetDict(PyThreadState_GetInterpreter(thread)), *key = PyLong_FromVoidPtr(code);
  bool kept = store && key && PyDict_SetItem(store, key, code) == 0;
  release(key);
  if (!kept) PyErr_Clear();
  return kept;
}

static CodeRef line_zero_of(void *thread, Object *code) {
  Function *function = table_find(&functions, (uintptr_t)code, 0);
  if (function) return function->line_zero;
  if (functions.count == MAX_FUNCTIONS || PyErr_Occurred() || !keep_alive(thread, code)) return 0;
  function = table_add_new(&functions, sizeof *function, (uintptr_t)code, 0);
  Object *name = attribute_bytes(code, "co_name"), *file = attribute_bytes(code, "co_filename");
  if (name && file) function->line_zero = rs_script_function(PyBytes_AsString(name), PyBytes_AsString(file));
  release(name);
  release(file);
  return function->line_zero;
}

// ---- Frames ----

// The interpreter finds a line by reading its function's table from the start.
static CodeRef line_of(Object *frame, CodeRef line_zero) {
  static struct {
    CodeRef line_zero, line;
    int instruction;
  } remembered[LINES_REMEMBERED];
  int instruction = PyFrame_GetLasti ? PyFrame_GetLasti(frame) : 0;
  __typeof__(*remembered) *known = &remembered[hash_words(line_zero, instruction) % LINES_REMEMBERED];
  if (!PyFrame_GetLasti || known->line_zero != line_zero || known->instruction != instruction)
    *known = (__typeof__(*known)){line_zero, line_zero + (CodeRef)larger(PyFrame_GetLineNumber(frame), 0), instruction};
  return known->line;
}

// A frame and its code belong to a function that is running, so giving them back frees nothing.
static size_t list_frames(void *thread, CodeRef *codes, size_t room) {
  size_t count = 0;
  for (Object *frame = PyThreadState_GetFrame(thread), *caller; frame; frame = caller) {
    Object *code = PyFrame_GetCode(frame);
    CodeRef line_zero = line_zero_of(thread, code);
    if (line_zero) codes[count++] = line_of(frame, line_zero);
    caller = line_zero && count < room && !PyErr_Occurred() ? PyFrame_GetBack(frame) : NULL;
    Py_DecRef(code);
    Py_DecRef(frame);
  }
  return count;
}

// Waiting for the interpreter's lock could deadlock with a lock of ours or of the program, unless nobody can have it.
static bool may_lock(void *thread) {
  return PyGILState_Check() ||
         (PyInterpreterState_ThreadHead(PyThreadState_GetInterpreter(thread)) == thread && !PyThreadState_Next(thread));
}

bool python_is_below(StackId stack) {
  const CodeRef *codes;
  size_t count = rs_stack_frames(stack, &codes), i = 0;
  while (i < count && code_module(codes[i]) != interpreter_module) i++;
  return i < count && rs_role_of(codes[count - 1]) != MODULE_SCRIPT;
}

StackId python_append(StackId native, const CodeRef *lines, size_t count) {
  const CodeRef *known;
  CodeRef codes[MAX_FRAMES];
  size_t kept = min_size(rs_stack_frames(native, &known), MAX_FRAMES - ROOM_FOR_SCRIPT);
  count = min_size(count, MAX_FRAMES - kept);
  memcpy(codes, known, kept * sizeof *codes);
  memcpy(codes + kept, lines, count * sizeof *codes);
  return count ? rs_stack_intern(codes, kept + count) : native;
}

StackId rs_python_extend(StackId native) {
  void *thread = python_is_below(native) && Py_IsInitialized() ? PyGILState_GetThisThreadState() : NULL;
  if (!thread || !may_lock(thread)) return native;
  CodeRef lines[MAX_FRAMES];
  int lock = PyGILState_Ensure(), was_collecting = PyGC_Disable(); // a finaliser might call MPI
  size_t count = list_frames(thread, lines, rs_settings()->frames);
  if (was_collecting) PyGC_Enable();
  PyGILState_Release(lock);
  return python_append(native, lines, count);
}

StackId python_extend_allocation(StackId native) {
  static THREAD_LOCAL bool is_asking; // an extension may have replaced the interpreter's allocator
  const CodeRef *codes;
  if (is_asking || !rs_stack_frames(native, &codes) || code_module(codes[0]) == interpreter_module ||
      rs_role_of(codes[0]) != MODULE_PROGRAM)
    return native;
  is_asking = true;
  StackId stack = rs_python_extend(native);
  is_asking = false;
  return stack;
}
