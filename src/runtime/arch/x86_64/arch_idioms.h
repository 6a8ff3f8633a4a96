// arch_idioms.h: machine code by which the `main` that a Fortran compiler writes is known, when no symbol tells.
#pragma once

#define CODE_BRANCH_TARGET "\xf3\x0f\x1e\xfa"                                // endbr64, which may begin any function
#define CODE_UNOPTIMISED_MAIN "\x55\x48\x89\xe5\x48\x83\xec\x10\x89\x7d\xfc" // makes a frame and stores argc there
#define CODE_FIRST_ARGUMENT_7 "\xbf\x07\0\0"                                 // mov $7, %edi, with the string's own NUL
