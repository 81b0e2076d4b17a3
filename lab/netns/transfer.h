/*
 * Kernel TCP transfers between the NICs of a lab's hosts. A thread of their own keeps them going,
 * so the caller may block or change namespaces between polls. Data is in the class that switches
 * mirror. A flow that falls silent connects afresh with the same five-tuple and goes on from the
 * last byte received, so it never waits out TCP's backoff.
 *
 * Call these from one thread.
 */
#pragma once

#include "lab/netns/fabric.h"

#define TRANSFER_FLOWS_MAX 256
#define TRANSFER_SECONDS_MAX 3600
#define TRANSFER_DEFAULT_PORT 5001
#define TRANSFER_INTERVAL_NS (500 * NS_PER_MS)
/* Reports that await a poll. One more replaces the oldest, which leaves a gap in their numbers. */
#define TRANSFER_REPORTS_MAX 1024

struct transfer_flow {
	uint32_t from, to; /* NICs */
	uint16_t source_port;
};

struct transfer_plan {
	struct transfer_flow flows[TRANSFER_FLOWS_MAX];
	uint32_t n_flows;
	uint16_t port;        /* the destination port of all flows */
	uint64_t duration_ns; /* at most TRANSFER_SECONDS_MAX */
	uint64_t step_bytes;  /* of each flow; 0 to send without pause */
	uint64_t compute_ns;  /* between steps */
};

/* A finished step, without its computing; or else an interval of TRANSFER_INTERVAL_NS. */
struct transfer_report {
	uint64_t number; /* from 1 */
	uint64_t ended_unix_ns, duration_ns;
	uint64_t bytes[TRANSFER_FLOWS_MAX];   /* received */
	uint64_t last_ns[TRANSFER_FLOWS_MAX]; /* from its start to the flow's last byte, or 0 */
};

struct transfer_totals {
	uint64_t duration_ns, reports;
	struct transfer_flow_totals {
		uint64_t bytes; /* received, in an unfinished step too */
		uint64_t reconnections;
		bool stalled; /* at the end: it had data to send, and was silent */
	} flows[TRANSFER_FLOWS_MAX];
};

struct transfer;

/* Returns 0, or -EINVAL with a message if the fabric cannot carry the plan. */
int transfer_check(const struct fabric *fabric, const struct transfer_plan *plan,
                   struct error *error);
/*
 * Checks the plan and starts. Needs neither argument afterwards, and leaves the caller in its
 * namespace. Takes up to four descriptors for each flow. Returns NULL with a message.
 */
struct transfer *transfer_start(const struct fabric *fabric, const struct transfer_plan *plan,
                                struct error *error);
/*
 * Waits up to timeout_ns for the next report. Returns 0 with one, -EAGAIN without, or -ENODATA once
 * the transfer is over and all have been taken.
 */
int transfer_poll(struct transfer *transfer, uint64_t timeout_ns, struct transfer_report *report);
/* Ends it if need be, and frees it. Returns 0, or -EIO with a message if it had broken off. */
int transfer_stop(struct transfer *transfer, struct transfer_totals *totals, struct error *error);
