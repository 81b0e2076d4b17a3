/*
 * The faults as they are published. The ledgers hold what probes show; the docket reviews that in
 * the light of the switches' counters, and adds what only those show. Until a counter is read it
 * passes every revision on unchanged. The ledgers never learn of it, so a fault that is published
 * as part of another still explains its own lost probes.
 */
#pragma once

#include "localizer/locate/ledger.h"
#include "localizer/locate/recall.h"
#include "localizer/locate/storms.h"

#define DOCKET_LEDGERS 2
/* Further cables that only their counters speak against wait for one of these to close. */
#define DOCKET_CABLES_MAX 256
#define DOCKET_QUEUES_MAX 64 /* likewise for full queues that pause their senders */
#define DOCKET_ENTRIES_MAX \
	(DOCKET_LEDGERS * OPEN_FAULTS_MAX + STORMS_MAX + DOCKET_CABLES_MAX + DOCKET_QUEUES_MAX)

enum basis {
	BASIS_PROBES,     /* one fault of a ledger */
	BASIS_CONGESTION, /* all those that one full queue causes */
	BASIS_STORM,
	BASIS_PORTS,
};

struct docket_entry {
	struct fault fault; /* id 0 marks a free entry */
	enum basis basis;
	uint32_t link;      /* the full queue, or the cable of BASIS_PORTS */
	uint64_t faulty_ns; /* when counters last showed the fault by themselves, or 0 */
};

/* A ledger's fault, and where it is published. */
struct probed_fault {
	const struct open_fault *open; /* NULL if the ledger's entry is free */
	struct docket_entry *entry;    /* NULL once the storm that it was part of has closed */
	uint32_t anchor;               /* its link that a storm or a full queue held up, or NONE */
	uint64_t doubt_ns; /* it lost a probe then, after that link last showed trouble */
	bool published;    /* its id has been used */
};

struct docket_feed {
	struct docket *docket;
	const struct ledger *ledger;
	struct probed_fault faults[OPEN_FAULTS_MAX];
};

struct docket {
	const struct topology *topology;
	struct fault_sink sink;
	uint32_t *next_id;
	struct recall *recall; /* or NULL */
	uint64_t clear_after_ns, now_ns, review_ns;
	struct signs signs;
	struct storms storms;
	struct docket_feed feeds[DOCKET_LEDGERS];
	struct docket_entry *of_storms[STORMS_MAX];
	struct docket_entry *of_cables[DOCKET_CABLES_MAX];
	uint32_t n_cables;
	uint32_t n_entries; /* all entries in use lie below */
	struct docket_entry entries[DOCKET_ENTRIES_MAX];
};

/* It must be zeroed. Returns 0 or -ENOMEM; docket_fini() is due either way. */
int docket_init(struct docket *docket, const struct topology *topology, struct fault_sink sink,
                uint64_t clear_after_ns, uint32_t *next_id);
void docket_fini(struct docket *docket);

/* The sink to start a ledger with. The first must be the ledger of losses. */
struct fault_sink docket_feed(struct docket *docket, const struct ledger *ledger);

/* Call it as time passes. In between, now_ns must be current whenever a ledger changes. */
void docket_tick(struct docket *docket, uint64_t now_ns);

/* The id of the open fault at a link, or 0. *unproven: it only warns of the link or holds it up. */
uint32_t docket_fault_on(const struct docket *docket, uint32_t link, bool *unproven);
/* Copies up to `room` open faults, and returns how many. */
size_t docket_list_open(const struct docket *docket, struct fault *open, size_t room);
