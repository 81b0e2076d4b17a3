/* The open faults: one for each cause, opened once, revised as it changes, closed after repair. */
#pragma once

#include "localizer/locate/blips.h"
#include "localizer/locate/evidence.h"
#include "localizer/locate/fault.h"

/* With this many open, further faults are counted and not opened. */
#define OPEN_FAULTS_MAX 1024

/* Of an mtu fault, in IP bytes. */
struct size_search {
	uint32_t passing, failing;
	uint64_t ends_ns; /* 0 until it begins */
	bool ended;
	bool ipv6; /* as the lost probes tell */
};

struct open_fault {
	struct fault fault; /* id 0 marks a free entry */
	double rate;        /* the loss rate that explains its losses */
	double share;       /* of the probes that may cross it, those that it harms */
	bool routed_around; /* since its latest loss */
	uint64_t outage_ns; /* its latest outage lasted until then, at least */
	struct size_search search;
	struct passes passes_at_loss;
	struct passes passes_at_tick;
	uint64_t loss_ns;   /* when it last lost a probe */
	uint64_t passed_ns; /* when probes last got through */
	uint64_t clean_ns;  /* of passes without a loss */
	/* An audit keeps a run of the fault's losses, to check the verdict against. */
	uint64_t audit_ns, audit_interval_ns;
	uint64_t audit_first_loss;
	struct passes passes_at_recount; /* when its share was last measured */
	uint32_t recounted_losses;       /* since then */
	uint32_t audit_losses;
	struct suspects dissent; /* of the previous audit, if it found otherwise */
};

struct fault_sink {
	void (*changed)(void *context, const struct fault *fault);
	void *context;
};

struct ledger {
	const struct health *health;
	struct fault_sink sink;
	uint64_t clear_after_ns, ticked_ns;
	uint32_t *next_id; /* shared with other ledgers */
	uint64_t refused;
	uint64_t revision;  /* counts all changes */
	uint16_t *holders;  /* by component: the entry that suspects it, plus one */
	uint32_t n_entries; /* all entries in use lie below */
	struct open_fault entries[OPEN_FAULTS_MAX];
	struct blips blips;
};

/* Returns 0 or -ENOMEM. */
int ledger_init(struct ledger *ledger, const struct health *health, struct fault_sink sink,
                uint64_t clear_after_ns, uint32_t *next_id);
void ledger_fini(struct ledger *ledger);

/* The open fault that suspects a component, or NULL. */
struct open_fault *ledger_holder(const struct ledger *ledger, struct component component);
/* Lets a fault hold a component beyond its suspects, unless another does, or lets go of it. */
void ledger_hold(struct ledger *ledger, const struct open_fault *entry, struct component component,
                 bool holds);
/* As ledger_holder(), or for a link the one that suspects its whole cable. */
struct open_fault *ledger_covering(const struct ledger *ledger, struct component component);
/* The open fault of one kind whose first suspect is this, or NULL. */
struct open_fault *ledger_find(struct ledger *ledger, struct component component,
                               enum fault_kind kind);
/* Whether it has lost a probe as recently as its rate suggests; if not, it may be repaired. */
bool ledger_is_active(const struct ledger *ledger, const struct open_fault *entry);

void ledger_note_loss(const struct ledger *ledger, struct open_fault *entry);

/* Opens a fault as it is. Returns NULL if the ledger is full. */
struct open_fault *ledger_open(struct ledger *ledger, const struct fault *verdict, double rate,
                               uint64_t now_ns);
/* Opens a fault, unless it continues or outgrows open ones, which it then revises or absorbs. */
struct open_fault *ledger_file(struct ledger *ledger, const struct fault *verdict, double rate,
                               uint64_t now_ns);
/* Counts an outage that is over, and opens a flap if it was one too many. */
void ledger_note_blip(struct ledger *ledger, const struct fault *outage, uint64_t now_ns);
/* Replaces the verdict, keeping the fault's id and times. */
void ledger_revise(struct ledger *ledger, struct open_fault *entry, const struct fault *verdict,
                   double rate);
/* Publishes a change that the caller made to the fault. */
void ledger_announce(struct ledger *ledger, struct open_fault *entry);
void ledger_close(struct ledger *ledger, struct open_fault *entry, uint64_t now_ns);

/* Closes the faults whose suspects have passed probes cleanly for long enough. */
void ledger_tick(struct ledger *ledger, uint64_t now_ns);

/* Whether it came from probes, and not from a silent service, stream or part of the fabric. */
static inline bool ledger_is_from_probes(const struct open_fault *entry)
{
	return entry->fault.id && !fault_is_mass_outage(&entry->fault) &&
	       (fault_accuses(&entry->fault) || entry->fault.blindness == BLIND_OWN_LINK);
}

/* Looped probes tell their own cause, so a loop explains no other loss at its switch. */
static inline bool ledger_is_from_losses(const struct open_fault *entry)
{
	return ledger_is_from_probes(entry) && entry->fault.diagnosis.kind != KIND_LOOP;
}
