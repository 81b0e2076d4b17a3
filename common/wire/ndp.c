#include "common/wire/ndp.h"

#include "common/wire/checksum.h"

/* No router has forwarded a packet that still has this hop limit. */
#define ON_LINK_HOP_LIMIT 255
#define MESSAGE_BYTES 24
#define OPTION_UNIT_BYTES 8
#define REPORT_BYTES 28
#define MODE_IS_EXCLUDE 2

enum option {
	OPTION_SOURCE_MAC = 1,
	OPTION_TARGET_MAC = 2,
};

enum flag {
	FLAG_OVERRIDE = 0x20,
	FLAG_SOLICITED = 0x40,
};

/* Where a packet goes. */
struct end {
	struct mac mac;
	uint8_t address[IPV6_ADDRESS_BYTES];
};

struct message {
	const uint8_t *source, *target;
	const uint8_t *mac; /* of the option that goes with the type, or NULL */
	uint8_t type, flags;
};

static const struct end all_nodes = {{{0x33, 0x33, 0, 0, 0, 1}}, {0xff, 2, [15] = 1}};
static const struct end all_routers = {{{0x33, 0x33, 0, 0, 0, 0x16}}, {0xff, 2, [15] = 0x16}};

static struct end solicited_group(uint32_t address)
{
	struct end group = {neighbour_solicited_mac(address), {0xff, 2, [11] = 1}};

	memcpy(group.address + 12, group.mac.bytes + 2, 4);
	return group;
}

static uint16_t checksum_of(const uint8_t *ip, const uint8_t *icmp, size_t bytes)
{
	return checksum_finish(
		checksum_add(packet_sum_addresses(ip) + IPPROTO_ICMPV6 + bytes, icmp, bytes));
}

/* Returns the IPv6 header, after which the frame is zeroed. */
static uint8_t *begin(uint8_t *frame, const struct neighbour *neighbour, const uint8_t *source,
                      const struct end *to, const struct packet_fields *fields)
{
	memset(frame, 0, NEIGHBOUR_FRAME_MAX);

	uint8_t *ip = packet_write_ethernet(frame, &to->mac, &neighbour->mac, ETHER_IPV6);

	packet_write_ipv6(ip, fields, source, to->address);
	return ip;
}

static size_t write_message(uint8_t *frame, const struct neighbour *neighbour, const struct end *to,
                            enum icmpv6_type type, uint8_t flags)
{
	bool asks = type == ICMPV6_SOLICITATION;
	struct packet_fields fields = {.payload_bytes = MESSAGE_BYTES + OPTION_UNIT_BYTES,
	                               .protocol = IPPROTO_ICMPV6,
	                               .ttl = ON_LINK_HOP_LIMIT};
	uint8_t *ip = begin(frame, neighbour, address_ipv6(neighbour->address), to, &fields);
	uint8_t *icmp = ip + IPV6_BYTES, *option = icmp + MESSAGE_BYTES;

	icmp[0] = type;
	icmp[4] = flags;
	memcpy(icmp + 8, address_ipv6(asks ? neighbour->gateway : neighbour->address),
	       IPV6_ADDRESS_BYTES);
	option[0] = asks ? OPTION_SOURCE_MAC : OPTION_TARGET_MAC;
	option[1] = 1;
	memcpy(option + 2, neighbour->mac.bytes, MAC_BYTES);
	store_be16(icmp + 2, checksum_of(ip, icmp, fields.payload_bytes));
	return option + OPTION_UNIT_BYTES - frame;
}

static bool read_options(struct cursor options, struct message *message)
{
	uint8_t wanted =
		message->type == ICMPV6_SOLICITATION ? OPTION_SOURCE_MAC : OPTION_TARGET_MAC;

	while (options.left) {
		const uint8_t *option = cursor_take(&options, OPTION_UNIT_BYTES);

		if (!option || !option[1] ||
		    !cursor_take(&options, (option[1] - 1U) * OPTION_UNIT_BYTES))
			return false;
		if (option[0] == wanted && option[1] == 1)
			message->mac = option + 2;
	}
	return !message->mac || !(message->mac[0] & 1);
}

static bool read_message(struct cursor packet, struct message *message)
{
	const uint8_t *header = packet.at;
	struct ip_header ip;

	if (packet_read_ipv6(&packet, &ip) || header[6] != IPPROTO_ICMPV6 ||
	    ip.ttl != ON_LINK_HOP_LIMIT || ip.source[0] == 0xff || packet.left < ip.payload_bytes)
		return false;

	const uint8_t *icmp = cursor_take(&packet, MESSAGE_BYTES);

	if (!icmp || icmp[1] || checksum_of(header, icmp, ip.payload_bytes))
		return false;
	*message = (struct message){
		.source = ip.source, .target = icmp + 8, .type = icmp[0], .flags = icmp[4]};
	return read_options(packet, message);
}

static bool is_address(const uint8_t *bytes, uint32_t address)
{
	return memcmp(bytes, address_ipv6(address), IPV6_ADDRESS_BYTES) == 0;
}

static bool tells_gateway(const struct neighbour *neighbour, const struct message *message)
{
	if (message->type == ICMPV6_SOLICITATION)
		return is_address(message->source, neighbour->gateway);
	return message->type == ICMPV6_ADVERTISEMENT &&
	       is_address(message->target, neighbour->gateway) &&
	       (!neighbour->resolved || message->flags & (FLAG_SOLICITED | FLAG_OVERRIDE));
}

size_t ndp_receive(struct neighbour *neighbour, const uint8_t *from, struct cursor packet,
                   uint8_t *answer)
{
	struct message message;
	struct end asker;

	if (from[0] & 1 || !read_message(packet, &message))
		return 0;
	if (message.mac && tells_gateway(neighbour, &message)) {
		memcpy(neighbour->gateway_mac.bytes, message.mac, MAC_BYTES);
		neighbour->resolved = true;
	}
	if (message.type != ICMPV6_SOLICITATION || !is_address(message.target, neighbour->address))
		return 0;
	/* One who checks whether the address is free has none to be answered at. */
	if (is_address(message.source, 0))
		return write_message(answer, neighbour, &all_nodes, ICMPV6_ADVERTISEMENT,
		                     FLAG_OVERRIDE);
	memcpy(asker.mac.bytes, message.mac ? message.mac : from, MAC_BYTES);
	memcpy(asker.address, message.source, IPV6_ADDRESS_BYTES);
	return write_message(answer, neighbour, &asker, ICMPV6_ADVERTISEMENT,
	                     FLAG_SOLICITED | FLAG_OVERRIDE);
}

size_t ndp_ask(const struct neighbour *neighbour, uint8_t *frame)
{
	struct end group = solicited_group(neighbour->gateway);

	return write_message(frame, neighbour, &group, ICMPV6_SOLICITATION, 0);
}

size_t ndp_report(const struct neighbour *neighbour, uint8_t *frame)
{
	static const uint8_t router_alert[] = {IPPROTO_ICMPV6, 0, 5, 2, 0, 0, 1, 0};
	const uint8_t *mac = neighbour->mac.bytes;
	/* A report counts only from a link-local address. */
	const uint8_t source[IPV6_ADDRESS_BYTES] = {0xfe, 0x80, [8] = mac[0] ^ 2, mac[1], mac[2],
	                                            0xff, 0xfe, mac[3],           mac[4], mac[5]};
	struct packet_fields fields = {.payload_bytes = sizeof(router_alert) + REPORT_BYTES,
	                               .protocol = IPPROTO_HOPOPTS,
	                               .ttl = 1};
	uint8_t *ip = begin(frame, neighbour, source, &all_routers, &fields);
	uint8_t *icmp = mempcpy(ip + IPV6_BYTES, router_alert, sizeof(router_alert));
	struct end group = solicited_group(neighbour->address);

	icmp[0] = ICMPV6_LISTENER_REPORT;
	store_be16(icmp + 6, 1);
	icmp[8] = MODE_IS_EXCLUDE;
	memcpy(icmp + 12, group.address, IPV6_ADDRESS_BYTES);
	store_be16(icmp + 2, checksum_of(ip, icmp, REPORT_BYTES));
	return icmp + REPORT_BYTES - frame;
}
