/* What the doctor has found, stage by stage along a probe's way. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#define CHECKUP_STAGES(X)                 \
	X(CONFIGURATION, "configuration") \
	X(HUGEPAGES, "hugepages")         \
	X(IOMMU, "iommu")                 \
	X(DRIVER, "driver")               \
	X(INTERFACE, "interface")         \
	X(SERVICES, "services")           \
	X(GATEWAY, "gateway")             \
	X(MIRRORS, "mirrors")             \
	X(FORMAT, "format")               \
	X(DECAPSULATION, "decapsulation") \
	X(DSCP, "dscp")                   \
	X(HOSTS, "hosts")                 \
	X(CLOCKS, "clocks")               \
	X(KAFKA, "kafka")

enum stage {
#define X(symbol, name) STAGE_##symbol,
	CHECKUP_STAGES(X)
#undef X
	STAGES
};

/* In rising order of concern. */
enum finding_state {
	FINDING_SKIPPED,
	FINDING_OK,
	FINDING_WARNING, /* verdicts lose precision */
	FINDING_WRONG,
};

/* Starts zeroed. */
struct checkup {
	json_t *findings[STAGES], *feeds;
	bool wrong[STAGES];
	bool out_of_memory;
};

void checkup_fini(struct checkup *checkup);

/* A finding without a cure counts only if it is its stage's first, so note troubles before it. */
void checkup_note(struct checkup *checkup, enum stage stage, enum finding_state state,
                  const char *cure, const char *format, ...) __attribute__((format(printf, 5, 6)));
void checkup_lack(struct checkup *checkup, const char *feed, const char *disables,
                  const char *cure);

/* Whether something is wrong in this stage or an earlier one. */
bool checkup_is_wrong_by(const struct checkup *checkup, enum stage last);

/* The fields are in docs/troubleshooting.md. NULL when out of memory. */
json_t *checkup_report(struct checkup *checkup);

#define ROLL_NAMED 5

/* Those who share one trouble: the first few by name, and the rest as a count. Starts zeroed. */
struct roll {
	char names[1024], text[1100];
	unsigned long count;
};

void roll_add(struct roll *roll, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *roll_text(struct roll *roll);
