/* A switch's operating system. Its functions print commands, or a comment on why there are none. */
#pragma once

#include "cli/switches/setup.h"

struct step {
	void (*apply)(const struct setup *setup);
	void (*remove)(const struct setup *setup); /* NULL if there is nothing to undo */
};

struct subscription {
	const char *name;
	const char *database; /* SONiC's target, or NULL */
	const char *path;     /* NULL ends a list */
};

struct platform {
	const char *name, *title;
	const char *mark;        /* begins a comment */
	const char *port_prefix; /* how its ports' names begin */
	const char *usage;       /* where the commands go, and how they are saved */
	const char *opening, *closing;
	bool mirrors_over_ipv6, selects_roce, binds_to_lags;
	struct step mirror, decap, sflow, roce;

	const char *gnmi_usage;
	unsigned gnmi_port, gnmi_values_per_port;
	const struct subscription *subscriptions;
};

extern const struct platform sonic_platform, sonic_nvidia_platform, eos_platform, cumulus_platform;
