/* Lists of faults, for people. */
#pragma once

#include <jansson.h>

/* clang-format off */
#define FAULT_TIME_OPTIONS                                                                 \
	{"since", 0, "TIME", "From then on: a date in UTC, or an age such as 2h"},         \
	{"until", 0, "TIME", "Up to then"}
/* clang-format on */

#define FAULT_MARKS_SIZE 32

/* ",acked", ",silenced", both or "". */
const char *fault_marks(const json_t *fault, char marks[FAULT_MARKS_SIZE]);
/* Prints an answer's "faults". Returns 0 or -ENOMEM. */
int fault_list_print(json_t *answer);
