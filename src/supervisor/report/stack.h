// stack.h: turns a recorded stack into the frames that are worth showing.
#pragma once
#include "supervisor/protocol/decode.h"
#include "supervisor/report/model.h"

// Every frame, inlined ones included, as suppressions see them.
Stack stack_whole(Symbols *symbols, const RawStack *raw);
// The frames that are about the user's code; with `show_library`, the MPI library's too.
Stack stack_for_user(Symbols *symbols, const RawStack *raw, bool show_library);
Stack stack_copy(const Stack *stack);
void stack_free(Stack *stack);

bool frame_is_system(const SourceFrame *frame);    // of the C library, or of a language's run-time library
bool frame_is_in_header(const SourceFrame *frame); // one of the system's
size_t stack_user_frame(const Stack *stack);
// Leaves out what lies between the body of an OpenMP construct and the function that holds it.
void stack_hide_region_frames(Stack *stack);

// Equal for stacks that agree in source position over `depth` frames, from the user's frame outwards.
// With `by_function`, a first frame that has no line counts as its whole function.
uint64_t stack_key(const Stack *stack, size_t depth, bool by_function);
