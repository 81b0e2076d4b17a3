#include "cli/topology/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/base/address.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define DIGITS "0123456789"

bool name_trim(const char *text, char name[NAME_SIZE])
{
	while (isspace((unsigned char)*text))
		text++;

	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	*(char *)mempcpy(name, text, length < NAME_SIZE ? length : 0) = '\0';
	return length < NAME_SIZE;
}

const char *name_squash(const char *text, char squashed[NAME_SIZE])
{
	size_t length = 0;

	for (; *text && length < NAME_MAX_BYTES; text++)
		if (isalnum((unsigned char)*text))
			squashed[length++] = (char)tolower((unsigned char)*text);
	squashed[length] = '\0';
	return squashed;
}

bool name_among(const char *word, const char *list)
{
	int first = tolower((unsigned char)*word);

	while (*list) {
		size_t length = strchrnul(list, ' ') - list;

		if (*list == first && strncasecmp(word, list, length) == 0 && !word[length])
			return true;
		list += length + (list[length] == ' ');
	}
	return false;
}

bool name_is_mac(const char *text)
{
	char digits[NAME_SIZE];

	return !text[strspn(text, DIGITS "abcdefABCDEF:.- ")] &&
	       strlen(name_squash(text, digits)) == 12;
}

unsigned name_of_address(const char *text, char address[NAME_SIZE])
{
	uint8_t bytes[IPV6_ADDRESS_BYTES];

	name_trim(text, address);
	address[strcspn(address, "/")] = '\0';

	unsigned version = text_to_ip(address, bytes);
	uint32_t number = address_add(version, bytes);

	if (address_is_routable(number))
		address_text(number, address);
	else
		*address = '\0';
	return version;
}

static const struct {
	const char *words;
	struct name_sense sense;
} device_words[] = {
	{"leaf leaves leafs lf tor torrouter backendtorrouter borderleaf", {1, "leaf", false}},
	/* SONiC's LeafRouter is the tier above the racks. */
	{"spine spines sp agg aggregation leafrouter backendleafrouter", {1, "spine", false}},
	{"core superspine spinerouter", {1, "core", false}},
	{"switch switches sw isw router rtr r border exit fabricswitch", {1, NULL, false}},
	{"host hosts h server servers srv gpu node client clients dgx hgx compute worker cn probe",
         {-1, NULL, false}},
	{"oob mgmttorrouter", {0, NULL, true}},
	{"mgmt management ipmi bmc", {0, NULL, true}},
};

/* The last word that says anything decides: gpu-leaf1 is a switch, and leaf1-gpu2 a host. */
struct name_sense name_of_device(const char *name)
{
	struct name_sense sense = {0};
	bool management = false;

	for (const char *at = name; *at && *at != '.';) {
		char word[NAME_SIZE];
		size_t length = 0;

		while (isalpha((unsigned char)*at) && length < NAME_MAX_BYTES)
			word[length++] = *at++;
		word[length] = '\0';
		at += length == 0;
		/* A lone letter counts only as the whole name, since r1 is also a rack. */
		if (length == 0 || (length == 1 && (at != name + 1 || at[strspn(at, DIGITS)])))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(device_words); i++) {
			const struct name_sense *found = &device_words[i].sense;

			if (!name_among(word, device_words[i].words))
				continue;
			management |= found->management;
			if (found->sign && (found->role || found->sign != sense.sign))
				sense = *found;
		}
		if (length > 5 && !sense.sign &&
		    (strcasestr(word, "leaf") || strcasestr(word, "spine")))
			sense.sign = 1;
	}
	sense.management = management;
	return sense;
}

struct name_sense name_of_role(const char *role)
{
	char word[NAME_SIZE];

	if (name_among(name_squash(role, word), "probeserver prober probe faultline"))
		return (struct name_sense){-1, ROLE_PROBE_SERVER, false};

	struct name_sense sense = name_of_device(role);

	if (name_among(word, "superspine superspines"))
		sense.role = "core";
	return sense;
}

/* Splits off the letters, hyphens and spaces before a port's number. */
static const char *split_port(const char *port, char prefix[NAME_SIZE])
{
	size_t length = 0;

	for (; *port && !isdigit((unsigned char)*port) && length < NAME_MAX_BYTES; port++)
		if (*port != ' ')
			prefix[length++] = (char)tolower((unsigned char)*port);
	prefix[length] = '\0';
	return port;
}

enum port_sense port_sense(const char *port)
{
	static const struct {
		const char *prefixes;
		enum port_sense sense;
	} senses[] = {
		{"swp etp et- xe- ethernet- fortygige hundredgige fourhundredgige twentyfivegige "
	         "tengige tengigabitethernet hu fo te twe",
	         PORT_SWITCH},
		{"ethernet et e", PORT_LIKELY_SWITCH},
		{"eth", PORT_PLAIN},
		{"enp ens eno enx ib ibp ibs mlx rdma roce rail nic bond", PORT_HOST},
		{"ge- gi gigabitethernet fa fastethernet", PORT_GIGABIT},
		{"mgmt mgmt- mgmteth management ma mgt fxp me vme oob bmc ipmi ilo idrac cimc xcc",
	         PORT_MANAGEMENT},
		{"lo loopback system", PORT_LOOPBACK},
		{"console con consoleport serial ttys psu psu- ps pem power powerport powersupply "
	         "outlet poweroutlet",
	         PORT_NO_NETWORK},
		{"front front- frontport", PORT_FRONT},
		{"rear rear- rearport", PORT_REAR},
	};
	char prefix[NAME_SIZE];

	split_port(port, prefix);
	if (name_among(port, "eth0 em0"))
		return PORT_FIRST;
	for (size_t i = 0; i < ARRAY_SIZE(senses); i++)
		if (name_among(prefix, senses[i].prefixes))
			return senses[i].sense;
	return PORT_UNKNOWN;
}

static const char *long_prefix(const char *prefix, const char *number)
{
	static const char *const abbreviations[][2] = {
		{"et", "ethernet"},
		{"ma mgmt", "management"},
		{"po portchannel", "port-channel"},
		{"gi gig", "gigabitethernet"},
		{"te tengige", "tengigabitethernet"},
		{"twe", "twentyfivegige"},
		{"fo fortygigabitethernet", "fortygige"},
		{"hu hundredgigabitethernet", "hundredgige"},
		{"fh", "fourhundredgige"},
	};

	/* A plain eth0 is not Ethernet0: SONiC has both. */
	if (strcmp(prefix, "eth") == 0)
		return strpbrk(number, "/_") ? "ethernet" : prefix;
	if (strcmp(prefix, "e") == 0)
		return strchr(number, '-') ? "ethernet-" : "ethernet";
	for (size_t i = 0; i < ARRAY_SIZE(abbreviations); i++)
		if (name_among(prefix, abbreviations[i][0]))
			return abbreviations[i][1];
	return prefix;
}

const char *port_key(const char *port, char key[PORT_KEY_SIZE])
{
	char prefix[NAME_SIZE];

	if (name_is_mac(port))
		return name_squash(port, key);

	const char *number = split_port(port, prefix);
	char *at = stpcpy(key, long_prefix(prefix, number));
	bool ethernet = strncmp(key, "ethernet", 8) == 0;

	for (; *number && at < key + PORT_KEY_SIZE - 1; number++)
		*at++ = ethernet && strchr("-_", *number) ? '/'
		                                          : (char)tolower((unsigned char)*number);
	*at = '\0';
	/* Junos names a port's first logical unit. */
	if (name_among(prefix, "et- xe- ge-") && strcmp(at - 2, ".0") == 0)
		at[-2] = '\0';
	return key;
}

bool port_cage(const char *port, char cage[NAME_SIZE])
{
	char prefix[NAME_SIZE];
	const char *number = split_port(port, prefix), *lane = number + strspn(number, DIGITS);
	const char *first = strpbrk(number, "/-"), *last = first ? strrchr(number, *first) : NULL;

	if (name_among(prefix, "et- xe-"))
		lane = strchr(number, ':');
	else if (name_among(prefix, "ethernet ethernet- eth et e"))
		lane = first != last ? last : NULL;
	else if (!name_among(prefix, "swp etp") || !isalpha((unsigned char)*lane))
		lane = NULL;
	if (lane)
		snprintf(cage, NAME_SIZE, "%.*s", (int)(lane - port), port);
	return lane;
}
