/* Whatever `topology import` accepts must give a topology file that the services can load. */
#include <stdlib.h>

#include "cli/topology/check.h"
#include "cli/topology/diff.h"
#include "cli/topology/formats.h"
#include "common/base/encoding.h"
#include "tests/fuzz/fuzz.h"

/* A form feed begins another file. */
static void read_files(struct census *census, const uint8_t *bytes, size_t length)
{
	char *text = encoding_decode((const char *)bytes, length, &census->error);

	census->failed = !text;
	for (char *rest = text; rest && !census->failed;)
		formats_read(census, "leaf1.txt", NULL, strsep(&rest, "\f"));
	formats_finish(census);
	free(text);
}

static void import(struct cabling *cabling)
{
	struct error error;

	cabling_build(cabling);
	if (cabling->census->failed)
		return;

	json_t *file = cabling_json(cabling);

	assert(json_array_size(json_object_get(file, "links")) == cabling->n_cables);

	struct topology *topology = topology_from_json(file, ADDRESSES_OPTIONAL, &error);

	if (topology) {
		json_decref(topology_check(topology, cabling->census));
	} else if (!strstr(error.text, "switches: ")) {
		/* Only a lack of switches is an excuse. */
		fprintf(stderr, "%s\n", error.text);
		abort();
	}
	topology_free(topology);
	json_decref(file);
}

static void compare(struct cabling *cabling)
{
	json_decref(cabling_diff(cabling));
}

static void run(const uint8_t *bytes, size_t length, void (*act)(struct cabling *cabling))
{
	struct census census = {0};
	struct cabling cabling = {.census = &census, .family = FAMILIES};

	read_files(&census, bytes, length);
	act(&cabling);
	cabling_fini(&cabling);
	census_fini(&census);
}

void fuzz_one(const uint8_t *bytes, size_t length)
{
	run(bytes, length, import);
	run(bytes, length, compare);
}

/* cgraph's parser keeps what it had read before a syntax error. */
const char *__lsan_default_suppressions(void); /* NOLINT: the sanitizer's name */
const char *__lsan_default_suppressions(void)  /* NOLINT */
{
	return "leak:libcgraph\nleak:libcdt\n";
}

void fuzz_write_seeds(void)
{
	static const char *const seeds[] = {
		"device_a,port_a,device_b,port_b,lag\nleaf1,swp1s0,spine1,Et1/1,\n"
		"leaf1,swp2,gpu1,eth1,bond0\nleaf1,swp3,pp,front1\npp,rear1,spine1,Et2\f"
		"device;port;address;role;index;alias\nleaf1;;10.0.0.1;leaf;;l1\n"
		"gpu1;bond0;fd00::2/64;probe-server\nleaf1;swp2;;;7\n",
		"name: a\ntopology:\n  defaults: &d {kind: ceos}\n  nodes: {leaf1: {<<: *d}, h1: "
		"}\n"
		"  links:\n  - endpoints: [\"leaf1:eth1\", \"h1:${P:=eth1}\"]\n",
		"graph g { leaf1 [function=leaf]; \"leaf1\":\"swp1\" -- \"spine1\":\"swp1\" }\f"
		"{\"lldpNeighbors\": [{\"port\": \"swp1\", \"neighborDevice\": \"spine1.a\", "
		"\"neighborPort\": \"swp2\"}]}",
		"{\"lldp\": {\"interface\": {\"swp1\": {\"chassis\": {\"h1\": {\"id\": {\"value\": "
		"\"a\"}}}, \"port\": {\"id\": {\"value\": \"02:00:00:00:00:01\"}}}}}}",
		"leaf2# show lldp table\nLocalPort RemoteDevice RemotePortID Capability\n---\n"
		"Ethernet0 spine1       etp1         BR\f"
		"lldp.swp1.chassis.name=s\nlldp.swp1.port.ifname=swp9\n",
		"{\"PORT\": {\"Ethernet0\": {\"alias\": \"etp1\", \"index\": \"1\"}}, "
		"\"PORTCHANNEL_MEMBER\": {\"Po1|Ethernet0\": {}}, \"PORTCHANNEL_INTERFACE\": "
		"{\"Po1|10.0.0.0/31\": {}}, \"DEVICE_NEIGHBOR\": {\"Ethernet0\": {\"name\": \"s\", "
		"\"port\": \"e1\"}}}",
		"{\"count\": 1, \"results\": [{\"id\": 1, \"termination_a\": {\"device\": "
		"\"leaf1\", "
		"\"name\": \"swp1\"}, \"b_terminations\": [{\"device\": \"h\", \"name\": "
		"\"e\"}]}]}",
		"SwitchName=s1 Nodes=n[1-2]\nSwitchName=top Switches=s1\f"
		"{\"switches\": [{\"name\": \"a\", \"mirror\": {\"format\": \"gre\"}}], \"hosts\": "
		"[{\"name\": \"n1\", \"nics\": [{\"name\": \"e\"}]}], \"links\": [{\"a\": \"a:1\", "
		"\"b\": \"n1:e\"}]}"};

	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}
