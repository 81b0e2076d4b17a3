/* What a lab's drill learns from Faultline, all of it through the API. Times are Unix times. */
#pragma once

#include "cli/drill_lab/site.h"
#include "common/base/random.h"
#include "lab/drill/trial.h"

/* Whether probes cover every link, and `faultline apply` asks for orders. */
bool watch_is_ready(struct site *site);
/* Whether steering has nothing under way, and nothing that is still to be judged. */
bool watch_is_settled(struct site *site);
/* Any link between switches that one of the job's flows crosses now, or NONE. */
uint32_t watch_draw_link(struct site *site, struct random *random);

/* Marks the detection and the location of the trial's mishap; `link` is the struck one or NONE. */
void watch_mishap(struct site *site, struct trial *trial, uint32_t link, uint64_t now_ns);
/* Counts and marks the actions since the injection. Returns false if the API did not answer. */
bool watch_journal(struct site *site, struct trial *trial);
