/* What the names of devices, roles and ports mean by convention. */
#pragma once

#include <stdbool.h>

#include "common/base/document.h"

#define NAME_SIZE (NAME_MAX_BYTES + 1)
#define PORT_KEY_SIZE (NAME_SIZE + 32)
#define ROLE_PROBE_SERVER "probe-server"
#define ROLE_LOCALITY "locality"

/* Copies text without the spaces around it. Returns false, and "", if it is too long. */
bool name_trim(const char *text, char name[NAME_SIZE]);
/* Keeps only letters and digits, in lower case: "Side A_name" gives "sideaname". */
const char *name_squash(const char *text, char squashed[NAME_SIZE]);
/* Whether a word is one of those that spaces separate in the list, in any letter case. */
bool name_among(const char *word, const char *list);
bool name_is_mac(const char *text);

/*
 * Writes an address in its usual form, without a prefix length, or "" if it cannot be routed.
 * Returns 4, 6, or 0 if it is no address.
 */
unsigned name_of_address(const char *text, char address[NAME_SIZE]);

struct name_sense {
	int sign;         /* 1 for a switch, -1 for a host, or 0 */
	const char *role; /* as the topology file spells it, or NULL */
	bool management;
};

struct name_sense name_of_device(const char *name);
struct name_sense name_of_role(const char *role);

enum port_sense {
	PORT_UNKNOWN,
	PORT_PLAIN,         /* ethN, which both hosts and software switches have */
	PORT_FIRST,         /* eth0 and the like: for management on a switch, anything on a host */
	PORT_SWITCH,        /* swp1, et-0/0/1 */
	PORT_LIKELY_SWITCH, /* Ethernet1 */
	PORT_GIGABIT,
	PORT_HOST,
	PORT_MANAGEMENT,
	PORT_LOOPBACK,
	PORT_NO_NETWORK, /* console and power */
	PORT_FRONT,
	PORT_REAR,
};

enum port_sense port_sense(const char *port);
/* Equal for the spellings of one port, such as Et1/1, Eth1/1 and "ethernet 1/1". */
const char *port_key(const char *port, char key[PORT_KEY_SIZE]);
/* The cage that a breakout's name implies, such as swp1 for swp1s0. False if there is none. */
bool port_cage(const char *port, char cage[NAME_SIZE]);
