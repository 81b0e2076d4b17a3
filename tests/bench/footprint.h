/* What it takes to start the three services on a topology file. */
#pragma once

#include "lab/sim/scenario.h"

struct load_cost {
	double cpu_s;
	size_t peak_bytes, kept_bytes; /* resident: while the file is parsed, and afterwards */
};

/* Call it first in a process, whose peak it reads. Ends the benchmark if the file is refused. */
struct load_cost footprint_of_loading(const char *path);

/* Bytes allocated, whether touched yet or not, beside the topology. None of them grows later. */
struct table_bytes {
	size_t prober, collector, localizer;
};

/* The localizer's store keeps its files in the folder. */
struct table_bytes footprint_of_tables(const struct scenario *scenario, const char *folder);
