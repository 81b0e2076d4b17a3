#include "localizer/advise/port_book.h"

/* RoCE NICs take their source ports from here up. */
#define FIRST_PORT 0xc000
/* Odd, so that no port comes twice, and large, since a CRC keeps neighbours' hashes alike. */
#define PORT_STRIDE 4099

void port_book_keep_since(struct port_book *book, uint64_t changed_ns)
{
	if (book->since_ns != changed_ns)
		book->count = 0;
	book->since_ns = changed_ns;
}

static bool is_for(const struct port_entry *entry, const struct pin *pin)
{
	return entry->source == pin->name.source && entry->destination == pin->name.destination &&
	       entry->destination_port == pin->destination_port;
}

bool port_book_fill(const struct port_book *book, struct pin *pin)
{
	for (uint32_t i = 0; i < book->count && !pin->new_port; i++)
		if (is_for(&book->entries[i], pin) && way_equal(&book->entries[i].way, &pin->way))
			pin->new_port = book->entries[i].source_port;
	return pin->new_port;
}

bool port_book_next(const struct port_book *book, const struct pin *pin, struct shadow_flow *flow)
{
	unsigned tries = 0;

	for (uint32_t i = 0; i < book->count; i++)
		tries += is_for(&book->entries[i], pin);
	*flow = (struct shadow_flow){.source = pin->name.source,
	                             .destination = pin->name.destination,
	                             .source_port = FIRST_PORT | tries * PORT_STRIDE,
	                             .destination_port = pin->destination_port,
	                             .hops = pin->way.n_links - 2};
	return tries < PORT_BOOK_TRIES && pin->name.protocol == IPPROTO_UDP;
}

static struct way way_shown(const struct topology *topology, const struct shadow_result *result)
{
	const struct path *path = &result->paths[0].path;
	struct way way = {.n_links = path->n_hops};

	if (result->notice.status != SHADOW_SENT || result->n_paths != 1 || result->unstable ||
	    result->paths[0].strayed || way.n_links > WAY_LINKS_MAX)
		return (struct way){0};
	for (uint32_t i = 0; i < way.n_links; i++) {
		way.links[i] = path->hops[i].segment;
		if (way.links[i] >= topology->n_links)
			return (struct way){0};
	}
	return way;
}

void port_book_note(struct port_book *book, const struct topology *topology,
                    const struct shadow_flow *flow, const struct shadow_result *result)
{
	if (result->notice.status == SHADOW_BUSY)
		return;
	if (book->count == PORT_BOOK_ENTRIES)
		book->count = 0;
	book->entries[book->count++] =
		(struct port_entry){flow->source, flow->destination, flow->source_port,
	                            flow->destination_port, way_shown(topology, result)};
}
