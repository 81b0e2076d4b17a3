#include "localizer/advise/pinning.h"

#include <errno.h>
#include <stdlib.h>

static uint32_t pins_of(const struct action *action)
{
	return action_is_wanted(action) && !action->by_source_port ? action->n_pins : 0;
}

static void add_pins(struct pinning *pinning, const struct action *action, const bool *gone)
{
	for (uint32_t i = 0; i < pins_of(action); i++) {
		const struct pin *pin = &action->pins[i];

		if (pin->enforced && !way_meets(&pin->way, gone) &&
		    !intmap_add(&pinning->by_name, flow_name_hash(&pin->name), pinning->count))
			pinning->pins[pinning->count++] = pin;
	}
}

/* The active action that was ordered next before a time, or at it with a lower id. */
static const struct action *next_older(const struct journal *journal, const struct action *newer)
{
	const struct action *found = NULL;

	JOURNAL_FOREACH(action, journal) {
		bool older = !newer || action->applied_ns < newer->applied_ns ||
		             (action->applied_ns == newer->applied_ns && action->id < newer->id);

		if (pins_of(action) && older && (!found || action->applied_ns >= found->applied_ns))
			found = action;
	}
	return found;
}

int pinning_init(struct pinning *pinning, const struct journal *journal, const bool *gone)
{
	uint32_t room = 1;

	JOURNAL_FOREACH(action, journal) {
		room += pins_of(action);
	}
	*pinning = (struct pinning){.pins = calloc(room, sizeof(const struct pin *))};
	if (!pinning->pins || intmap_init(&pinning->by_name, room))
		return -ENOMEM;
	for (const struct action *action = NULL; (action = next_older(journal, action));)
		add_pins(pinning, action, gone);
	return 0;
}

void pinning_fini(struct pinning *pinning)
{
	free(pinning->pins);
	intmap_fini(&pinning->by_name);
	*pinning = (struct pinning){0};
}

uint32_t pinning_index(const struct pinning *pinning, const struct flow_name *name)
{
	return intmap_get(&pinning->by_name, flow_name_hash(name));
}

const struct pin *pinning_find(const struct pinning *pinning, const struct flow_name *name)
{
	uint32_t index = pinning_index(pinning, name);

	return index == NONE ? NULL : pinning->pins[index];
}
