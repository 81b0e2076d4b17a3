#include "localizer/export/flow_export.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "common/flows/json.h"
#include "common/service/clock.h"

#define CLOSE_MS 500
#define KEY_SIZE (2 * INET6_ADDRSTRLEN)

struct flow_export {
	struct kafka *kafka;
	struct reporter reporter;
	atomic_uint_fast64_t delivered, dropped;
	struct line line;
};

struct flow_export *flow_export_new(json_t *properties, const struct reporter *reporter,
                                    struct error *error)
{
	struct flow_export *export = calloc(1, sizeof(*export));

	if (!export) {
		error_format(error, "out of memory");
		return NULL;
	}
	export->reporter = *reporter;
	export->kafka = kafka_new(properties, error);
	if (export->kafka)
		return export;
	free(export);
	return NULL;
}

void flow_export_close(struct flow_export *export)
{
	if (!export)
		return;
	kafka_close(export->kafka, CLOSE_MS);
	free(export);
}

/* All flows between two addresses share a key, and so a partition and an order. */
void flow_export_send(void *context, const struct flow_record *record)
{
	struct flow_export *export = context;
	const struct flow_id *id = &record->key;
	char key[KEY_SIZE], source[INET6_ADDRSTRLEN], destination[INET6_ADDRSTRLEN];
	struct line *line = &export->line;

	snprintf(key, sizeof(key), "%s>%s", flow_address_text(id->version, id->source, source),
	         flow_address_text(id->version, id->destination, destination));
	line_start(line);
	report_put_flow(line, &export->reporter, record, record->made_ns);
	line_put(line, "}");
	kafka_send(export->kafka, TOPIC_FLOWS, key, line->bytes, line->at - line->bytes);
}

void flow_export_tick(void *context, uint64_t now_ns)
{
	struct flow_export *export = context;

	export->reporter.unix_offset_ns = (int64_t)(clock_to_unix_ns(now_ns) - now_ns);
	kafka_poll(export->kafka);

	struct kafka_counts counts = kafka_counts(export->kafka);

	export->delivered = counts.delivered;
	export->dropped = counts.dropped;
}

struct kafka_counts flow_export_counts(struct flow_export *export)
{
	return export ? (struct kafka_counts){export->delivered, export->dropped}
	              : (struct kafka_counts){0};
}
