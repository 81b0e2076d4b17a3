/*
 * Everything that operators' files claim about a fabric, before cabling.h reconciles it. The first
 * failure sticks, and later calls do nothing, so a reader needs no test after each.
 *
 * Files hold passwords beside their cables. So only names reach a census or a message, never a
 * line, a token or a cell that was not understood.
 */
#pragma once

#include <stdio.h>

#include "common/model/topology.h"

#define CENSUS_FILE_MAX_BYTES TOPOLOGY_FILE_MAX_BYTES
#define CENSUS_DEVICES_MAX (2 * (TOPOLOGY_SWITCHES_MAX + TOPOLOGY_HOSTS_MAX))
#define CENSUS_CLAIMS_MAX (4 * TOPOLOGY_CABLES_MAX) /* and as many details */
#define CENSUS_DEPTH_MAX 64
#define CENSUS_NOTES_SHOWN 20     /* of each kind */
#define CHASSIS_SHARED (NONE - 1) /* in by_chassis */

/* How strongly a sign says "switch"; its negative says "host". */
enum weight {
	WEIGHT_HINT = 2,
	WEIGHT_PLATFORM = 3,
	WEIGHT_NAME = 4,
	WEIGHT_PORT = 6,
	WEIGHT_STATED = 100,
};

enum family {
	FAMILY_IPV4,
	FAMILY_IPV6,
	FAMILIES
};

enum use {
	USE_UNSTATED,
	USE_FABRIC,
	USE_MANAGEMENT,
	USE_IGNORED, /* storage, peer links and whatever else cannot be probed */
};

struct device {
	const char *name, *role;
	const char *addresses[FAMILIES];
	json_t *mirror;
	uint32_t same_as; /* itself, unless this is another name of that device */
	int8_t weight;    /* the strongest sign from the files */
	enum use use;
	bool decap, decap_stated;
	bool listed;   /* it belongs in the topology even without a cable */
	bool reported; /* its own LLDP neighbours were read */
	bool nameless; /* known only by its chassis ID */
};

enum end_kind {
	END_NAMED,
	END_ADVERTISED, /* as LLDP told the far side, which for SONiC is the port's alias */
	END_VAGUE,      /* a MAC address or a guess, which yields to any other name */
	END_FRONT,      /* of a patch panel */
	END_REAR,
};

struct end {
	const char *port;
	uint32_t device;
	enum end_kind kind;
};

struct origin {
	uint32_t file, line; /* line 0 if unknown */
};

struct claim {
	struct end ends[2];
	struct origin origin;
	enum use use;
	bool observed; /* by LLDP at the first end; otherwise it is a plan */
	bool partial;  /* its file plans the cables of one device only */
};

enum detail_kind {
	DETAIL_EXISTS,
	DETAIL_ALIAS,
	DETAIL_INNER_NAME, /* inside a container, which is preferred once another file uses it */
	DETAIL_ADDRESS,    /* the number is its family */
	DETAIL_LAG,
	DETAIL_PARENT,
	DETAIL_INDEX,
	DETAIL_RAIL,
	DETAIL_USE,
	DETAIL_REAR, /* of a front port; the number is its position there */
};

struct detail {
	struct end end;
	const char *text;
	uint32_t number;
	enum detail_kind kind;
};

/* A device in one of Slurm's switches or blocks, or else a group in another. */
struct membership {
	const char *group, *child;
	uint32_t device;
};

enum note_kind {
	NOTE_CONFLICT,
	NOTE_ONE_SIDED,
	NOTE_UNMATCHED,
	NOTE_ASSUMED,
	NOTE_SKIPPED,
	NOTE_KINDS,
};

struct census {
	struct device *devices;
	struct claim *claims;
	struct detail *details;
	struct membership *members;
	const char **files;
	uint32_t n_devices, n_claims, n_details, n_members, n_files;
	struct origin at;
	struct intmap by_name, by_chassis;

	/* NetBox says on each page how many cables there are. */
	struct intmap cable_ids;
	uint32_t cables_promised, cables_seen;

	struct {
		const char *what;
		uint32_t count;
	} skipped[8];
	FILE *notes; /* or NULL */
	bool all_notes;
	uint32_t n_notes[NOTE_KINDS];

	struct text_block *texts;
	bool failed;
	struct error error;
};

/* A zeroed census is ready for use. */
void census_fini(struct census *census);

/* The message begins with the file and the line being read. */
void census_fail(struct census *census, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void census_note(struct census *census, enum note_kind kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Says how many notes were held back. */
void census_end_notes(const struct census *census);

void census_begin_file(struct census *census, const char *name);
/* Counts something left out, for one note at the end of the file. `what` is a literal. */
void census_skip(struct census *census, const char *what);
void census_end_file(struct census *census);
const char *census_place(const struct census *census, struct origin origin, char text[256]);

/* A trimmed copy that lasts as long as the census. Fails, and gives "", unless it is a name. */
const char *census_name(struct census *census, const char *text, const char *what);
/* Finds or adds a device, whatever its letter case. NONE on failure, which all calls accept. */
uint32_t census_device(struct census *census, const char *text);
uint32_t census_find(const struct census *census, const char *name);
/* The one entry that stands for all names of a device. */
uint32_t census_resolve(const struct census *census, uint32_t id);
/* The device keeps its name, and takes what is known of the other. */
void census_join(struct census *census, uint32_t id, uint32_t other_id);

void census_list(struct census *census, uint32_t device);
void census_weigh(struct census *census, uint32_t id, int weight);
/* Words that say nothing of a switch or a host are passed over. */
void census_role(struct census *census, uint32_t id, const char *text);
/* With or without a prefix length. An empty or loopback port means the device itself. */
void census_address(struct census *census, uint32_t device, const char *port, const char *text);

struct end census_end(struct census *census, const char *device, const char *port);
/* From "device:port". */
struct end census_end_joined(struct census *census, const char *text);
void census_claim(struct census *census, struct claim claim);
/* The text may be NULL. */
void census_detail(struct census *census, struct end end, enum detail_kind kind, const char *text,
                   uint32_t number);
/* Give a child group or a device, or neither for a group alone. */
void census_member(struct census *census, const char *group, const char *child, uint32_t device);

/* Makes room for one more element in an array that holds `count`. */
bool census_grow(struct census *census, void *array, uint32_t count, size_t size);
/* A key for text within a scope, such as a device. Letter case does not count. */
uint64_t census_key(uint64_t scope, const char *text);
/* Maps that start zeroed, and grow. An existing value stays, and is returned. */
uint32_t census_put(struct census *census, struct intmap *map, uint64_t key, uint32_t value);

static inline uint32_t census_get(const struct intmap *map, uint64_t key)
{
	return map->entries ? intmap_get(map, key) : NONE;
}
