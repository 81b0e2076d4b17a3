/*
 * What the three services tell each other. Ids index the topology that all of them loaded, and
 * times are the monotonic clock's. Changing a layout means raising BATCH_VERSION.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/wire/drop.h"
#include "common/wire/probe.h"

#define PATH_HOPS_MAX 24
#define NO_SWITCH UINT16_MAX
/* A larger probe counts as large: its copy may not fit the way to the collector. */
#define SMALL_PROBE_BYTES 128
#define SMALL_IPV6_PROBE_BYTES \
	(SMALL_PROBE_BYTES + (PROBE_TUNNELS_MAX + 1) * (IPV6_BYTES - IPV4_BYTES))
/* Twice the prober's idle sleep. A longer gap between its looks at the port is a hold-up. */
#define PROBER_GAP_MAX_NS NS_PER_MS

/* Probes with one key have the same hashed fields, and so the same path. */
struct flow_key {
	uint32_t nic;                    /* the target, or NONE for a bounce */
	uint16_t via[PROBE_TUNNELS_MAX]; /* switches that decapsulate, in order, or NO_SWITCH */
	uint16_t port;                   /* TCP source port */
	uint16_t source;                 /* which of the prober's sources the tunnels use */
};

static inline bool flow_key_equal(const struct flow_key *a, const struct flow_key *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline unsigned flow_key_tunnels(const struct flow_key *key)
{
	return (key->via[0] != NO_SWITCH) + (key->via[1] != NO_SWITCH);
}

enum probe_result {
	RESULT_ANSWERED,
	RESULT_LOST,       /* such probes have been answered before */
	RESULT_UNANSWERED, /* they never have, so this says nothing about the fabric */
	RESULT_VOID,       /* we may have dropped it ourselves */
	RESULT_DAMAGED,    /* a bounce or a reply came back altered */
	RESULTS,
};

enum probe_mark {
	MARK_WANTS_PATH = 1, /* the prober does not know this flow's path */
	MARK_IN_CLASS = 2,   /* its DSCP is a job's, and was not drawn at random */
	MARK_IPV6 = 4,
};

/* Prober to collector: one probe and its fate, in the order of sending. */
struct outcome {
	uint64_t sent_ns;
	uint32_t id;
	uint32_t flow; /* a slot that the prober reuses; the key tells its tenants apart */
	struct flow_key key;
	struct probe_variant variant;
	uint32_t round_trip_ns;
	uint8_t result;
	uint8_t retries; /* how many losses in a row led to this probe */
	uint8_t marks;
	uint8_t own_share; /* of the round trip, in 255ths, that the prober's own waiting may have
	                      added */
};

struct hop {
	uint32_t segment; /* NONE for a stretch of unknown links */
	uint32_t to;      /* the node where it ends */
};

/* From the prober's port back to it. */
struct path {
	uint8_t n_hops;
	uint8_t leg_starts[LEG_REPLY + 1]; /* the first hop of each leg; n_hops if it has none */
	uint8_t unused[3];
	struct hop hops[PATH_HOPS_MAX];
};

/* How many hops there are up to the last one in a set, which has a bit for each. */
static inline unsigned hops_through_last(uint32_t hops)
{
	return hops ? 32 - __builtin_clz(hops) : 0;
}

/* Two switches that a probe passed in a row, with no such cable between them in the topology. */
struct stray {
	uint32_t from, to; /* from is NONE if there are none */
	uint32_t port;     /* the link that leaves the port which either one named, or NONE */
};

static inline enum leg path_leg_of(const struct path *path, unsigned hop)
{
	enum leg leg = LEG_REPLY;

	while (leg > LEG_TWO_TUNNELS && hop < path->leg_starts[leg])
		leg--;
	return leg;
}

static inline unsigned small_probe_bytes(bool ipv6)
{
	return ipv6 ? SMALL_IPV6_PROBE_BYTES : SMALL_PROBE_BYTES;
}

/* Whether a probe like this one counts as large when it has so many IP bytes. */
static inline bool outcome_is_large_at(const struct outcome *probe, unsigned bytes)
{
	return bytes > SMALL_PROBE_BYTES && bytes > small_probe_bytes(probe->marks & MARK_IPV6);
}

static inline bool outcome_is_large(const struct outcome *probe)
{
	return outcome_is_large_at(probe, probe->variant.ip_bytes);
}

/* The IP bytes of a probe on one leg: each decapsulation shortens it, and a reply is bare. */
static inline unsigned outcome_bytes_on(const struct outcome *probe, enum leg leg)
{
	unsigned header_bytes = probe->marks & MARK_IPV6 ? IPV6_BYTES : IPV4_BYTES;

	if (leg == LEG_REPLY)
		return header_bytes + TCP_BYTES;
	return probe->variant.ip_bytes -
	       header_bytes * (leg + flow_key_tunnels(&probe->key) - LEG_BARE);
}

enum path_reason {
	PATH_NEW,
	PATH_CHANGED,
	PATH_LOST,
	PATH_RECOVERED, /* the retry of a lost probe was answered */
	PATH_SLOW,      /* answered, but late */
	PATH_LOOPED,    /* it went round in a circle */
	PATH_STRAYED,   /* it crossed a cable that the topology lacks */
	PATH_REASONS,
};

/* Collector to localizer: a probe worth a look. Collector to prober: a path to plan with. */
struct path_record {
	struct outcome probe;
	struct path path;
	/* Bit i: the switch at the end of hop i mirrored it intact or, of a slow one, in time. */
	uint32_t seen;
	uint32_t late;     /* likewise: the switch's own clock shows it delayed by then */
	uint32_t delay_ns; /* beyond the usual round trip */
	struct stray stray;
	uint8_t reason;
	bool damaged;  /* a copy after the last intact one, or the bounce itself, was altered */
	bool unplaced; /* a missing copy says nothing of where it happened */
	bool partial;  /* more probes of this flow may fill in what is missing */
	bool unstable; /* this fabric gives a flow no fixed path */
	bool outdated; /* other flows have been rerouted since this one was last answered */
	uint8_t unused[6];
};

/* Collector to localizer: probes proven to have crossed a segment since the last tally. */
struct tally {
	uint32_t segment;
	uint32_t passed;
	uint32_t untimely; /* of those: not known to have come back in the usual time */
	uint32_t presumed; /* of those: by memory or topology, without copies of their own there */
	uint16_t fresh;    /* of those: free to take any way, since their five-tuple was new */
	uint16_t largest;  /* in IP bytes, of the large ones; or 0 */
	uint8_t large[PROBE_PATTERNS]; /* how many such there were with each pattern, at least */
};

/* Collector to localizer: one switch's mirror stream since its last record. */
struct stream_record {
	uint64_t heard_ns; /* the latest copy; 0 if none ever came */
	uint32_t node;
	uint32_t copies;
	uint32_t due[2], missed[2]; /* copies of answered probes: small ones, large ones */
	uint8_t format;             /* enum mirror_format */
	bool names_ports;
	bool egress;
	uint8_t patterns; /* a bit for each that some copy carried */
	uint32_t serial;  /* of the latest copy, between a collector's workers; 0 on the bus */
};

/* Localizer to prober: probe this link harder. Each batch replaces the whole list. */
struct watch {
	uint32_t link;
	uint32_t rate; /* probes a second, scaled down if the list exceeds the budget */
	uint16_t min_bytes, max_bytes; /* the sizes to try, or 0 for the usual mix */
	bool explores; /* mostly with new five-tuples, which are free to take it or not */
	bool faint;    /* it loses so few that many more probes would bring the verdict sooner */
	uint8_t unused[2];
};

#define WATCHES_MAX 256

enum port_state {
	PORT_READY,
	PORT_NO_LINK,
	PORT_NO_GATEWAY,
};

/* Counters of a port, since its service started. */
struct port_report {
	uint64_t received;
	uint64_t own_drops; /* times that we may have dropped or delayed packets ourselves */
	uint64_t drops[DROP_COUNT];
	uint64_t batches_dropped; /* a peer was absent or too slow */
	uint64_t state;           /* enum port_state */
};

/* Each service sends its report regularly, so it is also a heartbeat. */
struct prober_report {
	struct port_report port;
	uint64_t sent;
	uint64_t burst;  /* of those sent: retries and probes of watched links */
	uint64_t capped; /* not sent, because a NIC or a switch had had its share */
	uint64_t resets; /* sent for a SYN-ACK */
	uint64_t plan_flows;
	uint64_t plan_refused;     /* flows worth keeping that the plan had no room for */
	uint64_t job_probes;       /* of those sent: aimed at the links of jobs */
	uint64_t job_rate;         /* how many of these a second are allowed for now */
	uint64_t container_probes; /* beside those sent */
};

struct collector_report {
	struct port_report port;
	uint64_t copies;
	uint64_t results[RESULTS];
	uint64_t paths_skipped; /* new or changed paths beyond the rate that is reported */
	uint64_t unstable;      /* 1 while flows have no fixed path */
	uint64_t frames_missed; /* by the port, for want of room */
	uint64_t copies_shed, probes_shed; /* set aside on purpose; those probes are void too */
	uint64_t shedding;  /* one probe in two to the power of this is being judged */
	uint64_t judged_ns; /* when the latest probe that counts was sent */
};
