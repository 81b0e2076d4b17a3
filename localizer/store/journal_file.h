/* Steering's journal on disk: `actions.db` in the state folder. One thread at a time may use it. */
#pragma once

#include "localizer/advise/journal.h"
#include "localizer/report/reporter.h"

struct journal_file;

/* The reporter must outlive it. NULL when out of memory. */
struct journal_file *journal_file_new(const struct reporter *reporter, const char *state_dir);
/* Accepts NULL. */
void journal_file_free(struct journal_file *file);

/*
 * Reads the file into an empty journal, or makes it. Returns 0, or -EIO with a message; the file is
 * then left as it is, and every write fails. One that is only read-only leaves the journal failing.
 */
int journal_file_load(struct journal_file *file, struct journal *journal, struct error *error);

struct journal_sink journal_file_sink(struct journal_file *file);
