#include "cli/topology/columns.h"

#include <string.h>

#include "cli/topology/names.h"
#include "common/base/units.h"

#define DEVICE_WORDS "device host node switch system server leaf spine"

static const char *const titles[COLUMN_KINDS] = {
	[COLUMN_DEVICE] = (DEVICE_WORDS " dev devicename hostname nodename switchname systemname "
                                        "servername sysname deviceid"),
	[COLUMN_PORT] = ("port interface intf int if iface nic netdev termination terminations "
                         "portname interfacename ifname nicname portid"),
	[COLUMN_TYPE] = "type terminationtype porttype",
	[COLUMN_ROLE] = "role function kind devicerole",
	[COLUMN_ADDRESS] = "address addr ip ipaddress ipaddresses ipaddr ipv4 ipv4address",
	[COLUMN_IPV6] = "ipv6 ipv6address address6",
	[COLUMN_LOOPBACK] = "loopback loopback0 loopbackip loopbackaddress",
	[COLUMN_LAG] = "lag bond portchannel bundle",
	[COLUMN_INDEX] = "ifindex portindex erspanindex index",
	[COLUMN_RAIL] = "rail",
	[COLUMN_ALIAS] = "alias",
	[COLUMN_DECAP] = "decap",
	[COLUMN_REAR] = "rearport",
	[COLUMN_POSITION] = "rearportposition position",
	[COLUMN_NAME] = "name",
	[COLUMN_ID] = "terminationid",
	[COLUMN_STATUS] = "status",
	[COLUMN_USE] = "use purpose network linktype",
	[COLUMN_MANAGEMENT] = "management mgmt mgmtonly managementonly",
};

/* The third are words of no particular side, as in host_port. */
static const char *const markers[] = {
	"a 1 src source from local start left near",
	"b z 2 dst dest destination target to remote peer neighbor neighbour end right far",
	DEVICE_WORDS,
};

static enum column kind_of(const char *title)
{
	enum column kind = 0;

	while (kind < COLUMN_KINDS && !name_among(title, titles[kind]))
		kind++;
	return kind;
}

/* Takes a marker out of a title, wherever it stands: termination_a_type has it inside. */
static enum column kind_without(const char *title, const char *marker, size_t length)
{
	for (const char *at = title; (at = memmem(at, strlen(at), marker, length)); at++) {
		char rest[NAME_SIZE];

		memcpy(mempcpy(rest, title, at - title), at + length, strlen(at + length) + 1);
		/* "A" alone is a device, or a device with its port. */
		if (!*rest || name_among(rest, "side end endpoint"))
			return COLUMN_DEVICE;

		size_t skip = strncmp(rest, "side", 4) == 0  ? 4
		              : strncmp(rest, "end", 3) == 0 ? 3
		                                             : 0;

		if (kind_of(rest + skip) != COLUMN_KINDS)
			return kind_of(rest + skip);
	}
	return COLUMN_KINDS;
}

/* Sets *side to 2 if the title names none. */
static enum column understand(const char *cell, unsigned *side)
{
	char title[NAME_SIZE];
	enum column kind = kind_of(name_squash(cell, title));

	*side = 2;
	for (unsigned i = 0; i < ARRAY_SIZE(markers) && kind == COLUMN_KINDS; i++) {
		for (const char *marker = markers[i]; *marker && kind == COLUMN_KINDS;) {
			size_t length = strcspn(marker, " ");

			*side = i;
			kind = kind_without(title, marker, length);
			marker += length + (marker[length] == ' ');
		}
	}
	return kind;
}

static void clear(struct columns *columns)
{
	columns->kind = TABLE_UNKNOWN;
	for (enum column kind = 0; kind < COLUMN_KINDS; kind++)
		columns->places[0][kind] = columns->places[1][kind] = NO_COLUMN;
}

static enum table_kind judge(const struct columns *columns)
{
	const unsigned *a = columns->places[0], *b = columns->places[1];

	if (a[COLUMN_DEVICE] == NO_COLUMN)
		return a[COLUMN_ID] != NO_COLUMN ? TABLE_ONLY_IDS : TABLE_UNKNOWN;
	if (b[COLUMN_DEVICE] != NO_COLUMN)
		return TABLE_CABLES;
	for (enum column kind = COLUMN_TYPE; kind <= COLUMN_REAR; kind++)
		if (a[kind] != NO_COLUMN)
			return TABLE_DEVICES;
	return a[COLUMN_MANAGEMENT] != NO_COLUMN ? TABLE_DEVICES : TABLE_UNKNOWN;
}

/* A second device or port is the far one, and what else is said belongs to the one on its left. */
static unsigned likely_side(const struct columns *columns, enum column kind, unsigned place)
{
	if (kind == COLUMN_DEVICE || kind == COLUMN_PORT)
		return columns->places[0][kind] != NO_COLUMN;
	return kind > COLUMN_ROLE && kind < COLUMN_NAME &&
	       columns->places[1][COLUMN_DEVICE] < place;
}

/* In a list of cables, one column of indexes numbers the rows, and one of rails is of both ends. */
static void settle_lone_columns(struct columns *columns)
{
	unsigned *a = columns->places[0], *b = columns->places[1];

	if (a[COLUMN_INDEX] == NO_COLUMN || b[COLUMN_INDEX] == NO_COLUMN)
		a[COLUMN_INDEX] = b[COLUMN_INDEX] = NO_COLUMN;
	if (a[COLUMN_RAIL] == NO_COLUMN || b[COLUMN_RAIL] == NO_COLUMN)
		a[COLUMN_RAIL] = b[COLUMN_RAIL] = MIN_OF(a[COLUMN_RAIL], b[COLUMN_RAIL]);
	a[COLUMN_POSITION] = b[COLUMN_POSITION] = NO_COLUMN; /* in a rack */
}

void columns_from_header(struct columns *columns, const char *const *cells, unsigned n_cells)
{
	clear(columns);
	/* Titles that name a side go first. */
	for (unsigned pass = 0; pass < 2; pass++) {
		for (unsigned i = 0; i < n_cells; i++) {
			unsigned side;
			enum column kind = understand(cells[i], &side);

			if (kind == COLUMN_KINDS || (side == 2) != pass)
				continue;
			if (side == 2)
				side = likely_side(columns, kind, i);
			if (columns->places[side][kind] == NO_COLUMN)
				columns->places[side][kind] = i;
		}
	}
	for (unsigned side = 0; side < 2; side++) {
		unsigned *places = columns->places[side];
		enum column named =
			places[COLUMN_DEVICE] == NO_COLUMN ? COLUMN_DEVICE : COLUMN_PORT;

		if (places[named] == NO_COLUMN)
			places[named] = places[COLUMN_NAME];
	}
	columns->kind = judge(columns);
	if (columns->kind == TABLE_CABLES)
		settle_lone_columns(columns);
}

static bool is_port(const char *cell)
{
	return cell && strpbrk(cell, "0123456789") &&
	       port_sense(cell + (*cell == ':')) != PORT_UNKNOWN;
}

void columns_from_row(struct columns *columns, const char *const *cells, unsigned n_cells)
{
	unsigned *a = columns->places[0], *b = columns->places[1];
	char address[NAME_SIZE];

	clear(columns);
	a[COLUMN_DEVICE] = 0;
	if (n_cells == 4 && is_port(cells[1]) && is_port(cells[3])) {
		a[COLUMN_PORT] = 1;
		b[COLUMN_DEVICE] = 2;
		b[COLUMN_PORT] = 3;
	} else if (n_cells == 2 && is_port(strchr(cells[0], ':')) &&
	           is_port(strchr(cells[1], ':'))) {
		b[COLUMN_DEVICE] = 1;
	} else if (n_cells == 3 && (!*cells[1] || is_port(cells[1])) &&
	           name_of_address(cells[2], address)) {
		a[COLUMN_PORT] = 1;
		a[COLUMN_ADDRESS] = 2;
	}
	columns->kind = judge(columns);
}
