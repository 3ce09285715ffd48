"""The layout of results.sqlite. A change here needs a new `FORMAT`, and a migration to it."""

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"HopW", "big")

CAMPAIGN_TABLES = """
CREATE TABLE facts (
    key  TEXT PRIMARY KEY,  -- a field of `Facts`, or their checksum
    json TEXT
);
CREATE TABLE inputs (
    reference TEXT,  -- how the design file names an input
    path      TEXT,  -- that file, or one that it includes, from its folder
    content   BLOB,
    PRIMARY KEY (reference, path)
);
CREATE TABLE audit (
    trial   INTEGER PRIMARY KEY,
    finding TEXT,  -- an `AuditResult`
    fast    TEXT,  -- what each engine gave
    ngspice TEXT
);
"""

TRIAL_TABLES = """
CREATE TABLE trials (
    point               INTEGER NOT NULL,
    trial               INTEGER NOT NULL,
    board               INTEGER NOT NULL,
    instance            INTEGER NOT NULL,
    neurons             TEXT    NOT NULL,  -- a JSON list of those that have a fault
    weight              REAL    NOT NULL,
    fingerprint         TEXT,              -- NULL only if it was migrated from format 1
    engine              TEXT    NOT NULL,
    status              TEXT    NOT NULL,
    valid               INTEGER NOT NULL,
    cost                REAL,              -- a score is NULL where a run has none
    quality             REAL,
    conditional_quality REAL,
    gap                 REAL,
    accuracy            REAL,
    error               REAL,
    margin              REAL,
    settling_time       REAL,              -- seconds
    power               REAL,              -- watts
    energy              REAL,              -- joules
    overcurrent         TEXT,
    reason              TEXT,
    attempts            TEXT    NOT NULL,
    PRIMARY KEY (point, trial)
) WITHOUT ROWID;
CREATE TABLE faults (
    point INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    place INTEGER NOT NULL,  -- its order within the trial, from 0
    name  TEXT    NOT NULL,  -- as --fault takes it
    part  TEXT,              -- a designator, which format 1 did not always keep
    PRIMARY KEY (point, trial, place)
) WITHOUT ROWID;
"""

NEW_FILE = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
{CAMPAIGN_TABLES}
{TRIAL_TABLES}
COMMIT;
"""
