/* What one switch must do for Faultline, in no platform's words. Addresses are text here. */
#pragma once

#include "cli/switches/lags.h"
#include "common/base/address.h"
#include "common/service/config.h"

#define SETUP_TEXT_SIZE (ADDRESS_TEXT_SIZE + 4) /* an address or a prefix */
#define SETUP_NAME_SIZE 24
#define SETUP_COPY_DSCP 8 /* of copies: a lossy class, so that they never pause a job */
#define SETUP_COPY_TTL 64
#define SETUP_POLL_S 10
#define SETUP_SFLOW_PORT 6343

enum feed {
	FEED_PROBES = 1 << 0,
	FEED_SFLOW = 1 << 1,
	FEED_ROCE = 1 << 2, /* ACKs, NAKs and CNPs */
	FEED_NAKS = 1 << 3, /* the same without the ACKs */
};

struct setup_wishes {
	unsigned feeds;
	uint32_t port_gbps, sflow_one_in;
	uint32_t roce_cap;    /* copies a second from each leaf */
	const char *sflow_to; /* or NULL for the collector's port */
	const char *table;    /* SONiC: a mirror table that exists already, or NULL */
};

/* The mirror session of one probe server. */
struct session {
	char name[SETUP_NAME_SIZE];
	char collector[SETUP_TEXT_SIZE];
	char prober[SETUP_TEXT_SIZE], sources[SETUP_TEXT_SIZE]; /* prefixes; the second may be "" */
	/*
	 * The prober bounds what its addresses select. Anyone may send in the class of the shadow
	 * probes, so a session that selects it has a cap. All three are 0 otherwise.
	 */
	unsigned shadow_dscp;
	uint64_t cap_per_s, cap_mbps;
};

struct setup {
	const struct topology *topology;
	const struct node *node;
	const struct setup_wishes *wishes;
	const char *const *lags; /* of its ports */
	char address[SETUP_TEXT_SIZE], mirror_source[SETUP_TEXT_SIZE];
	bool ipv6, copies_ipv6; /* of the probes, and of the way to the collector */
	bool egress;
	const char *sflow_to; /* lasts as long as the setup */
	struct session sessions[FLEET_MAX];
	unsigned n_sessions; /* 0 if no prober reaches the switch */
	uint32_t n_gpu_ports;
};

/* A configuration, and which switches each of its planes has. */
struct survey {
	const struct config *config;
	bool *reached[FLEET_MAX];
	struct lags lags;
};

/* Returns 0 or -errno. survey_fini() is due either way. */
int survey_init(struct survey *survey, const char *path, const struct config *config,
                struct error *error);
void survey_fini(struct survey *survey);

void setup_init(struct setup *setup, const struct survey *survey, uint32_t node,
                const struct setup_wishes *wishes);

/* Whether a link of a switch leads to a host that is no probe server. */
bool setup_faces_gpu(const struct topology *topology, uint32_t link);

static inline const char *setup_port(const struct setup *setup, uint32_t i)
{
	return setup->topology->links[setup->node->first_link + i].port;
}

/* Where an ACL is bound for a port: its LAG or itself. NULL if an earlier member has that LAG. */
const char *setup_interface(const struct setup *setup, uint32_t i);

/*
 * Whether a name means only itself in a shell, at EOS's prompt and to NVUE. The last two have no
 * quoting, and read commas and dashes as lists.
 */
bool setup_is_plain(const char *name);
/* Prints a name inside a comment, with %XX for whatever a prompt might act on. */
void setup_print_name(const char *name);
