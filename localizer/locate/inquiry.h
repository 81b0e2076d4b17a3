/*
 * From lost probes to verdicts: weighs new losses, asks for bursts through what they point at,
 * and opens a fault once a burst has confirmed it.
 */
#pragma once

#include "common/model/plane.h"
#include "localizer/locate/ledger.h"
#include "localizer/locate/loops.h"
#include "localizer/locate/verdict.h"
#include "localizer/locate/watchlist.h"

struct lead_times {
	struct component suspect;
	uint64_t suspected_ns, believed_ns;
};

struct inquiry {
	struct health *health;
	struct ledger *ledger;
	struct routes *routes;
	const struct loops *loops; /* or NULL */
	const struct plane *planes;
	unsigned n_planes;
	bool of_delays; /* its losses are slow probes, and its passes timely ones */
	struct evidence evidence;
	struct solver *solver;
	uint64_t weighed_loss; /* losses below this number have been through the solver */
	uint64_t solved_ns;
	struct solution leads; /* not confirmed yet */
	struct lead_times times[LEADS_MAX];
	struct loss_set set;
	float otherwise[LOSS_SET_MAX];
};

/* The arguments must outlive it. Returns 0 or -ENOMEM; inquiry_fini() is due either way. */
int inquiry_init(struct inquiry *inquiry, struct health *health, struct ledger *ledger,
                 struct routes *routes, const struct plane *planes, unsigned n_planes);
void inquiry_fini(struct inquiry *inquiry);

void inquiry_add_path(struct inquiry *inquiry, const struct path_record *record, uint64_t now_ns);
/* Records went missing, so the losses so far cannot be weighed against the passes. */
void inquiry_void(struct inquiry *inquiry);

void inquiry_tick(struct inquiry *inquiry, uint64_t now_ns);

/* Solves the losses in inquiry->set, either for further faults or as if none were open. */
void inquiry_solve(struct inquiry *inquiry, bool beside_open_faults, struct solution *solution);
struct hearing inquiry_hearing(const struct inquiry *inquiry, const struct solution *solution,
                               bool confirmed, uint64_t now_ns);

/* Whether some lead is more likely a fault than not. */
bool inquiry_has_strong_lead(const struct inquiry *inquiry);
bool inquiry_suspects_link(const struct inquiry *inquiry, uint32_t link);
/* Adds to the list. */
void inquiry_list_watches(const struct inquiry *inquiry, struct watchlist *list);
