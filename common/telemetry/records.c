#include "common/telemetry/records.h"

static const struct {
	const char *name;
	unsigned bits;
} port_counters[PORT_COUNTER_COUNT] = {
#define X(symbol, name, bits) [PORT_##symbol] = {name, bits},
	PORT_COUNTERS(X)
#undef X
};

_Static_assert(PORT_COUNTER_COUNT <= 32, "telemetry_counters.known has a bit for each");

const char *telemetry_format_name(enum telemetry_format format)
{
	static const char *const names[] = {[TELEMETRY_SFLOW5] = "sflow5",
	                                    [TELEMETRY_IPFIX] = "ipfix",
	                                    [TELEMETRY_NETFLOW9] = "netflow9"};

	return names[format];
}

const char *port_counter_name(enum port_counter counter)
{
	return port_counters[counter].name;
}

unsigned port_counter_bits(enum port_counter counter)
{
	return port_counters[counter].bits;
}
