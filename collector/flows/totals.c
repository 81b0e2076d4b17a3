#include "collector/flows/totals.h"

/* NetFlow's start times are worked out from two clocks, one of which has whole seconds. */
#define START_SLACK_NS (2 * NS_PER_S)

struct total_key {
	struct flow_id flow;
	struct ip_address exporter;
	uint8_t format;
	uint16_t egress;
	uint32_t domain, in_index;
};

struct total {
	struct total_key key;
	uint64_t packets, bytes, start_unix_ns;
};

struct cache *totals_new(uint32_t capacity)
{
	return cache_new(capacity, sizeof(struct total_key), sizeof(struct total));
}

void totals_subtract(struct cache *totals, const struct telemetry_traffic *traffic,
                     struct meter_export *export, struct telemetry_losses *losses)
{
	const struct telemetry_origin *origin = traffic->origin;
	struct total now = {{export->key, origin->exporter, origin->format, traffic->egress,
	                     origin->domain, traffic->in_index},
	                    export->packets,
	                    export->bytes,
	                    traffic->start_unix_ns};
	const struct total *before = cache_find(totals, &now.key);

	/* A lower total or a later start is of a new flow with the same key. */
	if (before && before->packets <= now.packets && before->bytes <= now.bytes &&
	    elapsed_ns(now.start_unix_ns, before->start_unix_ns) < START_SLACK_NS) {
		export->packets -= before->packets;
		export->bytes -= before->bytes;
	}
	*(struct total *)cache_put(totals, &now.key, &losses->counts[LOSS_TOTAL_EVICTED]) = now;
}
