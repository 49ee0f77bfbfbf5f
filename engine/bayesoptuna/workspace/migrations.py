"""The database's formats. Each step leads from the format before it, and a released step is never edited."""

_FIRST_SCHEMA = """
CREATE TABLE tables (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    size INTEGER NOT NULL,
    created REAL NOT NULL,
    is_whole INTEGER NOT NULL,
    author TEXT NOT NULL DEFAULT ''
);
CREATE TABLE comparisons (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    created REAL NOT NULL,
    is_race INTEGER NOT NULL
);
CREATE TABLE members (
    comparison_id TEXT NOT NULL REFERENCES comparisons ON DELETE CASCADE,
    run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    label TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    PRIMARY KEY (comparison_id, run_id)
);
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    author TEXT NOT NULL,
    created REAL NOT NULL,
    owner TEXT NOT NULL,
    race_id TEXT REFERENCES comparisons,
    table_id TEXT REFERENCES tables,
    read_options TEXT,
    -- The rest repeats what the events say, so that a list of runs need not read them.
    model TEXT NOT NULL,
    engine TEXT NOT NULL,
    metric TEXT NOT NULL,
    n_trials INTEGER,
    time_budget REAL,
    state TEXT NOT NULL DEFAULT 'queued',
    trial_count INTEGER NOT NULL DEFAULT 0,
    elapsed REAL NOT NULL DEFAULT 0,
    best_score REAL,
    best_event INTEGER,
    improvements TEXT NOT NULL DEFAULT '[]',
    last_event INTEGER NOT NULL DEFAULT 0,
    -- The event with which it last joined the queue.
    queued_at INTEGER NOT NULL DEFAULT 0,
    -- How often a runner has taken it up since it last made progress.
    fruitless_starts INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX runs_by_state ON runs (state);
CREATE INDEX runs_by_last_event ON runs (last_event);
CREATE INDEX members_by_run ON members (run_id);
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind TEXT NOT NULL,
    at REAL NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX events_by_run ON events (run_id, id);
CREATE INDEX rare_events_by_run ON events (run_id, id) WHERE kind != 'trial';
CREATE INDEX lessons ON events (run_id, id) WHERE kind = 'lesson';
CREATE TABLE commands (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind TEXT NOT NULL,
    author TEXT,
    data TEXT
);
CREATE INDEX commands_by_run ON commands (run_id);
CREATE TABLE accounts (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    role TEXT NOT NULL,
    password_hash TEXT NOT NULL,
    -- It is in each of the account's cookies, so a new one logs them all out.
    stamp TEXT NOT NULL
)
"""

# Release 0.1.0 shuffled rows unless told otherwise, put a two-digit year last, and took a dollar sign to mean a decimal
# point. Its runs now say so, and therefore keep their splits and their tables.
_SETTINGS_OF_0_1 = """
UPDATE events SET data = json_set(data, '$.config.split', 'shuffle', '$.data.split_rule', json_object(
    'group_column', json_extract(data, '$.config.group_column'),
    'group_repeats', json_extract(data, '$.config.group_repeats'),
    'time_column', json_extract(data, '$.config.time_column')
)) WHERE kind = 'plan' AND json_type(data, '$.data') = 'object';
CREATE TEMPORARY VIEW notices AS
SELECT run_id, json_extract(data, '$.code') AS code, json_extract(data, '$.message') AS message
FROM events WHERE kind = 'notice';
UPDATE runs SET read_options = json_insert(read_options, '$.day_first', json('true'))
WHERE id IN (SELECT run_id FROM notices WHERE code = 'date_order' AND message LIKE '%''day/month''.');
UPDATE runs SET read_options = json_insert(read_options, '$.day_first', json('false'))
WHERE id IN (SELECT run_id FROM notices WHERE code = 'date_order' AND message LIKE '%''month/day''.');
UPDATE runs SET read_options = json_insert(read_options, '$.decimal', '.')
WHERE id IN (SELECT run_id FROM notices WHERE code = 'units_removed' AND message GLOB '*''[$£¥]''*')
AND id NOT IN (SELECT run_id FROM notices WHERE code = 'decimal_comma');
DROP VIEW notices
"""

_RUNS_FROM_ELSEWHERE = """
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    name TEXT NOT NULL,
    created REAL NOT NULL,
    hash TEXT NOT NULL UNIQUE
);
-- How many of its events each program has sent to a run, and when it was last heard from.
CREATE TABLE writers (
    run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    id TEXT NOT NULL,
    count INTEGER NOT NULL,
    seen REAL NOT NULL,
    PRIMARY KEY (run_id, id)
);
-- A program elsewhere acknowledges commands by their ids, so those must never be used again.
CREATE TABLE new_commands (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind TEXT NOT NULL,
    author TEXT,
    data TEXT
);
INSERT INTO new_commands SELECT * FROM commands;
DROP TABLE commands;
ALTER TABLE new_commands RENAME TO commands;
CREATE INDEX commands_by_run ON commands (run_id);
CREATE INDEX curves ON events (run_id) WHERE kind = 'curve';
-- An upload is offered again only once it has been read.
ALTER TABLE tables ADD COLUMN was_read INTEGER NOT NULL DEFAULT 0;
UPDATE tables SET was_read = 1
"""

_LOGINS = """
-- A login counts for as long as its account has this stamp.
CREATE TABLE logins (id TEXT PRIMARY KEY, stamp TEXT NOT NULL, created REAL NOT NULL)
"""

# Keyed by the format that each step leads to. The first released format is 2.
MIGRATIONS = {2: _FIRST_SCHEMA, 3: _SETTINGS_OF_0_1, 4: _RUNS_FROM_ELSEWHERE, 5: _LOGINS}
FORMAT_VERSION = max(MIGRATIONS)
