#include "cli/topology/census.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/topology/names.h"
#include "common/base/random.h"
#include "common/base/text.h"

#define FIRST_CAPACITY 64

struct text_block {
	struct text_block *next;
	size_t used;
	char bytes[1 << 16];
};

static const char *const note_labels[NOTE_KINDS] = {"conflict", "one-sided", "unmatched", "assumed",
                                                    "skipped"};

void census_fini(struct census *census)
{
	while (census->texts) {
		struct text_block *block = census->texts;

		census->texts = block->next;
		free(block);
	}
	for (uint32_t i = 0; i < census->n_devices; i++)
		json_decref(census->devices[i].mirror);
	free(census->devices);
	free(census->claims);
	free(census->details);
	free(census->members);
	free(census->files);
	intmap_fini(&census->by_name);
	intmap_fini(&census->by_chassis);
	intmap_fini(&census->cable_ids);
}

const char *census_place(const struct census *census, struct origin origin, char text[256])
{
	snprintf(text, 256, "%.230s", census->files[origin.file]);
	if (origin.line)
		text_append(text, 256, ", line %u", origin.line);
	return text;
}

void census_fail(struct census *census, const char *format, ...)
{
	char message[sizeof(census->error.text)], place[256];
	va_list args;

	if (census->failed)
		return;
	census->failed = true;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	error_format(&census->error, "%s", message);
	if (census->at.file < census->n_files)
		error_prefix(&census->error, "%s", census_place(census, census->at, place));
}

void census_note(struct census *census, enum note_kind kind, const char *format, ...)
{
	char message[1536];
	va_list args;

	if (census->failed || (census->n_notes[kind]++ >= CENSUS_NOTES_SHOWN && !census->all_notes))
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_make_printable(message);
	if (census->notes)
		fprintf(census->notes, "%s: %s\n", note_labels[kind], message);
}

void census_end_notes(const struct census *census)
{
	for (unsigned kind = 0; census->notes && !census->all_notes && kind < NOTE_KINDS; kind++)
		if (census->n_notes[kind] > CENSUS_NOTES_SHOWN)
			fprintf(census->notes, "%s: %u more, which --all lists\n",
			        note_labels[kind], census->n_notes[kind] - CENSUS_NOTES_SHOWN);
}

bool census_grow(struct census *census, void *array, uint32_t count, size_t size)
{
	void *elements;

	if (census->failed || (count & (count - 1)) || (count && count < FIRST_CAPACITY))
		return !census->failed;
	memcpy(&elements, array, sizeof(elements));
	elements = reallocarray(elements, MAX_OF(2 * count, FIRST_CAPACITY), size);
	if (elements)
		memcpy(array, &elements, sizeof(elements));
	else
		census_fail(census, "out of memory");
	return elements;
}

uint64_t census_key(uint64_t scope, const char *text)
{
	uint64_t hash = random_mix(scope + 1);

	for (; *text; text++)
		hash = random_mix(hash ^ tolower((unsigned char)*text));
	return hash;
}

uint32_t census_put(struct census *census, struct intmap *map, uint64_t key, uint32_t value)
{
	uint32_t known = census_get(map, key);
	struct intmap larger;

	if (known != NONE)
		return known;
	if (!map->room) {
		if (intmap_init(&larger, MAX_OF(map->mask, FIRST_CAPACITY - 1))) {
			census_fail(census, "out of memory");
			return value;
		}
		for (uint32_t i = 0; map->entries && i <= map->mask; i++)
			if (map->entries[i].value != NONE)
				intmap_add(&larger, map->entries[i].key, map->entries[i].value);
		intmap_fini(map);
		*map = larger;
	}
	intmap_add(map, key, value);
	return value;
}

static const char *keep(struct census *census, const char *text)
{
	struct text_block *block = census->texts;
	size_t size = strnlen(text, 1024) + 1;

	if (!block || block->used + size > sizeof(block->bytes)) {
		block = calloc(1, sizeof(*block));
		if (!block) {
			census_fail(census, "out of memory");
			return "";
		}
		block->next = census->texts;
		census->texts = block;
	}
	block->used += size;
	return memcpy(block->bytes + block->used - size, text, size - 1);
}

void census_begin_file(struct census *census, const char *name)
{
	if (!census_grow(census, &census->files, census->n_files, sizeof(*census->files)))
		return;
	census->at = (struct origin){.file = census->n_files};
	census->files[census->n_files++] = keep(census, name);
}

void census_skip(struct census *census, const char *what)
{
	for (size_t i = 0; i < ARRAY_SIZE(census->skipped); i++) {
		if (census->skipped[i].count == 0 || strcmp(census->skipped[i].what, what) == 0) {
			census->skipped[i].what = what;
			census->skipped[i].count++;
			return;
		}
	}
}

void census_end_file(struct census *census)
{
	for (size_t i = 0; i < ARRAY_SIZE(census->skipped) && census->skipped[i].count; i++)
		census_note(census, NOTE_SKIPPED, "%s: %s: %u", census->files[census->at.file],
		            census->skipped[i].what, census->skipped[i].count);
	memset(census->skipped, 0, sizeof(census->skipped));
	census->at = (struct origin){.file = NONE};
}

static bool take_name(struct census *census, const char *text, const char *what,
                      char name[NAME_SIZE])
{
	if (!name_trim(text, name))
		census_fail(census, "the name of a %s is longer than %d bytes", what,
		            NAME_MAX_BYTES);
	else if (!*name)
		census_fail(census, "the name of a %s is missing", what);
	else if (!text_is_printable(name))
		census_fail(census,
		            "the name of a %s holds a control character, or is not UTF-8; save the "
		            "file as UTF-8",
		            what);
	return !census->failed;
}

const char *census_name(struct census *census, const char *text, const char *what)
{
	char name[NAME_SIZE];

	return take_name(census, text, what, name) ? keep(census, name) : "";
}

uint32_t census_find(const struct census *census, const char *name)
{
	return census_get(&census->by_name, census_key(0, name));
}

uint32_t census_device(struct census *census, const char *text)
{
	char name[NAME_SIZE];

	if (!take_name(census, text, "device", name))
		return NONE;
	/* A colon separates a device from its port. */
	for (char *colon = name; (colon = strchr(colon, ':'));)
		*colon = '-';

	uint32_t id = census_find(census, name);

	if (id != NONE)
		return id;
	id = census->n_devices;
	if (id == CENSUS_DEVICES_MAX)
		census_fail(census, "more than the limit of %u device names", CENSUS_DEVICES_MAX);
	if (!census_grow(census, &census->devices, id, sizeof(*census->devices)))
		return NONE;
	census->devices[census->n_devices++] =
		(struct device){.name = keep(census, name), .same_as = id};
	return census_put(census, &census->by_name, census_key(0, name), id);
}

uint32_t census_resolve(const struct census *census, uint32_t id)
{
	struct device *devices = census->devices;

	while (devices[id].same_as != id)
		id = devices[id].same_as = devices[devices[id].same_as].same_as;
	return id;
}

void census_list(struct census *census, uint32_t device)
{
	if (device != NONE)
		census->devices[device].listed = true;
}

void census_weigh(struct census *census, uint32_t id, int weight)
{
	struct device *device = id == NONE ? NULL : &census->devices[id];

	if (!device)
		return;
	if (abs(weight) == WEIGHT_STATED && weight == -device->weight)
		census_note(census, NOTE_CONFLICT,
		            "%s is called both a switch and a host; kept the first", device->name);
	if (abs(weight) > abs(device->weight))
		device->weight = (int8_t)weight;
}

static void set_address(struct census *census, struct device *device, enum family family,
                        const char *address)
{
	if (!device->addresses[family])
		device->addresses[family] = address;
	else if (address && strcmp(address, device->addresses[family]) != 0)
		census_note(census, NOTE_CONFLICT, "%s has the addresses %s and %s; kept the first",
		            device->name, device->addresses[family], address);
}

void census_join(struct census *census, uint32_t id, uint32_t other_id)
{
	if (census->failed || census_resolve(census, id) == census_resolve(census, other_id))
		return;
	id = census_resolve(census, id);

	struct device *device = &census->devices[id];
	struct device *other = &census->devices[census_resolve(census, other_id)];

	other->same_as = id;
	census_weigh(census, id, other->weight);
	for (unsigned family = 0; family < FAMILIES; family++)
		set_address(census, device, family, other->addresses[family]);
	device->role = device->role ?: other->role;
	device->use = device->use ?: other->use;
	device->mirror = device->mirror ?: json_incref(other->mirror);
	device->decap |= other->decap && !device->decap_stated;
	device->decap_stated |= other->decap_stated;
	device->listed |= other->listed;
	device->reported |= other->reported;
}

void census_role(struct census *census, uint32_t id, const char *text)
{
	struct name_sense sense = name_of_role(text);

	if (id == NONE)
		return;
	census_weigh(census, id, sense.sign * WEIGHT_STATED);
	if (!census->devices[id].role)
		census->devices[id].role = sense.role;
	if (sense.management)
		census->devices[id].use = USE_MANAGEMENT;
}

void census_address(struct census *census, uint32_t device, const char *port, const char *text)
{
	char address[NAME_SIZE];
	unsigned version;

	if (device == NONE || !*text)
		return;
	version = name_of_address(text, address);
	if (!version) {
		census_fail(census, "an address of %s is no IP address; write it like 198.18.0.1",
		            census->devices[device].name);
		return;
	}

	enum family family = version == 6 ? FAMILY_IPV6 : FAMILY_IPV4;

	if (!*address)
		census_skip(census, "addresses that cannot be routed");
	else if (!*port || port_sense(port) == PORT_LOOPBACK)
		set_address(census, &census->devices[device], family, keep(census, address));
	else
		census_detail(census, census_end(census, census->devices[device].name, port),
		              DETAIL_ADDRESS, address, family);
}

struct end census_end(struct census *census, const char *device, const char *port)
{
	struct end end = {.device = census_device(census, device)};

	end.port = census_name(census, port, "port");
	return end;
}

struct end census_end_joined(struct census *census, const char *text)
{
	char device[2 * NAME_SIZE];
	size_t length = strcspn(text, ":");

	if (!text[length])
		census_fail(census, "a cable's end has no port; write it like leaf0:swp1");
	snprintf(device, sizeof(device), "%.*s", (int)MIN_OF(length, sizeof(device) - 1), text);
	return census_end(census, device, text + length + (text[length] != '\0'));
}

static bool has_room(struct census *census, void *array, uint32_t count, size_t size)
{
	if (count == CENSUS_CLAIMS_MAX)
		census_fail(census, "more than the limit of %u entries", CENSUS_CLAIMS_MAX);
	return census_grow(census, array, count, size);
}

void census_claim(struct census *census, struct claim claim)
{
	claim.origin = census->at;
	if (has_room(census, &census->claims, census->n_claims, sizeof(claim)))
		census->claims[census->n_claims++] = claim;
}

void census_detail(struct census *census, struct end end, enum detail_kind kind, const char *text,
                   uint32_t number)
{
	struct detail detail = {end, text ? census_name(census, text, "port") : NULL, number, kind};

	if (has_room(census, &census->details, census->n_details, sizeof(detail)))
		census->details[census->n_details++] = detail;
}

void census_member(struct census *census, const char *group, const char *child, uint32_t device)
{
	if (has_room(census, &census->members, census->n_members, sizeof(*census->members)))
		census->members[census->n_members++] = (struct membership){group, child, device};
}
