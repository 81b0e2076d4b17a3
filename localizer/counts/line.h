/* One line of a paths file: {"path": ["gpu01", "leaf0", "gpu02"], "sent": 120, "lost": 1}. */
#pragma once

#include "localizer/counts/trace.h"

#define LINE_MAX_BYTES 65536

struct path_line {
	char devices[TRACE_DEVICES_MAX][NAME_MAX_BYTES + 1];
	uint32_t n_devices;
	double sent, lost;
};

/* Keys beyond the three are ignored. Returns 0, or -EINVAL with a message in *error. */
int line_parse(const char *text, size_t length, struct path_line *line, struct error *error);

/*
 * Finds the n_devices - 1 segments between the devices. Returns 0, or -ENOENT with what the
 * topology lacks in *error.
 */
int line_resolve(const struct path_line *line, const struct topology *topology, uint32_t *segments,
                 struct error *error);
