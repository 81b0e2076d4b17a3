#include "common/service/config_telemetry.h"

#include <sched.h>

#include "common/wire/csig.h"
#include "common/wire/rdma.h"

#define DSCPS 64
#define FLOWS_DEFAULT 1000000
#define FLOWS_MAX (1 << 24)
#define BUFFER_MIB_DEFAULT 32
#define BUFFER_MIB_MAX 1023

static void read_listeners(const struct field *object, struct telemetry_config *telemetry)
{
	struct field list = field_member(object, "listen");

	telemetry->n_listeners = field_array(&list, CONFIG_LISTENERS_MAX);
	for (unsigned i = 0; i < telemetry->n_listeners; i++) {
		struct field element = field_element(&list, i);
		struct endpoint *endpoint = &telemetry->listeners[i];
		const char *text = field_string(&element);

		if (text && !endpoint_parse(text, endpoint))
			field_fail(&element,
			           "\"%.64s\" is not an address and a port; write it like "
			           "192.0.2.9:6343 or [::]:4739",
			           text);
		for (unsigned j = 0; j < i; j++)
			if (endpoint_equal(endpoint, &telemetry->listeners[j]))
				field_fail(&element,
				           "is listed twice; one socket takes all formats");
	}
}

static uint16_t read_tag_type(const struct field *object, const char *key)
{
	const char *text = field_get_string(object, key);
	uint16_t type = 0;

	if (text && !csig_parse_type(text, &type))
		field_fail_at(
			object, key,
			"\"%.64s\" is no tag's EtherType; write it in hexadecimal, like \"0x88b5\"",
			text);
	return type;
}

static void read_dialect(const struct field *object, struct telemetry_config *telemetry)
{
	struct field dscps = field_member(object, "trimmed_dscp");

	for (size_t i = 0, count = field_array(&dscps, DSCPS); i < count; i++) {
		struct field dscp = field_element(&dscps, i);

		telemetry->trimmed_dscps |= UINT64_C(1) << field_uint(&dscp, 0, DSCPS - 1, 0);
	}
	telemetry->uet_port = field_get_uint(object, "uet_port", 0, UINT16_MAX, UET_PORT);
	telemetry->uet_protocol = field_get_uint(object, "uet_protocol", 0, UINT8_MAX, 0);
	telemetry->csig_compact_type = read_tag_type(object, "csig_compact");
	telemetry->csig_wide_type = read_tag_type(object, "csig_wide");
}

void config_read_telemetry(const struct field *root, struct telemetry_config *telemetry)
{
	static const char *const keys[] = {
		"listen",   "buffer_mib",   "max_flows",    "interval_s",   "idle_s",    "cpu",
		"uet_port", "uet_protocol", "trimmed_dscp", "csig_compact", "csig_wide", NULL};
	struct field object = field_member(root, "telemetry");

	field_object(&object, keys, 0);
	read_listeners(&object, telemetry);
	read_dialect(&object, telemetry);
	telemetry->buffer_bytes =
		field_get_uint(&object, "buffer_mib", 1, BUFFER_MIB_MAX, BUFFER_MIB_DEFAULT) << 20;
	telemetry->max_flows = field_get_uint(&object, "max_flows", 1, FLOWS_MAX, FLOWS_DEFAULT);
	telemetry->cpu = field_get_uint(&object, "cpu", 0, CPU_SETSIZE - 1, NONE);

	double interval_s = field_get_real(&object, "interval_s", 0.1, 3600, 1);
	double idle_s = field_get_real(&object, "idle_s", 1, 86400, MAX_OF(120, 2 * interval_s));

	if (idle_s < 2 * interval_s)
		field_fail_at(
			&object, "idle_s",
			"flows would be forgotten between their records; make it at least %g, "
			"twice interval_s",
			2 * interval_s);
	telemetry->interval_ns = interval_s * NS_PER_S;
	telemetry->idle_ns = idle_s * NS_PER_S;
}
