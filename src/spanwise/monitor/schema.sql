-- Times are seconds since 1970. No result is ever deleted.

CREATE TABLE structures (
    name TEXT PRIMARY KEY,
    added_s REAL NOT NULL,
    checked_s REAL,
    n_waiting INTEGER NOT NULL DEFAULT 0,
    -- Marks of how its files were read, and of all its settings, to notice a change by.
    reading TEXT,
    settings TEXT,
    problem TEXT,
    -- Set with every change of history, and cleared when alerts and summary have caught up.
    stale INTEGER NOT NULL DEFAULT 1,
    summary TEXT NOT NULL DEFAULT '{}'
);

CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    structure TEXT NOT NULL REFERENCES structures,
    path BLOB NOT NULL,
    size INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    digest TEXT,
    time_s REAL NOT NULL,
    -- Whether the file, its name or a manifest gave the time; if not, it is when the file was written.
    dated INTEGER NOT NULL DEFAULT 0,
    duration_s REAL,
    n_channels INTEGER,
    covariates TEXT NOT NULL DEFAULT '{}',
    -- Of a sweep: its energy by band, as JSON.
    bands TEXT,
    -- Why it is set aside.
    reason TEXT,
    -- The era whose reference it is part of. Such a file is never judged.
    reference_of INTEGER,
    pending INTEGER NOT NULL DEFAULT 1,
    -- Other bytes have taken its name; if they are the same recording, grown or corrected, it is also superseded.
    overwritten INTEGER NOT NULL DEFAULT 0,
    superseded INTEGER NOT NULL DEFAULT 0,
    -- The version whose result counts.
    version INTEGER
);
CREATE UNIQUE INDEX files_by_path ON files (structure, path) WHERE NOT overwritten;
CREATE INDEX files_by_time ON files (structure, time_s);
CREATE INDEX files_by_digest ON files (structure, digest);
CREATE INDEX pending_files ON files (structure, time_s) WHERE pending;

CREATE TABLE results (
    file INTEGER NOT NULL REFERENCES files,
    version INTEGER NOT NULL,
    judged_s REAL NOT NULL,
    -- The diagnosis's row, as JSON.
    answer TEXT NOT NULL,
    UNIQUE (file, version)
);

-- What people found. With a label it is an inspection's finding; without, the span of a new reference.
CREATE TABLE findings (
    id INTEGER PRIMARY KEY,
    structure TEXT NOT NULL REFERENCES structures,
    start_s REAL NOT NULL,
    stop_s REAL NOT NULL,
    label TEXT,
    note TEXT NOT NULL,
    from_sheet INTEGER NOT NULL,
    given_s REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'learnt', 'refused', 'withdrawn')),
    reason TEXT
);

CREATE TABLE versions (
    structure TEXT NOT NULL REFERENCES structures,
    number INTEGER NOT NULL,
    -- The finding that began its reference; 0 for that of the fleet file.
    era INTEGER NOT NULL,
    -- A mark of what it was made from, findings apart.
    base TEXT NOT NULL,
    findings TEXT NOT NULL,
    file TEXT NOT NULL,
    cause TEXT NOT NULL,
    made_s REAL NOT NULL,
    facts TEXT NOT NULL,
    PRIMARY KEY (structure, number)
);

CREATE TABLE digests (
    path BLOB PRIMARY KEY,
    size INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    digest TEXT NOT NULL
);

CREATE TABLE alerts (
    id INTEGER PRIMARY KEY,
    structure TEXT NOT NULL REFERENCES structures,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    start_s REAL NOT NULL,
    last_s REAL NOT NULL,
    ended INTEGER NOT NULL,
    text TEXT NOT NULL,
    raised_s REAL NOT NULL,
    acknowledged_s REAL,
    note TEXT NOT NULL DEFAULT ''
);
CREATE INDEX alerts_by_structure ON alerts (structure, kind);

-- A notice is written with its alert, in one transaction, and stays until the webhook has taken it.
CREATE TABLE notices (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    body TEXT NOT NULL,
    n_attempts INTEGER NOT NULL DEFAULT 0,
    due_s REAL NOT NULL DEFAULT 0,
    delivered_s REAL,
    error TEXT
);
CREATE INDEX undelivered ON notices (id) WHERE delivered_s IS NULL;
