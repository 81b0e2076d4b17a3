#include "localizer/locate/heritage.h"

/* The running counts start anew, since whoever took their differences is gone too. */
static void inherit_segments(struct health *health, const struct health *elder,
                             const struct translation *translation, uint64_t now_ns)
{
	for (uint32_t id = 0; id < translation->from->n_segments; id++) {
		const struct segment_health *old = &elder->segments[id];

		if (translation->segments[id] == NONE || !old->passed_ns)
			continue;

		struct segment_health *segment = &health->segments[translation->segments[id]];

		segment->passed_ns = old->passed_ns;
		segment->witnessed_ns = old->witnessed_ns;
		segment->rate = old->rate;
		segment->window_ns = now_ns;
	}
	for (uint32_t id = 0; id < translation->from->n_nics; id++)
		if (translation->nics[id] != NONE)
			health->nic_answers[translation->nics[id]] = elder->nic_answers[id];
}

static void inherit_streams(struct stream_health *streams, const struct stream_health *elder,
                            const struct translation *translation)
{
	for (uint32_t id = 0; streams && elder && id < translation->from->n_switches; id++)
		if (translation->nodes[id] != NONE)
			streams[translation->nodes[id]] = elder[id];
}

static void inherit_health(struct locator *locator, const struct health *elder,
                           const struct translation *translation)
{
	struct health *health = &locator->health;

	inherit_segments(health, elder, translation, locator->ticked_ns);
	inherit_streams(health->streams, elder->streams, translation);
	memcpy(health->leaves, elder->leaves, sizeof(health->leaves));
	for (unsigned seat = 0; health->viewpoints && elder->viewpoints && seat < SEATS_MAX; seat++)
		inherit_streams(health->viewpoints[seat].streams, elder->viewpoints[seat].streams,
		                translation);
	/* Or all the copies of the past would set the pace that a switch must keep. */
	for (uint32_t id = 0; id < translation->to->n_switches; id++)
		locator->pulses.nodes[id].copies = health->streams[id].copies;
}

static void inherit_background(struct health *health, const struct health *elder)
{
	memcpy(health->background, elder->background, sizeof(health->background));
	health->faded_ns = elder->faded_ns;
}

static void inherit_blips(struct blips *blips, const struct blips *elder,
                          const struct translation *translation)
{
	for (unsigned i = 0; i < BLIPS_MAX; i++) {
		struct blip blip = elder->places[i];

		blip.suspects.count = 0;
		for (uint32_t j = 0; j < elder->places[i].suspects.count; j++) {
			struct component suspect = elder->places[i].suspects.list[j];

			if (translate_component(translation, &suspect))
				suspects_add(&blip.suspects, suspect);
		}
		if (blip.suspects.count)
			blips->places[i] = blip;
	}
}

static void inherit_signs(struct signs *signs, const struct signs *elder,
                          const struct translation *translation)
{
	signs->any = elder->any;
	signs->tells_pauses = elder->tells_pauses;
	signs->polled_ns = elder->polled_ns;
	signs->period_ns = elder->period_ns;
	for (uint32_t id = 0; elder->any && id < translation->from->n_links; id++) {
		uint32_t link = translation->segments[id];

		if (link == NONE)
			continue;
		signs->links[link] = elder->links[id];
		if (elder->links[id].noted)
			signs->noted[signs->n_noted++] = link;
	}
}

static void inherit_sight(struct sight *sight, const struct sight *elder)
{
	sight->prober = elder->prober;
	sight->collector = elder->collector;
	sight->prober_ns = elder->prober_ns;
	sight->collector_ns = elder->collector_ns;
}

void locator_inherit(struct locator *locator, const struct locator *elder,
                     const struct translation *translation)
{
	inherit_health(locator, &elder->health, translation);
	inherit_background(&locator->health, &elder->health);
	inherit_background(&locator->delays.health, &elder->delays.health);
	inherit_blips(&locator->ledger.blips, &elder->ledger.blips, translation);
	inherit_signs(&locator->docket.signs, &elder->docket.signs, translation);
	locator->gaps = elder->gaps;
	for (unsigned i = 0; i < MIN_OF(locator->settings.n_planes, elder->settings.n_planes); i++)
		inherit_sight(&locator->planes[i].sight, &elder->planes[i].sight);
}
