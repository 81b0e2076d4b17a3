/*
 * Mass outages. When many switches or hosts fall silent together, that is one fault, found from
 * their silence alone: weighing a million lost probes would cost too much and name each one apart.
 * The outage then accounts for every loss that it may have caused, so the rest is watched as
 * before.
 */
#pragma once

#include "localizer/locate/ledger.h"
#include "localizer/locate/pulse.h"

/* With fewer switches and fewer hosts next to the working fabric, each is a fault of its own. */
#define OUTAGE_SWITCHES_MIN 8
#define OUTAGE_HOSTS_MIN 16

struct outage {
	const struct health *health;
	struct pulses *pulses;
	struct ledger *ledger;
	uint32_t *outward;        /* all nodes: the switches by their depth, then the hosts */
	bool *members, *joining;  /* by node, as are the next two */
	bool *shadowed;           /* a shortest way from the prober to it may cross a member */
	uint64_t *return_ns;      /* when a member leaves, or 0 while it is silent */
	struct open_fault *entry; /* NULL while there is none */
	struct fault verdict;     /* as it stands, published or not */
	uint64_t wave_ns;         /* when the latest of those lost together were last heard of */
	uint64_t massive_ns, published_ns;
};

/* The arguments must outlive it. Returns 0 or -ENOMEM; outage_fini() is due either way. */
int outage_init(struct outage *outage, struct pulses *pulses, struct ledger *ledger);
void outage_fini(struct outage *outage);
/* Takes over an earlier run's outage. Its suspects count as silent until they give a sign. */
void outage_recall(struct outage *outage, struct open_fault *entry);
/* Call it when the health's depths have changed. */
void outage_sort_outward(struct outage *outage);

/*
 * Call it whenever pulses have been taken. Returns true if the outage has begun or grown, so that
 * losses taken in earlier may be its own.
 */
bool outage_review(struct outage *outage, uint64_t now_ns);

/* Whether a lost probe may have met the outage. It takes one look at each hop. */
bool outage_explains(const struct outage *outage, const struct path_record *record);
