/* Of a job that has gone quiet, the pair that did so first. */
#pragma once

#include "localizer/jobs/heard.h"

struct silent_pair {
	uint32_t from, to; /* NICs */
	uint64_t heard_ns;
	uint64_t due_ns;   /* when it should have sent again */
	bool retrying;     /* it went on retransmitting */
	uint32_t stops_at; /* the last switch that saw those, or NONE if its last leaf did */
	uint32_t n_alike;  /* other pairs that timing cannot tell from it */
};

/* When any pair of the job's NICs was last heard, or 0. */
uint64_t silence_last_heard_ns(const struct heard *heard, const struct job *job);

/*
 * The first pair to miss its turn, which is seldom the one heard longest ago. False while the job
 * still sends, and if only samples or fewer than three steps were seen.
 */
bool silence_first(const struct heard *heard, const struct job *job, uint64_t now_ns,
                   struct silent_pair *first);
