#include "collector/daemon/shipper.h"

#include "common/wire/shadow.h"

#define IPV4_MULTICAST_MIN 224
#define IPV6_MULTICAST 0xff

static int send_counted(void *context, const struct batch *batch, size_t bytes)
{
	struct shipper *shipper = context;
	int status = shipper->sink.send(shipper->sink.context, batch, bytes);

	*(status ? &shipper->n_dropped : &shipper->n_sent) += shipper->n_waiting;
	shipper->n_waiting = 0;
	return status;
}

void shipper_init(struct shipper *shipper, const struct config *config, struct batch_sink sink,
                  uint64_t epoch)
{
	*shipper = (struct shipper){.config = config, .sink = sink};
	batch_writer_init(&shipper->writer, (struct batch_sink){send_counted, shipper},
	                  config->topology, 0, epoch);
}

static bool is_port_of(const struct config *config, const struct dpdk_config *process,
                       uint32_t address)
{
	for (unsigned i = 0; i < config->n_planes; i++)
		if (process->ports[i].address == address)
			return true;
	return false;
}

static bool is_prober(const struct config *config, uint32_t address)
{
	for (unsigned i = 0; i < config->n_fleet; i++)
		if (config->topology->nics[config->fleet[i].prober_nic].address == address)
			return true;
	return is_port_of(config, &config->prober, address);
}

/* Probes get here in samples, in fragments, and from switches that the topology lacks. */
static bool is_probe(const struct config *config, const struct flow_id *key)
{
	if (key->transport == FLOW_ROCE)
		return key->selector == SHADOW_QUEUE_PAIR;
	return key->protocol == IPPROTO_TCP &&
	       (is_prober(config, address_find(key->version, key->source)) ||
	        is_prober(config, address_find(key->version, key->destination)));
}

/* Such as the telemetry itself, and the chatter of the port's neighbours. */
static bool is_for_the_port(const struct config *config, const struct flow_record *record)
{
	const uint8_t *destination = record->key.destination;
	unsigned version = record->key.version;

	if (record->feed != FEED_DIRECT)
		return false;
	return destination[0] >= (version == 6 ? IPV6_MULTICAST : IPV4_MULTICAST_MIN) ||
	       is_port_of(config, &config->collector, address_find(version, destination));
}

void shipper_take(void *context, const struct flow_record *record)
{
	struct shipper *shipper = context;

	if (is_probe(shipper->config, &record->key) || is_for_the_port(shipper->config, record))
		return;
	feed_put_flow(&shipper->writer, record);
	shipper->n_waiting++;
}

void shipper_report(struct shipper *shipper, struct ingest_report *report)
{
	batch_flush(&shipper->writer);
	report->counts[INGEST_RECORDS] = shipper->n_sent;
	report->counts[INGEST_RECORDS_DROPPED] = shipper->n_dropped;
	feed_put_report(&shipper->writer, report);
}
