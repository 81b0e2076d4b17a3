#include "localizer/map/tally.h"

enum grade grade_of_link(const struct map_source *source, uint32_t link)
{
	static const enum grade grades[LINK_STATES] = {[LINK_UNKNOWN] = GRADE_UNKNOWN,
	                                               [LINK_HEALTHY] = GRADE_HEALTHY,
	                                               [LINK_SUSPECT] = GRADE_SUSPECT,
	                                               [LINK_FAULTY] = GRADE_FAULTY};

	return grades[source->snapshot->links[link].state];
}

enum grade grade_of_cable(const struct map_source *source, uint32_t link)
{
	enum grade out = grade_of_link(source, link);
	enum grade in = grade_of_link(source, source->atlas->topology->links[link].reverse);

	return MAX_OF(out, in);
}

enum grade grade_of_nic(const struct map_source *source, uint32_t nic)
{
	uint32_t uplink = source->atlas->topology->nics[nic].uplink;
	enum grade cable = uplink == NONE ? GRADE_UNKNOWN : grade_of_cable(source, uplink);

	if (cable >= GRADE_SUSPECT)
		return cable;
	if (source->snapshot->nics[nic] == NIC_NOT_COUNTED)
		return GRADE_ABSENT;
	return source->snapshot->nics[nic] == NIC_SEEN ? GRADE_HEALTHY : GRADE_UNKNOWN;
}

const char *grade_name(enum grade grade)
{
	static const char *const names[GRADES] = {"absent", "healthy", "unknown", "suspect",
	                                          "faulty"};

	return names[grade];
}

char grade_letter(enum grade grade)
{
	return ".husf"[grade];
}

struct switch_tally tally_switch(const struct map_source *source, uint32_t node)
{
	const struct topology *topology = source->atlas->topology;
	const struct node *at = &topology->nodes[node];
	struct switch_tally tally = {0};

	for (uint32_t link = at->first_link; link < at->first_link + at->n_links; link++) {
		if (topology->links[link].nic != NONE) {
			tally.nics.of[grade_of_nic(source, topology->links[link].nic)]++;
			continue;
		}
		tally.links.of[grade_of_link(source, link)]++;
		tally.links.of[grade_of_link(source, topology->links[link].reverse)]++;
	}
	return tally;
}

enum grade tally_worst(const struct grade_tally *tally)
{
	enum grade worst = GRADE_FAULTY;

	while (worst > GRADE_ABSENT && !tally->of[worst])
		worst--;
	return worst;
}

enum grade tally_switch_worst(const struct switch_tally *tally)
{
	enum grade links = tally_worst(&tally->links), nics = tally_worst(&tally->nics);
	enum grade worst = MAX_OF(links, nics);

	return worst == GRADE_ABSENT ? GRADE_UNKNOWN : worst;
}

json_t *tally_report(const struct grade_tally *tally)
{
	json_t *json = json_object();

	for (enum grade grade = GRADE_HEALTHY; grade < GRADES; grade++)
		json = report_set(json, grade_name(grade), json_integer(tally->of[grade]));
	return json;
}

uint32_t page_select(struct page page, const uint8_t *grades, uint32_t count, uint32_t *selected)
{
	uint32_t passed = 0, taken = 0;

	for (int wanted = page.worst_first ? GRADE_FAULTY : 0; wanted >= 0; wanted--)
		for (uint32_t i = 0; i < count && taken < page.limit; i++)
			if ((!page.worst_first || grades[i] == wanted) && passed++ >= page.offset)
				selected[taken++] = i;
	return taken;
}
