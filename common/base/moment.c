#include "common/base/moment.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "common/base/units.h"

#define YEAR_MAX 2200
/* A smaller number is more likely an age that lacks its unit than a day before 2001. */
#define EPOCH_SECONDS_MIN 1000000000
#define EPOCH_SECONDS_MAX 7000000000

/* Its failure sticks. */
struct scanner {
	const char *at;
	bool failed;
};

static bool take(struct scanner *scanner, const char *any_of)
{
	bool found = *scanner->at && strchr(any_of, *scanner->at);

	scanner->at += found;
	return found;
}

static int take_digits(struct scanner *scanner, const char *before, int digits, int max)
{
	int value = 0;

	scanner->failed |= before && !take(scanner, before);
	for (int i = 0; i < digits && !scanner->failed; i++) {
		if (isdigit((unsigned char)*scanner->at))
			value = value * 10 + *scanner->at++ - '0';
		else
			scanner->failed = true;
	}
	scanner->failed |= value > max;
	return value;
}

static uint64_t take_fraction_ns(struct scanner *scanner)
{
	uint64_t fraction_ns = 0;

	if (!*scanner->at || !isdigit((unsigned char)scanner->at[1]) || !take(scanner, ".,"))
		return 0;
	for (uint64_t unit_ns = NS_PER_S / 10; isdigit((unsigned char)*scanner->at); unit_ns /= 10)
		fraction_ns += unit_ns * (*scanner->at++ - '0');
	return fraction_ns;
}

/* Seconds east of UTC. A '+' that was not escaped in a URL arrives as a space. */
static bool take_zone(struct scanner *scanner, int *offset_s)
{
	struct scanner ahead = *scanner;
	char sign = *ahead.at;
	int hours = take_digits(&ahead, "+- ", 2, 23);
	bool colon = take(&ahead, ":");
	int minutes = take_digits(&ahead, NULL, 2, 59);

	*offset_s = 0;
	if (ahead.failed || (sign == ' ' && (!colon || *ahead.at)))
		return take(scanner, "Zz");
	*scanner = ahead;
	*offset_s = (sign == '-' ? -60 : 60) * (hours * 60 + minutes);
	return true;
}

size_t moment_scan(const char *text, enum moment_zone zone, uint64_t *unix_ns)
{
	struct scanner scanner = {text, false};
	struct tm date = {.tm_isdst = -1};
	int offset_s;

	date.tm_year = take_digits(&scanner, NULL, 4, YEAR_MAX) - 1900;
	date.tm_mon = take_digits(&scanner, "-", 2, 12) - 1;
	date.tm_mday = take_digits(&scanner, "-", 2, 31);
	date.tm_hour = take_digits(&scanner, "Tt ", 2, 23);
	date.tm_min = take_digits(&scanner, ":", 2, 59);
	if (*scanner.at == ':')
		date.tm_sec = take_digits(&scanner, ":", 2, 59);
	if (scanner.failed || date.tm_mon < 0)
		return 0;

	int month = date.tm_mon;
	uint64_t fraction_ns = take_fraction_ns(&scanner);
	bool zoned = take_zone(&scanner, &offset_s);
	time_t seconds = (zoned || zone == MOMENT_UTC ? timegm(&date) : mktime(&date)) - offset_s;

	/* Both move the 30th of February into March. */
	if (seconds <= 0 || date.tm_mon != month)
		return 0;
	*unix_ns = seconds * NS_PER_S + fraction_ns;
	return scanner.at - text;
}

static int parse_number(const char *text, uint64_t now_unix_ns, uint64_t *unix_ns)
{
	static const char units[] = "smhd";
	static const uint64_t unit_s[] = {1, 60, 3600, 86400};
	struct scanner scanner = {text + (*text == '-'), false};
	uint64_t number = 0;

	if (!isdigit((unsigned char)*scanner.at))
		return -EINVAL;
	while (isdigit((unsigned char)*scanner.at) && number <= EPOCH_SECONDS_MAX)
		number = number * 10 + *scanner.at++ - '0';

	const char *unit = *scanner.at ? strchr(units, *scanner.at) : NULL;

	if (unit && (!scanner.at[1] || strcmp(scanner.at + 1, " ago") == 0)) {
		uint64_t age_s = number * unit_s[unit - units];

		*unix_ns = now_unix_ns - age_s * NS_PER_S;
		return age_s < now_unix_ns / NS_PER_S ? 0 : -EINVAL;
	}
	*unix_ns = number * NS_PER_S + take_fraction_ns(&scanner);
	if (*text == '-' || *scanner.at || number < EPOCH_SECONDS_MIN || number > EPOCH_SECONDS_MAX)
		return -EINVAL;
	return 0;
}

int moment_parse(const char *text, enum moment_zone zone, uint64_t now_unix_ns, uint64_t *unix_ns)
{
	uint64_t found_ns = now_unix_ns;
	size_t length = moment_scan(text, zone, &found_ns);

	if (length ? text[length] != '\0'
	           : strcmp(text, "now") != 0 && parse_number(text, now_unix_ns, &found_ns))
		return -EINVAL;
	*unix_ns = found_ns;
	return 0;
}
