/* Judges nccl-tests runs by the rules of docs/acceptance.md. */
#pragma once

#include "cli/nccl_tests.h"

/* With fewer, a size's p99 and convergence are not judged. */
#define ACCEPTANCE_CYCLES_MIN 20

/* 0 means no limit. */
struct acceptance_limits {
	double p99_ratio, p99_us, bus_gbytes_per_s;
	uint32_t cycles;
};

/* {"passed", "runs"}, or NULL when out of memory. */
json_t *nccl_verdict(const struct nccl_log *log, const struct acceptance_limits *limits);
