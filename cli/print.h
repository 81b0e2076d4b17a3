/* The output of a command's --json. */
#pragma once

#include <errno.h>
#include <stdio.h>

#include "localizer/report/reporter.h"

/* Prints one line and takes the reference. Returns 0, or -ENOMEM for NULL. */
static inline int print_json_line(json_t *json)
{
	if (!json)
		return -ENOMEM;
	json_dumpf(json, stdout, REPORT_DUMP_FLAGS);
	putchar('\n');
	json_decref(json);
	return 0;
}
