#include "prober/daemon/team.h"

#include <limits.h>

#include "common/base/pages.h"
#include "common/bus/bus.h"
#include "common/port/placement.h"
#include "common/service/clock.h"
#include "prober/daemon/mate.h"
#include "prober/daemon/round.h"

struct team {
	struct prober *first;
	struct port *port;
	struct mate *mates[SHARES_MAX - 1];
	unsigned n_mates;
	struct batch_sink localizer;
	struct batch report;
};

static void pass_answer(void *context, unsigned share, const struct prober_answer *answer)
{
	struct team *team = context;

	mate_pass_answer(team->mates[share - 1], answer);
}

/* The localizer hears of one prober, with the sums of all. */
static int send_report(void *context, const struct batch *batch, size_t bytes)
{
	struct team *team = context;

	if (batch->header.type != RECORD_PROBER_REPORT)
		return team->localizer.send(team->localizer.context, batch, bytes);
	memcpy(&team->report, batch, bytes);
	for (unsigned i = 0; i < team->n_mates; i++)
		mate_add_report(team->mates[i], (struct prober_report *)team->report.records);
	return team->localizer.send(team->localizer.context, &team->report, bytes);
}

struct team *team_new(const struct config *config, const struct plane *plane, struct port *port,
                      struct prober_sinks sinks, const struct team *elder)
{
	struct share share = {.count = config->prober.n_workers};
	struct team *team = pages_new(1, sizeof(*team));

	if (!team)
		return NULL;
	if (config->prober.cpu == NONE && config->n_planes == 1)
		placement_settle(&config->prober, port_numa_node(port), UINT_MAX);
	team->port = port;
	team->localizer = sinks.localizer;
	sinks.localizer = (struct batch_sink){send_report, team};
	team->first = prober_new_share(config->topology, plane, share, sinks, bus_new_epoch(),
	                               clock_now_ns());
	if (!team->first)
		goto fail;
	if (elder)
		prober_inherit(team->first, elder->first);
	prober_pass_answers(team->first, pass_answer, team);
	for (share.index = 1; share.index < share.count; share.index++, team->n_mates++) {
		team->mates[team->n_mates] = mate_new(config, plane, share, port,
		                                      elder ? elder->mates[team->n_mates] : NULL);
		if (!team->mates[team->n_mates])
			goto fail;
	}
	return team;
fail:
	team_free(team);
	return NULL;
}

void team_halt(struct team *team)
{
	for (unsigned i = 0; i < team->n_mates; i++)
		mate_halt(team->mates[i]);
}

void team_free(struct team *team)
{
	if (!team)
		return;
	for (unsigned i = 0; i < team->n_mates; i++)
		mate_free(team->mates[i]);
	prober_free(team->first);
	pages_free(team);
}

unsigned team_round(struct team *team, const struct batch *batch)
{
	struct hearing hearing = round_listen(team->first, team->port);

	for (unsigned i = 0; i < team->n_mates; i++) {
		/* One prober must see all traces, to keep their caps. */
		if (batch && batch->header.type != RECORD_SHADOW_FLOW)
			mate_pass_batch(team->mates[i], batch);
		mate_brief(team->mates[i], &hearing);
	}
	return round_act(team->first, team->port, &hearing, batch);
}
