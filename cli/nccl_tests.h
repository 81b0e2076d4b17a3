/* What nccl-tests prints, or writes with -J, as runs of measurements. */
#pragma once

#include "common/base/document.h"

#define NCCL_TESTS_BYTES_MAX (64u << 20)
#define NCCL_TESTS_RUNS_MAX 1024
#define NCCL_TESTS_ROWS_MAX (1u << 20) /* of one run */
#define NCCL_TESTS_WORD_SIZE 48

/* One size, once: the out-of-place half of a line, or its in-place half. */
struct nccl_measurement {
	double time_us, bus_gbytes_per_s; /* a time of 0 means that this half was not run */
};

struct nccl_row {
	uint64_t bytes;
	char variant[NCCL_TESTS_WORD_SIZE]; /* the type, the operation and the root */
	struct nccl_measurement halves[2];
};

struct nccl_run {
	char collective[NCCL_TESTS_WORD_SIZE]; /* "" in older logs */
	char failure[256];                     /* the first complaint, or "" */
	uint32_t line;                         /* where it begins; 0 in JSON */
	uint32_t n_ranks, n_hosts;
	uint32_t unread_rows; /* began like a row, but were damaged by other output */
	bool finished, printed_ok, wrong_values;
	struct nccl_row *rows;
	uint32_t n_rows;
};

struct nccl_log {
	struct nccl_run *runs;
	uint32_t n_runs;
};

/* Returns 0, or -EINVAL, -E2BIG or -ENOMEM with a message. nccl_log_fini() is due either way. */
int nccl_log_read(struct nccl_log *log, const char *text, size_t length, struct error *error);
void nccl_log_fini(struct nccl_log *log);
