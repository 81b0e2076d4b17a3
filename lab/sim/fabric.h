/*
 * A modelled fabric that forwards, mirrors and answers real frames. A frame's whole journey is
 * worked out as it is sent, and whatever reaches a probe server is delivered at once with its time
 * of arrival. Mirror copies cross the same links and meet the same faults. A seed fixes everything.
 */
#pragma once

#include "common/model/plane.h"
#include "lab/sim/defect.h"
#include "lab/sim/wiring.h"

enum balancing {
	BALANCE_ECMP,
	BALANCE_FLOWLET, /* a flow keeps its path for a millisecond */
	BALANCE_SPRAY,
};

struct fabric_settings {
	enum balancing balancing;
	bool hash_inner;        /* switches look inside IP-in-IP */
	bool symmetric;         /* all switches hash alike, and both directions of a flow too */
	bool lags;              /* copies name the group of parallel links, not the member */
	double background_loss; /* on each link */
	uint32_t queue_ns;      /* the mean wait at each hop */
	uint64_t clock_spread_ns;
	double clock_drift_ppm; /* each switch's clock is off by up to these two */
};

struct switch_traits {
	enum mirror_format format; /* or MIRROR_NONE */
	bool egress, decap;
	bool exports_nothing; /* of its counters */
	uint16_t snap_bytes;  /* of a mirrored frame; 0 for all */
	double copy_loss;
};

struct sim_switch {
	struct switch_traits traits;
	uint64_t hash_seed, clock_offset_ns;
	double clock_drift;
	uint32_t sequence, defects;
	/* The way of its copies to one plane's collector, if that is fixed and meets no defect. */
	struct clear_way {
		uint32_t generation; /* of the wiring */
		uint16_t plane, hops;
	} way;
};

enum host_habit {
	HOST_ANSWERS,       /* through the NIC that was probed */
	HOST_DEFAULT_ROUTE, /* through its first NIC */
	HOST_STRICT,        /* likewise, and ignores what arrives on the others */
	HOST_SILENT,
	HOST_RELABELS, /* as HOST_ANSWERS, with a new IPv6 flow label each time */
};

#define FABRIC_CONTAINERS_MAX 64

/* An address that is routed to a NIC, and answered behind it. */
struct sim_container {
	uint32_t address, nic;
	bool silent;
};

struct fabric_sink {
	/* A frame arrives at a plane's prober_nic or collector_nic. It is valid during the call. */
	void (*deliver)(void *context, const struct plane *plane, uint32_t nic,
	                const uint8_t *frame, size_t length, uint64_t at_ns);
	void *context;
};

/* Callers may change the switches' traits and the hosts' habits before the first frame. */
struct fabric {
	const struct topology *topology;
	struct fabric_settings settings;
	struct fabric_sink sink;
	struct sim_switch *switches;
	enum host_habit *habits; /* by node */
	struct sim_container containers[FABRIC_CONTAINERS_MAX];
	unsigned n_containers;

	struct wiring wiring;
	uint64_t seed;
	struct random random;
	uint64_t hops_to_next_loss;
	struct sim_link {
		uint32_t defects; /* a bit for each */
		uint32_t index;   /* of the port that it leaves */
		float paused; /* a share of the time, while a defect that pauses it is present */
	} * links;
	struct defect defects[DEFECTS_MAX];
	uint64_t exposed[DEFECTS_MAX]; /* probes and replies of the sort that each defect selects */
	bool rewired[DEFECTS_MAX];
	unsigned n_defects;
};

/* What the topology says of a switch, with ERSPAN II if it names no format. */
struct switch_traits fabric_declared_traits(const struct node *node);

/* The topology must outlive it. NULL when out of memory. */
struct fabric *fabric_new(const struct topology *topology, const struct fabric_settings *settings,
                          struct fabric_sink sink, uint64_t seed);
/* Accepts NULL. */
void fabric_free(struct fabric *fabric);

/* Returns 0, -ENOMEM, or -ENOSPC beyond DEFECTS_MAX. */
int fabric_add_defect(struct fabric *fabric, const struct defect *defect);
/* Lets routing follow the defects. Call it as time passes. */
void fabric_advance(struct fabric *fabric, uint64_t now_ns);

/* Sends an IPv4 frame from the plane's prober. */
void fabric_send(struct fabric *fabric, const struct plane *plane, const uint8_t *bytes,
                 size_t length, uint64_t now_ns);

bool fabric_switch_is_dead(const struct fabric *fabric, uint32_t node, uint64_t now_ns);
/* Whether a datagram of a switch's telemetry would reach the plane's collector. */
bool fabric_carries_export(struct fabric *fabric, const struct plane *plane, uint32_t node,
                           uint64_t now_ns);
