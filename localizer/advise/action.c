#include "localizer/advise/action.h"

#include <errno.h>
#include <stdlib.h>

const char *const action_state_names[] = {"advised",  "recommended", "queued", "applying",
                                          "in-force", "undoing",     "ended",  NULL};
const char *const operation_names[] = {"none", "apply", "undo", "refresh", NULL};
const char *const action_outcome_names[] = {"pending", "helped", "unverified",  "no-effect",
                                            "no-gain", "harmed", "wrong-place", NULL};
const char *const action_ending_names[] = {
	"none",      "done",        "repaired",    "obsolete",     "last-path",   "superseded",
	"withdrawn", "rolled-back", "by-operator", "hook-refused", "hook-failed", NULL};

#define X(symbol, name, text) name,
const char *const guard_names[] = {GUARDS(X) NULL};
#undef X
#define X(symbol, name, text) text,
const char *const guard_texts[] = {GUARDS(X)};
#undef X

void action_fini(struct action *action)
{
	free(action->pins);
	free(action->parties);
	action->pins = NULL;
	action->parties = NULL;
	action->n_pins = action->n_parties = 0;
}

static void *duplicate(const void *list, size_t count, size_t size)
{
	void *copy = calloc(count + 1, size);

	return copy && count ? memcpy(copy, list, count * size) : copy;
}

int action_renew(struct action *action, const struct action *advice)
{
	struct pin *pins = duplicate(advice->pins, advice->n_pins, sizeof(*pins));
	struct party *parties = duplicate(advice->parties, advice->n_parties, sizeof(*parties));

	if (!pins || !parties) {
		free(pins);
		free(parties);
		return -ENOMEM;
	}
	action_fini(action);
	action->pins = pins;
	action->n_pins = advice->n_pins;
	action->parties = parties;
	action->n_parties = advice->n_parties;
	action->kind = advice->kind;
	action->guard = advice->guard;
	action->target = advice->target;
	action->occasion = advice->occasion;
	action->by_source_port = advice->by_source_port;
	action->quarantined = advice->quarantined;
	action->forecast = advice->forecast;
	memcpy(action->subject, advice->subject, sizeof(action->subject));
	memcpy(action->summary, advice->summary, sizeof(action->summary));
	return 0;
}

bool action_serves(const struct action *action, const char *job, double least_gain)
{
	for (uint32_t i = 0; i < action->n_parties; i++)
		if (strcmp(action->parties[i].name, job) == 0)
			return action->parties[i].step_gain >= least_gain;
	return false;
}
