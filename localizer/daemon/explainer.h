/* Records coverage and the jobs' paces as time passes, and answers questions from them. */
#pragma once

#include "localizer/daemon/detector.h"
#include "localizer/explain/explain.h"
#include "localizer/store/store.h"

struct explainer;

/* The arguments must outlive it. NULL when out of memory. */
struct explainer *explainer_new(const struct reporter *reporter, struct detector *detector,
                                struct store *store, struct job_witness witness);
/* Accepts NULL. */
void explainer_free(struct explainer *explainer);

/* Call it several times a second. It does not wait for an answer that is being written. */
void explainer_tick(struct explainer *explainer);
/* From any thread; questions take turns. Returns as explain() does. */
int explainer_ask(struct explainer *explainer, const struct question *question, json_t **answer,
                  struct error *error);
