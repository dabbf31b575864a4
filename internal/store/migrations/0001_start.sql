-- Times are nanoseconds since 1970, except in the ledger, where they are milliseconds.
-- Vcores and GPUs are in thousandths, and memory is in MiB.

CREATE TABLE marks (
	clock        INTEGER NOT NULL,
	last_job     INTEGER NOT NULL,
	last_attempt INTEGER NOT NULL
) STRICT;
INSERT INTO marks VALUES (0, 0, 0);

CREATE TABLE jobs (
	id          INTEGER PRIMARY KEY,
	user        TEXT    NOT NULL,
	name        TEXT    NOT NULL,
	vcores      INTEGER NOT NULL,
	memory      INTEGER NOT NULL,
	gpus        INTEGER NOT NULL,
	tasks       INTEGER NOT NULL,
	first_index INTEGER NOT NULL,
	array       INTEGER NOT NULL,
	time_limit  INTEGER NOT NULL,
	retries     INTEGER NOT NULL,
	priority    INTEGER NOT NULL,
	mode        TEXT    NOT NULL,
	burst       INTEGER NOT NULL,
	attached    INTEGER NOT NULL,
	submitted   INTEGER NOT NULL,

	pool        TEXT    NOT NULL,
	state       TEXT    NOT NULL,
	started     INTEGER NOT NULL,
	finished    INTEGER NOT NULL,
	attempt     INTEGER NOT NULL,
	next_task   INTEGER NOT NULL,
	returned    TEXT,
	succeeded   INTEGER NOT NULL,
	failed      INTEGER NOT NULL,
	preemptions INTEGER NOT NULL,
	cancelled   INTEGER NOT NULL,
	outcome     TEXT    NOT NULL,
	exit_code   INTEGER NOT NULL,
	cause       TEXT,

	vcore_seconds     REAL    NOT NULL,
	memory_mb_seconds REAL    NOT NULL,
	gpu_seconds       REAL    NOT NULL,
	cpu               INTEGER NOT NULL,
	peak_bytes        INTEGER NOT NULL
) STRICT;
CREATE INDEX jobs_by_end ON jobs (finished);

-- Apart from the jobs, whose rows are rewritten at every change and all read at every start.
CREATE TABLE commands (
	job          INTEGER PRIMARY KEY,
	uid          INTEGER NOT NULL,
	key          TEXT    NOT NULL,
	group_names  BLOB,
	admin        INTEGER NOT NULL,
	placement    TEXT,
	gid          INTEGER NOT NULL,
	gids         TEXT,
	umask        INTEGER NOT NULL,
	merge_output INTEGER NOT NULL,
	dir          TEXT    NOT NULL,
	argv         BLOB,
	env          BLOB
) STRICT;
CREATE UNIQUE INDEX commands_by_key ON commands (uid, key) WHERE key != '';

CREATE TABLE attempts (
	job          INTEGER NOT NULL,
	id           INTEGER NOT NULL,
	task         INTEGER NOT NULL,
	user         TEXT    NOT NULL,
	node         TEXT    NOT NULL,
	vcores       INTEGER NOT NULL,
	memory       INTEGER NOT NULL,
	gpus         INTEGER NOT NULL,
	gpu_ids      BLOB,
	started      INTEGER NOT NULL,

	number       INTEGER NOT NULL,
	failures     INTEGER NOT NULL,
	killed       INTEGER NOT NULL,
	burst        INTEGER NOT NULL,
	worker       TEXT    NOT NULL,
	pool         TEXT    NOT NULL,
	kept_vcores  INTEGER NOT NULL,
	since        INTEGER NOT NULL,
	ran          INTEGER NOT NULL,
	stopping     TEXT    NOT NULL,
	gave_way_to  INTEGER NOT NULL,
	outcome      TEXT    NOT NULL,
	again        INTEGER NOT NULL,
	exit_code    INTEGER NOT NULL,
	cpu          INTEGER NOT NULL,
	peak_bytes   INTEGER NOT NULL,
	output_bytes INTEGER NOT NULL,
	PRIMARY KEY (job, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX attempts_live ON attempts (job) WHERE outcome = '';

-- It refers to no other table, so that it can outlive them.
CREATE TABLE ledger (
	attempt    INTEGER NOT NULL,
	from_ms    INTEGER NOT NULL,
	to_ms      INTEGER NOT NULL,
	job        INTEGER NOT NULL,
	user       TEXT    NOT NULL,
	pool       TEXT    NOT NULL,
	vcores     INTEGER NOT NULL,
	memory     INTEGER NOT NULL,
	gpus       INTEGER NOT NULL,
	lost       INTEGER NOT NULL,
	cpu        INTEGER NOT NULL,
	peak_bytes INTEGER NOT NULL,
	PRIMARY KEY (attempt, from_ms)
) STRICT, WITHOUT ROWID;
CREATE INDEX ledger_by_end ON ledger (to_ms);

CREATE TABLE recent_usage (
	as_of INTEGER NOT NULL,
	usage TEXT
) STRICT;
INSERT INTO recent_usage VALUES (0, NULL);

CREATE TABLE tokens (
	id      TEXT    PRIMARY KEY,
	hash    BLOB    NOT NULL,
	uid     INTEGER NOT NULL,
	user    TEXT    NOT NULL,
	name    TEXT    NOT NULL,
	created INTEGER NOT NULL,
	expires INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE configs (
	version INTEGER PRIMARY KEY,
	applied INTEGER NOT NULL,
	user    TEXT    NOT NULL,
	source  TEXT    NOT NULL,
	file    TEXT    NOT NULL,
	summary TEXT    NOT NULL,
	text    TEXT    NOT NULL
) STRICT;

CREATE TABLE config_file (
	path TEXT NOT NULL,
	text TEXT NOT NULL
) STRICT;
INSERT INTO config_file VALUES ('', '');
