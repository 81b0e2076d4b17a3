#include "localizer/store/schema.h"

#include <stddef.h>

/* Open faults are searched in memory, so only closed ones are indexed. */
#define INDEX_CLOSED_FAULT                                                                     \
	" WHEN new.closed_ns IS NOT NULL BEGIN"                                                \
	"  INSERT INTO fault_terms SELECT key, new.id, new.kind, new.first_ns, new.closed_ns," \
	"    new.gpu_hours, new.gpus_observed, new.gpus FROM json_each(new.terms) WHERE true"  \
	"    ON CONFLICT DO NOTHING;"                                                          \
	"  INSERT INTO fault_blocks"                                                           \
	"    VALUES (new.id - new.id % " SCHEMA_BLOCK_IDS ", new.first_ns, new.closed_ns)"     \
	"    ON CONFLICT DO UPDATE SET first_ns = min(first_ns, new.first_ns),"                \
	"      closed_ns = max(closed_ns, new.closed_ns);"                                     \
	" END;"

static const char first[] =
	"CREATE TABLE marks (next_fault_id INTEGER NOT NULL, last_seq INTEGER NOT NULL,"
	"  exported_seq INTEGER NOT NULL, forgotten_ns INTEGER NOT NULL, syncs INTEGER NOT NULL);"
	"INSERT INTO marks VALUES (1, 0, 0, 0, 0);"

	"CREATE TABLE faults (id INTEGER PRIMARY KEY, kind TEXT NOT NULL,"
	"  first_ns INTEGER NOT NULL, closed_ns INTEGER, gpu_hours REAL NOT NULL,"
	"  gpus_observed INTEGER NOT NULL, gpus INTEGER NOT NULL, terms TEXT NOT NULL,"
	"  sketch TEXT, document TEXT NOT NULL);"
	"CREATE INDEX faults_by_closing ON faults (closed_ns);"
	"CREATE TABLE fault_terms (term TEXT, fault INTEGER, kind TEXT, first_ns INTEGER,"
	"  closed_ns INTEGER, gpu_hours REAL, gpus_observed INTEGER, gpus INTEGER,"
	"  PRIMARY KEY (term, fault)) WITHOUT ROWID;"
	"CREATE INDEX faults_by_cost ON fault_terms"
	"  (gpu_hours, gpus_observed, gpus, fault, kind, first_ns, closed_ns) WHERE term = 'any';"
	"CREATE TABLE fault_blocks (first_id INTEGER PRIMARY KEY, first_ns INTEGER NOT NULL,"
	"  closed_ns INTEGER NOT NULL);"
	"CREATE TRIGGER fault_added AFTER INSERT ON faults" INDEX_CLOSED_FAULT
	"CREATE TRIGGER fault_revised AFTER UPDATE ON faults" INDEX_CLOSED_FAULT
	"CREATE TRIGGER fault_forgotten AFTER DELETE ON faults BEGIN"
	"  DELETE FROM fault_terms"
	"    WHERE fault = old.id AND term IN (SELECT key FROM json_each(old.terms));"
	" END;"

	"CREATE TABLE revisions (seq INTEGER PRIMARY KEY, fault INTEGER NOT NULL,"
	"  revision INTEGER NOT NULL, document TEXT NOT NULL);"

	"CREATE TABLE job_versions (id INTEGER PRIMARY KEY, name TEXT NOT NULL,"
	"  number INTEGER NOT NULL, from_ns INTEGER NOT NULL, until_ns INTEGER,"
	"  origin TEXT NOT NULL, state TEXT NOT NULL, document TEXT NOT NULL,"
	"  UNIQUE (name, number, from_ns));"
	"CREATE INDEX job_versions_by_end ON job_versions (until_ns, from_ns);"

	"CREATE TABLE silences (id INTEGER PRIMARY KEY AUTOINCREMENT, device TEXT, port TEXT,"
	"  reason TEXT NOT NULL, author TEXT NOT NULL, from_ns INTEGER NOT NULL,"
	"  until_ns INTEGER NOT NULL);"
	"CREATE INDEX silences_by_end ON silences (until_ns);"

	"CREATE TABLE watches (from_ns INTEGER PRIMARY KEY, until_ns INTEGER NOT NULL,"
	"  topology INTEGER NOT NULL);"
	"CREATE TABLE link_spells (port TEXT, from_ns INTEGER, until_ns INTEGER,"
	"  state TEXT NOT NULL, fault INTEGER, blind INTEGER NOT NULL,"
	"  PRIMARY KEY (port, from_ns)) WITHOUT ROWID;"
	"CREATE INDEX link_spells_by_end ON link_spells (until_ns, blind);";

const char *const schema_steps[] = {first, NULL};
