ALTER TABLE jobs ADD COLUMN service INTEGER NOT NULL DEFAULT 0;

CREATE TABLE tables (
	name     TEXT    PRIMARY KEY,
	uid      INTEGER NOT NULL,
	owner    TEXT    NOT NULL,
	path     TEXT    NOT NULL,
	created  INTEGER NOT NULL,

	everyone    INTEGER NOT NULL,
	user_names  BLOB,
	group_names BLOB
) STRICT, WITHOUT ROWID;

-- The latest queries to have ended.
CREATE TABLE queries (
	id         INTEGER PRIMARY KEY,
	user       TEXT    NOT NULL,
	by_token   INTEGER NOT NULL,
	pool       TEXT    NOT NULL,
	sql        TEXT    NOT NULL,
	submitted  INTEGER NOT NULL,
	state      TEXT    NOT NULL,
	error      TEXT,
	rows       INTEGER NOT NULL,
	scanned    INTEGER NOT NULL,
	wait       INTEGER NOT NULL,
	elapsed    INTEGER NOT NULL,
	cpu        INTEGER NOT NULL,
	peak_bytes INTEGER NOT NULL
) STRICT;

-- Every query that ever ended, added up by the minute in which it did.
CREATE TABLE query_ledger (
	minute_ms INTEGER NOT NULL,
	user      TEXT    NOT NULL,
	pool      TEXT    NOT NULL,
	queries   INTEGER NOT NULL,
	cpu       INTEGER NOT NULL,
	PRIMARY KEY (minute_ms, user, pool)
) STRICT, WITHOUT ROWID;
