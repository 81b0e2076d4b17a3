/* Sums up the states of many links, so that one mark on a map can stand for them. */
#pragma once

#include "localizer/map/atlas.h"
#include "localizer/report/reporter.h"
#include "localizer/report/snapshot.h"

/* What every map is drawn from. */
struct map_source {
	const struct atlas *atlas;
	const struct reporter *reporter;
	const struct snapshot *snapshot;
};

/* The higher one wins a mark, so no mark is healthy while any of its links is unknown. */
enum grade {
	GRADE_ABSENT,
	GRADE_HEALTHY,
	GRADE_UNKNOWN,
	GRADE_SUSPECT,
	GRADE_FAULTY,
	GRADES,
};

struct grade_tally {
	uint32_t of[GRADES];
};

enum grade grade_of_link(const struct map_source *source, uint32_t link);
/* The worse of its two directions. */
enum grade grade_of_cable(const struct map_source *source, uint32_t link);
/* Absent for a probe server's NIC, which is not probed, unless it is suspected. */
enum grade grade_of_nic(const struct map_source *source, uint32_t nic);
const char *grade_name(enum grade grade);
/* One of ".husf", for strings that hold a row of marks. */
char grade_letter(enum grade grade);

/* The directed links to and from other switches, and the NICs, of one switch. */
struct switch_tally {
	struct grade_tally links, nics;
};

struct switch_tally tally_switch(const struct map_source *source, uint32_t node);
enum grade tally_worst(const struct grade_tally *tally);
enum grade tally_switch_worst(const struct switch_tally *tally);
json_t *tally_report(const struct grade_tally *tally);

/* A part of a list, which may first be put in the order of its grades. */
struct page {
	uint32_t offset, limit;
	bool worst_first;
};

/* Writes the indexes of the page's members, at most page.limit, and returns how many they are. */
uint32_t page_select(struct page page, const uint8_t *grades, uint32_t count, uint32_t *selected);
