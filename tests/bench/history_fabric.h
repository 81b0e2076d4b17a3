/* What history_fill writes and history_bench asks about. */
#pragma once

#include "lab/clos.h"

#define HISTORY_FABRIC                \
	((struct clos){.planes = 1,   \
	               .pods = 8,     \
	               .leaves = 32,  \
	               .spines = 16,  \
	               .cores = 8,    \
	               .parallel = 1, \
	               .hosts = 32,   \
	               .rails = 8})
#define HISTORY_SPAN_S (365 * 86400)
/* The short jobs of each stretch of the year. */
#define HISTORY_RUNS 100
