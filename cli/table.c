#include "cli/table.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/units.h"

#define COLUMN_GAP 2

struct table {
	FILE *stream; /* appends to cells */
	char *cells;  /* one after another, each ended by NUL */
	size_t size;
	size_t widths[TABLE_COLUMNS_MAX];
	bool right[TABLE_COLUMNS_MAX];
	unsigned n_columns, column;
	bool failed;
};

/* Counts characters, not the bytes of their UTF-8. */
static size_t width_of(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static void add_cell(struct table *table, char *text)
{
	text_make_printable(text);
	table->widths[table->column] = MAX_OF(table->widths[table->column], width_of(text));
	table->column = (table->column + 1) % table->n_columns;
	if (fwrite(text, strlen(text) + 1, 1, table->stream) != 1)
		table->failed = true;
}

/* Cuts off the text up to the next tab. The last column takes all that is left. */
static char *next_cell(const struct table *table, char **rest)
{
	char *cell = *rest;

	if (table->column + 1 < table->n_columns)
		*rest += strcspn(cell, "\t");
	else
		*rest += strlen(cell);
	if (**rest)
		*(*rest)++ = '\0';
	return cell;
}

struct table *table_new(const char *header)
{
	struct table *table = calloc(1, sizeof(*table));
	char *titles = strdup(header), *rest = titles;

	if (table && titles)
		table->stream = open_memstream(&table->cells, &table->size);
	if (!table || !titles || !table->stream) {
		free(titles);
		free(table);
		return NULL;
	}
	table->n_columns = 1;
	for (; *header && table->n_columns < TABLE_COLUMNS_MAX; header++)
		table->n_columns += *header == '\t';
	for (unsigned column = 0; column < table->n_columns; column++) {
		char *title = next_cell(table, &rest);

		table->right[column] = *title == '>';
		add_cell(table, title + table->right[column]);
	}
	free(titles);
	return table;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	fclose(table->stream);
	free(table->cells);
	free(table);
}

static char *format_text(struct table *table, const char *format, va_list args)
{
	char *text;

	if (!table)
		return NULL;
	if (vasprintf(&text, format, args) >= 0)
		return text;
	table->failed = true;
	return NULL;
}

void table_cell(struct table *table, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *text = format_text(table, format, args);

	va_end(args);
	if (text)
		add_cell(table, text);
	free(text);
}

void table_row(struct table *table, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *text = format_text(table, format, args), *rest = text;

	va_end(args);
	if (!text)
		return;
	do
		add_cell(table, next_cell(table, &rest));
	while (table->column != 0);
	free(text);
}

/* Returns the cell after the row. Padding is owed until text follows, so no line ends in it. */
static const char *print_row(const struct table *table, const char *cell, FILE *out)
{
	const char *end = table->cells + table->size;
	size_t owed = 0;

	for (unsigned column = 0; column < table->n_columns && cell < end; column++) {
		size_t padding = table->widths[column] - width_of(cell);

		owed += table->right[column] ? padding : 0;
		if (*cell) {
			fprintf(out, "%*s%s", (int)owed, "", cell);
			owed = 0;
		}
		owed += COLUMN_GAP + (table->right[column] ? 0 : padding);
		cell += strlen(cell) + 1;
	}
	fputc('\n', out);
	return cell;
}

int table_print(const struct table *table, FILE *out)
{
	if (!table || table->failed || fflush(table->stream) != 0)
		return -ENOMEM;
	for (const char *cell = table->cells; cell < table->cells + table->size;)
		cell = print_row(table, cell, out);
	return 0;
}
