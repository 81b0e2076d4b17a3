#include "localizer/api/flow_query.h"

#include <microhttpd.h>

#include "common/base/text.h"
#include "common/flows/json.h"

#define QUEUE_PAIR_MAX 0xffffff

static struct ip_address read_address(struct exchange *exchange, const char *name)
{
	const char *text = exchange_text(exchange, name);
	struct ip_address address = {0};

	if (text)
		address.version = text_to_ip(text, address.bytes);
	if (text && !address.version)
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "%s takes an IPv4 or IPv6 address, not \"%.64s\"", name, text);
	return address;
}

static uint32_t find_switch(const struct topology *topology, const char *name)
{
	uint32_t node = topology_find_node(topology, name);

	return topology_is_switch(topology, node) ? node : NONE;
}

static uint32_t find_host(const struct topology *topology, const char *name)
{
	uint32_t node = topology_find_node(topology, name);

	return topology_is_switch(topology, node) ? NONE : node;
}

static uint32_t find_nic(const struct topology *topology, const char *name)
{
	uint32_t link = topology_find_port(topology, name);

	return link == NONE || topology_is_switch(topology, topology->links[link].from)
	               ? NONE
	               : topology->links[link].nic;
}

static uint32_t read_place(struct exchange *exchange, const struct topology *topology,
                           const char *parameter,
                           uint32_t (*find)(const struct topology *topology, const char *name))
{
	const char *name = exchange_text(exchange, parameter);
	uint32_t place = name ? find(topology, name) : NONE;

	if (name && place == NONE)
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST, "the topology has no %s \"%.200s\"%s",
		              parameter, name,
		              find == find_switch || find == find_host
		                      ? ""
		                      : " with a cable; write it as device:port");
	return place;
}

struct flow_query flow_query_read(struct exchange *exchange, const struct topology *topology)
{
	const char *feeds[FEED_COUNT + 1] = {0};

	for (enum flow_feed feed = 0; feed < FEED_COUNT; feed++)
		feeds[feed] = flow_feed_name(feed);
	return (struct flow_query){
		.source = read_address(exchange, "src"),
		.destination = read_address(exchange, "dst"),
		.either = read_address(exchange, "address"),
		.nic = read_place(exchange, topology, "nic", find_nic),
		.host = read_place(exchange, topology, "host", find_host),
		.node = read_place(exchange, topology, "switch", find_switch),
		.link = read_place(exchange, topology, "port", topology_find_port),
		.queue_pair = exchange_uint(exchange, "qp", QUEUE_PAIR_MAX, NONE),
		.feed = exchange_choice(exchange, "source", feeds, FEED_COUNT),
		.order = exchange_choice(exchange, "sort", flow_order_names, ORDER_BYTES)};
}
