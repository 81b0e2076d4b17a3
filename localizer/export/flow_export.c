#include "localizer/export/flow_export.h"

#include "common/flows/json.h"
#include "common/service/clock.h"

/* All flows between two addresses share a key, and so a partition and an order. */
void flow_export_send(void *context, const struct flow_record *record)
{
	struct flow_export *export = context;
	const struct flow_id *id = &record->key;
	char key[2 * INET6_ADDRSTRLEN];
	char *rest = key + strlen(flow_address_text(id->version, id->source, key));

	*rest++ = '>';
	flow_address_text(id->version, id->destination, rest);
	line_start(&export->line);
	report_put_flow(&export->line, &export->reporter, record, record->made_ns);
	publisher_send_line(export->publisher, key, &export->line);
}

void flow_export_tick(void *context, uint64_t now_ns)
{
	struct flow_export *export = context;

	export->reporter.unix_offset_ns = (int64_t)(clock_to_unix_ns(now_ns) - now_ns);
	publisher_poll(export->publisher);
}
