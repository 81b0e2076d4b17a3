/* The tables that steer the switches' BPF programs. Addresses are the IPv4 plan's, in host order.
 */
#pragma once

#include <linux/types.h>

#include "common/wire/mirror_profile.h"

#define LAB_NODES_MAX 512
#define LAB_LINKS_MAX 4096
#define LAB_FAULTS_MAX 16
#define LAB_SESSIONS_MAX 3
#define LAB_FRAME_MAX 9230

/* A switch sends clones into one end of a local cable, and routes what comes out of the other. */
#define IFINDEX_CLONES 10
#define IFINDEX_COPIES 11
/* The interface that sends link n has this index plus n, so one table serves all namespaces. */
#define IFINDEX_FIRST_LINK 100

/* Switches mirror this class whatever its addresses, as shadow probes need. */
#define LAB_SHADOW_DSCP 7

#define SHARE_ALL 1000000
#define MATCH_ANY (-1)

struct port_entry {
	__u32 from, to; /* nodes */
	__u32 reverse;
	__u32 index; /* in mirror copies */
	bool to_host;
};

/* A switch has one for each probe server. */
struct mirror_session {
	__u32 prober, collector; /* 0 if the session is not in use */
	__u32 sources;
	__u32 sequence;
};

struct switch_entry {
	__u64 clock_offset_ns;
	struct mirror_session sessions[LAB_SESSIONS_MAX];
	__u32 address;
	__u32 sources_mask;
	__u32 mtu;
	enum mirror_format format;
	bool egress, decap;
	bool mirrors_over_ipv6;
};

enum fault_effect {
	EFFECT_NONE, /* a free entry */
	EFFECT_DROP,
	EFFECT_DROP_COPIES,
	EFFECT_DOWN, /* drops, and routes avoid it */
	EFFECT_CORRUPT,
	EFFECT_LOOP,
	EFFECT_DELAY,
	EFFECT_SWAP, /* two cables have each other's far ends, and routes follow */
	EFFECT_REMARK,
	EFFECT_TRUNCATE, /* the switch's own mirror copies */
	EFFECT_CLOCK,    /* that stamps them */
	EFFECT_CONGEST,  /* the link's queue drains more slowly */
};

enum fault_scope {
	SCOPE_LINK,
	SCOPE_CABLE,      /* a link and its reverse */
	SCOPE_NODE,       /* all its links, both ways */
	SCOPE_FORWARDING, /* what a switch sends, except its own copies */
};

/* A packet suffers the effect if it meets every condition. */
struct fault_entry {
	enum fault_effect effect;
	enum fault_scope scope;
	__u32 target;             /* a link or a node */
	__u32 share, flows_share; /* of SHARE_ALL */
	__u32 larger_than;        /* IP bytes */
	__s32 dscp, pattern;      /* or MATCH_ANY */
	__u32 other;              /* the second link of a swap */
	__u32 delay_us;
	__u32 amount; /* the new DSCP, the bytes that a copy keeps, or a clock's speed in percent */
	__u32 flap_ms;  /* it strikes this long, rests as long, and so on; 0 if it never rests */
	__u64 began_ns; /* on the monotonic clock */
};

struct held_header {
	__u64 due_ns; /* on the monotonic clock */
	__u32 link;
	__u32 bytes;
};

/* A delayed or diverted frame on its way to the keeper, cut to its length. */
struct held_frame {
	struct held_header header;
	__u8 frame[LAB_FRAME_MAX];
};
