/* Follows a link from an interface through patch panels to the interface at its other end. */
#include <stdlib.h>
#include <string.h>

#include "cli/topology/cords.h"
#include "cli/topology/names.h"

#define PANELS_MAX 32 /* on one link */

enum index {
	BY_NAME,
	BY_NUMBER,
	REAR_OF_FRONT, /* to a detail */
	FRONT_AT,      /* to a detail, by a rear port and a position */
	FIRST_REAR,
	SECOND_REAR,
};

/* A place is an end of a claim: twice its number, plus its side. */
struct tracer {
	struct census *census;
	struct intmap map;
	struct {
		uint32_t position;
		bool straight; /* the front and the rear port had the same number */
	} stack[PANELS_MAX];
	unsigned depth;
	bool guessed;
};

static struct end *end_at(const struct tracer *tracer, uint32_t place)
{
	return &tracer->census->claims[place / 2].ends[place % 2];
}

static uint64_t key_of(enum index index, uint32_t device, enum end_kind kind, const char *name,
                       uint32_t number)
{
	return census_key(census_key((uint64_t)device << 16 | index << 8 | kind, name) + number,
	                  "");
}

static uint32_t find(const struct tracer *tracer, enum index index, uint32_t device,
                     enum end_kind kind, const char *name, uint32_t number)
{
	return census_get(&tracer->map, key_of(index, device, kind, name, number));
}

static uint32_t put(struct tracer *tracer, enum index index, const struct end *end,
                    const char *name, uint32_t number, uint32_t value)
{
	return census_put(tracer->census, &tracer->map,
	                  key_of(index, end->device, end->kind, name, number), value);
}

/* The last number in a name. */
static uint32_t number_of(const char *name)
{
	uint32_t number = 0;

	while (*(name += strcspn(name, "0123456789"))) {
		number = strtoul(name, NULL, 10);
		name += strspn(name, "0123456789");
	}
	return number;
}

static bool is_panel(const struct end *end)
{
	return end->kind == END_FRONT || end->kind == END_REAR;
}

static void index_ports(struct tracer *tracer)
{
	const struct census *census = tracer->census;

	for (uint32_t place = 0; place < 2 * census->n_claims; place++) {
		const struct end *end = end_at(tracer, place);

		if (!is_panel(end) || put(tracer, BY_NAME, end, end->port, 0, place) != place)
			continue;
		put(tracer, BY_NUMBER, end, "", number_of(end->port), place);
		if (end->kind == END_REAR && put(tracer, FIRST_REAR, end, "", 0, place) != place)
			put(tracer, SECOND_REAR, end, "", 0, place);
	}
	for (uint32_t i = 0; i < census->n_details; i++) {
		const struct detail *detail = &census->details[i];

		if (detail->kind != DETAIL_REAR)
			continue;
		put(tracer, REAR_OF_FRONT, &detail->end, detail->end.port, 0, i);
		put(tracer, FRONT_AT, &detail->end, detail->text, detail->number, i);
	}
}

/* The port with the same name on a panel's other face, or else with the same number. */
static uint32_t opposite(const struct tracer *tracer, const struct end *end)
{
	enum end_kind face = end->kind == END_FRONT ? END_REAR : END_FRONT;
	uint32_t place = find(tracer, BY_NAME, end->device, face, end->port, 0);

	return place != NONE ? place
	                     : find(tracer, BY_NUMBER, end->device, face, "", number_of(end->port));
}

static bool has_one_trunk(const struct tracer *tracer, uint32_t device)
{
	return find(tracer, SECOND_REAR, device, END_REAR, "", 0) == NONE;
}

static uint32_t to_rear(struct tracer *tracer, const struct end *front)
{
	uint32_t known = find(tracer, REAR_OF_FRONT, front->device, END_NAMED, front->port, 0);
	const struct detail *detail = known == NONE ? NULL : &tracer->census->details[known];
	uint32_t place = detail ? find(tracer, BY_NAME, front->device, END_REAR, detail->text, 0)
	                        : opposite(tracer, front);

	tracer->guessed |= !detail;
	tracer->stack[tracer->depth].position = detail ? detail->number : number_of(front->port);
	tracer->stack[tracer->depth++].straight = place != NONE;
	if (!detail && place == NONE && has_one_trunk(tracer, front->device))
		return find(tracer, FIRST_REAR, front->device, END_REAR, "", 0);
	return place;
}

static uint32_t to_front(struct tracer *tracer, const struct end *rear)
{
	uint32_t position = tracer->depth ? tracer->stack[tracer->depth - 1].position : 1;
	bool straight = !tracer->depth || tracer->stack[--tracer->depth].straight;
	uint32_t known = find(tracer, FRONT_AT, rear->device, END_NAMED, rear->port, position);
	uint32_t place = NONE;

	if (known != NONE)
		return find(tracer, BY_NAME, rear->device, END_FRONT,
		            tracer->census->details[known].end.port, 0);
	tracer->guessed = true;
	if (has_one_trunk(tracer, rear->device))
		place = find(tracer, BY_NUMBER, rear->device, END_FRONT, "", position);
	return place == NONE && straight ? opposite(tracer, rear) : place;
}

/* From a place on a panel to the interface beyond it, or NONE. */
static uint32_t follow(struct tracer *tracer, uint32_t place)
{
	tracer->depth = 0;
	for (unsigned hops = 0; hops < PANELS_MAX; hops++) {
		const struct end *end = end_at(tracer, place);

		if (!is_panel(end))
			return place;
		place = end->kind == END_FRONT ? to_rear(tracer, end) : to_front(tracer, end);
		if (place == NONE)
			break;
		place ^= 1;
	}
	return NONE;
}

void panels_trace(struct census *census)
{
	struct tracer tracer = {.census = census};
	uint32_t n_given = census->n_claims, n_kept = 0;

	index_ports(&tracer);
	for (uint32_t place = 0; place < 2 * n_given && !census->failed; place++) {
		struct claim link = census->claims[place / 2];
		const struct end *near = &link.ends[place % 2];

		if (is_panel(near) || !is_panel(end_at(&tracer, place ^ 1)))
			continue;

		uint32_t far = follow(&tracer, place ^ 1);

		if (far == NONE) {
			census_note(census, NOTE_UNMATCHED,
			            "the cable from %s:%s ends in a patch panel; left it out",
			            census->devices[near->device].name, near->port);
			continue;
		}
		link.ends[!(place % 2)] = *end_at(&tracer, far);
		census->at = link.origin;
		census_claim(census, link);
	}
	census->at = (struct origin){.file = NONE};
	for (uint32_t i = 0; i < census->n_claims; i++)
		if (!is_panel(&census->claims[i].ends[0]) && !is_panel(&census->claims[i].ends[1]))
			census->claims[n_kept++] = census->claims[i];
	census->n_claims = n_kept;
	if (tracer.guessed)
		census_note(
			census, NOTE_ASSUMED,
			"the ports of patch panels are joined by their numbers; add NetBox's front "
			"ports to be sure");
	intmap_fini(&tracer.map);
}
