/* One thing to be done to the fabric or to a job, from advice to its end. Times are Unix times. */
#pragma once

#include "common/model/policy.h"
#include "localizer/advise/sightings.h"
#include "localizer/advise/trail.h"

#define ACTION_TEXT_SIZE 768

enum action_state {
	ACTION_ADVISED, /* not in the journal */
	ACTION_RECOMMENDED,
	ACTION_QUEUED,
	ACTION_APPLYING,
	ACTION_IN_FORCE,
	ACTION_UNDOING,
	ACTION_ENDED,
};

enum operation {
	OPERATION_NONE,
	OPERATION_APPLY,
	OPERATION_UNDO,
	OPERATION_REFRESH,
};

enum action_outcome {
	OUTCOME_PENDING,
	OUTCOME_HELPED,
	OUTCOME_UNVERIFIED,
	/* From here on it was a false intervention. */
	OUTCOME_NO_EFFECT,
	OUTCOME_NO_GAIN,
	OUTCOME_HARMED,
	OUTCOME_WRONG_PLACE,
};

enum action_ending {
	END_NONE,
	END_DONE,
	END_REPAIRED,
	END_OBSOLETE,
	END_LAST_PATH, /* the drained cable has become that */
	END_SUPERSEDED,
	END_WITHDRAWN,
	END_ROLLED_BACK,
	END_BY_OPERATOR,
	END_HOOK_REFUSED,
	END_HOOK_FAILED,
};

/* Why advice is not acted on. Those that waiting will not lift come first. */
#define GUARDS(X)                                                                               \
	X(NONE, "none", "")                                                                     \
	X(STALE, "stale", "The evidence is too old, or older than the latest change of routes") \
	X(AMBIGUOUS, "ambiguous", "The evidence does not single out one place for certain")     \
	X(CONTRADICTORY, "contradictory", "Counters or flows contradict the probes")            \
	X(LAST_PATH, "last-path", "It would cut the last path between two leaves")              \
	X(FLOOR, "capacity-floor", "It would leave less than steering.capacity_floor")          \
	X(SLIGHT, "slight", "It would gain less than steering.min_gain")                        \
	X(HARMS, "harms", "It would slow another job")                                          \
	X(TRIED, "tried", "It has been tried, and was rolled back, undone or failed")           \
	X(KIND, "kind", "Its kind is not in steering.kinds")                                    \
	X(NO_PORT, "no-port", "Probes have not yet shown a source port for every path")         \
	X(STOPPED, "stopped", "Steering is stopped")                                            \
	X(STUCK, "stuck", "The hook keeps failing on an earlier action")                        \
	X(TOO_MANY, "too-many", "As many actions are in force as steering.max_actions allows")  \
	X(HOLD_DOWN, "hold-down", "The previous action has not settled")

enum guard {
#define X(symbol, name, text) GUARD_##symbol,
	GUARDS(X)
#undef X
};

/* All NULL-ended. */
extern const char *const action_state_names[],
	*const operation_names[], *const action_outcome_names[], *const action_ending_names[],
									 *const guard_names[];
extern const char *const guard_texts[];

/* A flow that an action concerns. */
struct pin {
	struct flow_name name;
	uint16_t source_port, destination_port;
	uint16_t new_port; /* a source port that probes have shown to take the way, or 0 */
	bool enforced;     /* it is to take the way; otherwise that is where it was */
	bool watched;      /* the outcome is judged by it */
	struct way way;
	float rate, speed;  /* bytes a second without the action, as in struct timed_flow */
	struct trail trail; /* not kept across a restart */
};

/* A job that an action concerns. */
struct party {
	char name[NAME_MAX_BYTES + 1]; /* "" for the flows of no known step */
	uint64_t step_ns;              /* before it */
	double step_gain;              /* the share of that which it should save, at most */
	bool moved;                    /* some of its flows are; not kept across a restart */
};

struct forecast {
	double gain;      /* the share of their time that the transfers concerned should save */
	double sure_gain; /* of that, in every step: not only when two jobs coincide */
	/* What a fault too young to show in its flows' speeds is taken to leave of them; or 0. */
	double assumed_speed;
	double capacity; /* the share that would remain: remaining of total */
	uint32_t remaining, total;
};

struct action {
	uint32_t id;
	enum action_kind kind;
	enum action_state state;
	enum guard guard;
	enum action_outcome outcome;
	enum action_ending ending;         /* or what it will be, while it is being undone */
	char subject[COMPONENT_TEXT_SIZE]; /* the same for the same advice: a place or a job */
	char summary[ACTION_TEXT_SIZE];
	char message[ACTION_TEXT_SIZE]; /* the latest word on it */
	struct component target;        /* its id is NONE without one, or if the topology lost it */
	uint32_t occasion;              /* a fault's id, or a digest of the links in use */
	bool by_source_port;
	bool quarantined, pardoned;
	struct forecast forecast;
	double measured_gain;
	uint64_t proposed_ns, applied_ns, ended_ns;
	uint64_t changed_ns; /* when the hook last applied or undid it */

	enum operation operation; /* that the hook is running */
	uint32_t orders;          /* given so far */
	uint32_t failures;        /* of the hook, in a row */
	uint64_t deadline_ns;     /* for the hook's report; then for the next try */

	/* These are not kept across a restart. */
	bool confirmed, unsaved;
	uint64_t advised_ns, clean_since_ns;

	struct pin *pins; /* the enforced ones first */
	struct party *parties;
	uint32_t n_pins, n_parties;
};

/* Frees the two lists. */
void action_fini(struct action *action);
/* Gives an action the latest advice on its subject. Returns 0, or -ENOMEM and changes nothing. */
int action_renew(struct action *action, const struct action *advice);
/* Whether it was to shorten a job's steps by at least that share. */
bool action_serves(const struct action *action, const char *job, double least_gain);

static inline uint32_t action_count_enforced(const struct action *action)
{
	uint32_t count = 0;

	while (count < action->n_pins && action->pins[count].enforced)
		count++;
	return count;
}

static inline bool action_is_false(const struct action *action)
{
	return action->outcome >= OUTCOME_NO_EFFECT;
}

static inline bool action_is_waiting(const struct action *action)
{
	return action->state == ACTION_RECOMMENDED || action->state == ACTION_QUEUED;
}

/* Whether the hook has been given it, and has not yet taken it back. */
static inline bool action_is_active(const struct action *action)
{
	return action->state >= ACTION_APPLYING && action->state < ACTION_ENDED;
}

/* Whether the switches should have it now: an undo counts from its first order. */
static inline bool action_is_wanted(const struct action *action)
{
	if (action->state != ACTION_UNDOING)
		return action_is_active(action);
	return action->operation != OPERATION_UNDO && !action->failures &&
	       action->ending != END_HOOK_FAILED;
}

static inline bool action_changes_routes(const struct action *action)
{
	return action->kind != ACTION_EXCLUDE && action->kind != ACTION_MOVE;
}

/* It cures no fault, and so can wait. */
static inline bool action_is_tuning(const struct action *action)
{
	return action->kind >= ACTION_WEIGHTS;
}
