-- What was measured, decided or observed about an issue. `subject` is a test's id, or '' for the
-- whole issue; for evidence it is the fact's first id. `record` is JSON whose type follows from
-- `kind`, or NULL once the fact was taken back. Each write gets an `id` that no other journal has.
CREATE TABLE facts (
    issue TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    record TEXT,
    id TEXT NOT NULL,
    author TEXT NOT NULL,
    at REAL NOT NULL,
    UNIQUE (issue, kind, subject)
);
CREATE INDEX facts_by_kind ON facts (kind);

-- The issues whose facts or approvals have changed, in order. The cache knows how far it has read.
CREATE TABLE touches (revision INTEGER PRIMARY KEY AUTOINCREMENT, issue TEXT NOT NULL UNIQUE);
CREATE TABLE identity (id TEXT NOT NULL);
INSERT INTO identity VALUES (lower(hex(randomblob(8))));

INSERT INTO facts
SELECT issue, kind, subject, record, lower(hex(randomblob(12))),
    coalesce(json_extract(record, '$.by'), ''), coalesce(json_extract(record, '$.at'), 0)
FROM decisions ORDER BY rowid;
DROP TABLE decisions;

-- Format 1 stored copies of one test's measurement for other tests. They are derived now.
DELETE FROM evidence WHERE json_extract(record, '$.stand_in') != ''
    OR issue != (SELECT jobs.issue FROM jobs WHERE jobs.id = json_extract(record, '$.job'));
UPDATE evidence SET record = json_set(record, '$.job_token', coalesce(
    (SELECT token FROM jobs WHERE jobs.id = json_extract(record, '$.job')), ''
));
-- Facts are read in the order of `at` and `id`, which must keep the order that they had.
INSERT INTO facts
SELECT issue, 'evidence', printf('%08x', id) || lower(hex(randomblob(8))), record, '',
    coalesce(json_extract(record, '$.by'), ''),
    max(coalesce(json_extract(record, '$.at'), 0)) OVER (PARTITION BY issue ORDER BY id)
FROM evidence ORDER BY id;
UPDATE facts SET id = subject WHERE kind = 'evidence';

-- A measured issue that we closed may be the source of what was copied.
INSERT OR IGNORE INTO facts
SELECT issue, 'closed', '', touched_at, lower(hex(randomblob(12))), '', touched_at FROM approvals
WHERE state = 'done' AND issue IN (SELECT issue FROM evidence) AND EXISTS (
    SELECT 1 FROM json_each(record, '$.plan.steps') WHERE json_extract(value, '$.kind') = 'close'
);
DROP TABLE evidence;

UPDATE approvals SET record = json_set(record, '$.token', lower(hex(randomblob(12))));
