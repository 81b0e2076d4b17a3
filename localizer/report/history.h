/* What is asked of the history, and what it says of itself. Times are Unix times. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"

/* Matches are counted this far beyond the page. */
#define FAULTS_COUNTED_MAX 2000
/* A page of faults or events ends with the one that takes it beyond this. */
#define PAGE_BYTES_MAX (32u << 20)

#define NOTE_MAX_BYTES 1000
#define SILENCES_MAX 1024
#define SILENCE_MAX_S (366 * 86400)

enum fault_states {
	FAULTS_OPEN,
	FAULTS_CLOSED,
	FAULTS_ALL,
};

/* A member that is 0 or NULL sets no condition. */
struct fault_query {
	enum fault_states states;
	uint64_t since_ns, until_ns; /* it was open at some time between them */
	const char *device, *port, *job, *kind;
	uint32_t before; /* its id is lower */
	bool by_cost;    /* else the highest id comes first */
	uint32_t offset, limit;
};

struct fault_page {
	uint64_t total;
	bool total_exact; /* else there are more */
	uint32_t next;    /* the last id on the page if more follow, or 0 */
};

/* With neither a device nor a port it covers everything. */
struct silence_request {
	const char *device, *port;
	const char *reason, *by;
	uint64_t duration_ns;
};

struct link_query {
	const char *port;
	uint64_t since_ns, until_ns; /* 0 sets no condition */
	uint32_t limit;
};

struct history_health {
	uint64_t failing_since_ns; /* 0 while all is well */
	struct error problem;
	uint64_t bytes, max_bytes, keep_ns;
	uint64_t unsaved;      /* revisions that only memory holds */
	uint64_t forgotten_ns; /* retention has taken some of what ended up to then */
};
