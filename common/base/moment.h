/* Times as people and logs write them, into nanoseconds since 1970. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Where a time without a zone is taken to be. */
enum moment_zone {
	MOMENT_UTC,
	MOMENT_LOCAL,
};

/*
 * Reads "2026-01-05T03:12:45.120+01:00" at the start of a text. A space may stand for the T, and
 * the seconds, their fraction and the zone may be left out. Returns its length, or 0.
 */
size_t moment_scan(const char *text, enum moment_zone zone, uint64_t *unix_ns);

/*
 * A whole text: such a time, seconds since 1970, "now", or an age like "90s", "15m", "2h" or "1d".
 * Returns 0 or -EINVAL.
 */
int moment_parse(const char *text, enum moment_zone zone, uint64_t now_unix_ns, uint64_t *unix_ns);

#define MOMENT_FORMS "2026-01-05T03:12:45Z, seconds since 1970, or an age such as 15m"
