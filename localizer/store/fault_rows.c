#include "localizer/store/fault_rows.h"

#include <stdio.h>
#include <string.h>

#include "localizer/report/job_report.h"

const char *fault_term(const char *field, const char *value, char term[TERM_SIZE])
{
	if (!value)
		return NULL;
	snprintf(term, TERM_SIZE, "%s=%s", field, value);
	return term;
}

static const char *text_in(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static json_t *add(json_t *terms, const char *field, const char *value)
{
	char term[TERM_SIZE];

	return value && strlen(value) < PORT_TEXT_SIZE
	               ? report_set(terms, fault_term(field, value, term), json_integer(1))
	               : terms;
}

static json_t *add_cable(json_t *terms, const struct topology *topology, uint32_t link)
{
	char port[PORT_TEXT_SIZE];

	terms = add(terms, "port", topology_from_port(topology, link, port));
	return add(terms, "port", topology_to_port(topology, link, port));
}

/* By its name alone, which the topology may have lost. */
static json_t *add_port(json_t *terms, const char *port)
{
	char device[PORT_TEXT_SIZE];

	if (!port)
		return terms;
	snprintf(device, sizeof(device), "%.*s", (int)strcspn(port, ":"), port);
	return add(add(terms, "port", port), "device", device);
}

static json_t *add_component(json_t *terms, const struct topology *topology,
                             const json_t *component, bool accused)
{
	const char *name = text_in(component, "name"), *type = text_in(component, "type");
	char peer[PORT_TEXT_SIZE];

	if (!name || !type)
		return add_port(add_port(terms, text_in(component, "from")),
		                text_in(component, "to"));
	if (strcmp(type, "nic") == 0) {
		uint32_t link = topology_find_port(topology, name);

		return add_port(add_port(terms, name),
		                link == NONE ? NULL : topology_to_port(topology, link, peer));
	}

	uint32_t node = accused ? topology_find_node(topology, name) : NONE;

	for (uint32_t i = 0; node != NONE && i < topology->nodes[node].n_links; i++)
		terms = add_cable(terms, topology, topology->nodes[node].first_link + i);
	return add(terms, "device", name);
}

json_t *fault_terms(const struct topology *topology, const json_t *fault)
{
	json_t *terms = add(json_pack("{si}", TERM_ANY, 1), "kind", text_in(fault, "kind"));
	json_t *member;
	size_t i;

	json_array_foreach(json_object_get(fault, "suspects"), i, member)
		terms = add_component(terms, topology, member, true);
	json_array_foreach(json_object_get(fault, "unseen"), i, member)
		terms = add_component(terms, topology, member, false);
	json_array_foreach(json_object_get(fault, "jobs"), i, member)
		terms = add(add(terms, "job", text_in(member, "name")), "job",
		            text_in(member, "scheduler_id"));
	return terms;
}

void fault_rows_put(struct sql *sql, const json_t *fault, const json_t *terms, const json_t *sketch)
{
	const char *kind = text_in(fault, "kind");
	uint64_t closed_ns =
		fault_is_closed(fault) ? MAX_OF(report_read_time(fault, "closed_at"), 1) : 0;
	double weights[WEIGHTS] = {0};

	report_weigh(fault, weights);
	sql_run(sql,
	        "INSERT INTO faults VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)"
	        " ON CONFLICT DO UPDATE SET kind = ?2, first_ns = ?3, closed_ns = ?4,"
	        "  gpu_hours = ?5, gpus_observed = ?6, gpus = ?7, sketch = ?9, document = ?10,"
	        "  terms = iif(closed_ns IS NULL, ?8, json_patch(terms, ?8))",
	        SQL_INT(fault_number(fault, "id")), SQL_TEXT(kind ? kind : ""),
	        SQL_INT(report_read_time(fault, "first_seen")), SQL_INT_OR_NULL(closed_ns),
	        SQL_REAL(weights[WEIGHT_HOURS]), SQL_INT(weights[WEIGHT_GPUS_OBSERVED]),
	        SQL_INT(weights[WEIGHT_GPUS]), SQL_JSON(terms), SQL_JSON(closed_ns ? NULL : sketch),
	        SQL_JSON(fault));
}

void fault_rows_put_revision(struct sql *sql, uint64_t seq, const json_t *fault)
{
	sql_run(sql, "INSERT OR REPLACE INTO revisions VALUES (?1, ?2, ?3, ?4)", SQL_INT(seq),
	        SQL_INT(fault_number(fault, "id")), SQL_INT(fault_number(fault, "revision")),
	        SQL_JSON(fault));
}
