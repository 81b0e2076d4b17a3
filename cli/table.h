/*
 * Aligned columns for people. Cells fill the rows from left to right. Running out of memory
 * sticks, and only table_print() reports it, so the other calls accept NULL and need no test.
 *
 *	struct table *table = table_new("LINK\t>LOST");
 *	table_row(table, "%s\t%u", name, lost);
 *	status = table_print(table, stdout);
 *	table_free(table);
 */
#pragma once

#include <stdio.h>

#define TABLE_COLUMNS_MAX 16

struct table;

/* Tabs separate the titles; a '>' before one aligns its column to the right. */
struct table *table_new(const char *header);
void table_free(struct table *table);

/* Adds one cell, whatever it holds. Control characters become '?'. */
void table_cell(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Adds tab-separated cells and ends the row. Text that may hold a tab needs table_cell(). */
void table_row(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returns 0 or -ENOMEM. */
int table_print(const struct table *table, FILE *out);
