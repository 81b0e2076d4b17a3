/*
 * Mass outages. When many switches or hosts fall silent together, that is one fault, found from
 * their silence alone: weighing a million lost probes would cost too much and name each one apart.
 * The outage then accounts for every loss that it may have caused, so the rest is watched as
 * before.
 */
#pragma once

#include "localizer/locate/ledger.h"

/* With fewer switches and fewer hosts next to the working fabric, each is a fault of its own. */
#define OUTAGE_SWITCHES_MIN 8
#define OUTAGE_HOSTS_MIN 16

struct outage {
	const struct health *health;
	struct ledger *ledger;
	const struct plane *planes;
	unsigned n_planes;
	struct pulse *pulses; /* by node, as are the next two */
	bool *members;
	bool *shadowed;              /* a shortest way from the prober to it may cross a member */
	uint32_t *outward;           /* all nodes: the switches by their depth, then the hosts */
	uint32_t probes[PLANES_MAX]; /* that had left each prober at the latest review */
	uint64_t reviewed_ns[PLANES_MAX];
	struct open_fault *entry; /* NULL while there is none */
	struct fault verdict;     /* as it stands, published or not */
	uint64_t wave_ns;         /* when the latest of those lost together were last heard of */
	uint64_t massive_ns, published_ns;
};

/* The arguments must outlive it. Returns 0 or -ENOMEM; outage_fini() is due either way. */
int outage_init(struct outage *outage, const struct health *health, struct ledger *ledger,
                const struct plane *planes, unsigned n_planes);
void outage_fini(struct outage *outage);

/*
 * Call it at the end of each of a plane's reports. Returns true if the outage has begun or grown,
 * so that losses taken in earlier may be its own.
 */
bool outage_review(struct outage *outage, unsigned plane, uint64_t now_ns);
/* Records went missing, so the silences so far prove nothing. */
void outage_void(struct outage *outage);

/* Whether a lost probe may have met the outage. It takes one look at each hop. */
bool outage_explains(const struct outage *outage, const struct path_record *record);
