#include "common/model/readings.h"

#include <string.h>

#include "common/base/text.h"

_Static_assert(READINGS < 32, "port_reading.known has a bit for each");

#define X(symbol, name) name,
static const char *const reading_names[] = {READING_RISES(X) READING_GAUGES(X)};
static const char *const class_names[] = {DISCARD_CLASS_LIST(X)};
#undef X

const char *reading_name(enum reading which)
{
	return reading_names[which];
}

const char *reading_source_name(enum reading_source source)
{
	return source == SOURCE_SFLOW ? "sflow" : "gnmi";
}

const char *oper_state_name(enum oper_state state)
{
	static const char *const names[] = {[OPER_UNKNOWN] = "unknown",
	                                    [OPER_UP] = "up",
	                                    [OPER_DOWN] = "down",
	                                    [OPER_DISABLED] = "disabled"};

	return names[state];
}

const char *discard_class_name(enum discard_class reason)
{
	return class_names[reason];
}

bool port_reading_valid(const struct port_reading *reading, const struct topology *topology)
{
	return reading->link < topology->n_links && reading->source < READING_SOURCES &&
	       reading->state < OPER_STATES && reading->known < READING_BIT(READINGS) &&
	       (reading->interval_ns || !(reading->known & READING_RISE_BITS));
}

static bool leaves(const struct topology *topology, uint32_t link, uint32_t node)
{
	return link == NONE || (link < topology->n_links && topology->links[link].from == node);
}

bool discard_notice_valid(const struct discard_notice *notice, const struct topology *topology)
{
	return notice->node < topology->n_nodes && notice->reason < DISCARD_CLASSES &&
	       leaves(topology, notice->in_link, notice->node) &&
	       leaves(topology, notice->out_link, notice->node) &&
	       memchr(notice->text, '\0', sizeof(notice->text)) && text_is_printable(notice->text);
}
