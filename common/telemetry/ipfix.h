/* The messages and sets of IPFIX, and of NetFlow v9, from which it hardly differs. */
#pragma once

#include "common/telemetry/backlog.h"
#include "common/telemetry/options.h"
#include "common/telemetry/sequences.h"
#include "common/telemetry/templates.h"

struct ipfix {
	struct telemetry_sink sink;
	struct telemetry_losses *losses;
	struct templates *templates;
	struct cache *options;
	struct backlog *backlog;
	struct sequences *sequences;
};

/* As telemetry_read(). */
bool ipfix_read(struct ipfix *ipfix, const struct telemetry_arrival *arrival,
                struct cursor datagram, size_t sent_bytes);
