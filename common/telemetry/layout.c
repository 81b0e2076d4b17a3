#include "common/telemetry/layout.h"

#define VARIABLE UINT16_MAX
#define ENTERPRISE_BIT 0x8000
#define NETFLOW_SCOPE_INTERFACE 2

static enum field field_of(uint16_t element, uint16_t length)
{
	static const struct {
		uint16_t least, most;
		uint8_t field;
	} elements[] = {
#define X(symbol, element, least, most) [element] = {least, most, FIELD_##symbol},
		FIELDS(X)
#undef X
	};

	if (element >= sizeof(elements) / sizeof(*elements) || !elements[element].least ||
	    length < elements[element].least || length > elements[element].most)
		return FIELD_UNUSED;
	return elements[element].field;
}

/* NetFlow numbers its scopes apart from its fields, and has no enterprise numbers. */
static struct step read_specifier(struct cursor *cursor, enum telemetry_format format, bool scope)
{
	uint16_t element = cursor_be16(cursor);
	struct step step = {.length = cursor_be16(cursor), .field = FIELD_UNUSED};

	if (format == TELEMETRY_IPFIX && element & ENTERPRISE_BIT)
		cursor_skip(cursor, 4);
	else if (format == TELEMETRY_IPFIX || !scope)
		step.field = field_of(element, step.length);
	else if (element == NETFLOW_SCOPE_INTERFACE && step.length >= 1 && step.length <= 8)
		step.field = FIELD_IN_INDEX;
	return step;
}

static bool is_plain_skip(const struct step *step)
{
	return step->field == FIELD_UNUSED && step->length != VARIABLE;
}

static bool add_step(struct layout *layout, struct step step)
{
	if (layout->n_steps && is_plain_skip(&step)) {
		struct step *last = &layout->steps[layout->n_steps - 1];

		if (is_plain_skip(last)) {
			last->length += step.length;
			return true;
		}
	}
	if (layout->n_steps == LAYOUT_STEPS_MAX)
		return false;
	layout->steps[layout->n_steps++] = step;
	return true;
}

enum layout_result layout_read(struct layout *layout, struct cursor *cursor,
                               enum telemetry_format format, unsigned n_fields, unsigned n_scopes)
{
	uint64_t seen = 0, least_bytes = 0;
	bool fits = true;

	layout->n_steps = 0;
	for (unsigned i = 0; i < n_fields && !cursor->overrun; i++) {
		struct step step = read_specifier(cursor, format, i < n_scopes);

		/* An element that comes again describes a header further in. */
		if (seen >> step.field & 1)
			step.field = FIELD_UNUSED;
		seen |= UINT64_C(1) << step.field;
		least_bytes += step.length == VARIABLE ? 1 : step.length;
		fits &= add_step(layout, step);
	}
	layout->least_bytes = least_bytes;
	if (cursor->overrun || n_scopes > n_fields || least_bytes == 0 || least_bytes >= VARIABLE)
		return LAYOUT_MALFORMED;
	return fits ? LAYOUT_READ : LAYOUT_TOO_WIDE;
}

static uint16_t read_length(struct cursor *cursor)
{
	const uint8_t *first = cursor_take(cursor, 1);

	if (!first)
		return 0;
	return *first == UINT8_MAX ? cursor_be16(cursor) : *first;
}

bool layout_apply(const struct layout *layout, struct cursor *cursor, struct values *values)
{
	values->present = 0;
	for (const struct step *step = layout->steps; step < layout->steps + layout->n_steps;
	     step++) {
		uint16_t length = step->length == VARIABLE ? read_length(cursor) : step->length;
		const uint8_t *at = cursor_take(cursor, length);

		if (step->field == FIELD_UNUSED || length == 0)
			continue;
		values->present |= UINT64_C(1) << step->field;
		values->at[step->field] = at;
		values->length[step->field] = length;
	}
	return !cursor->overrun;
}
