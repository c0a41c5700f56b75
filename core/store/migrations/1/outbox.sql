-- The outbox and the audit trail. `record` is the whole Approval as JSON; the other columns
-- repeat what is searched for. A batch is what was approved while the outbox was never idle.
CREATE TABLE approvals (
    id INTEGER PRIMARY KEY,
    batch INTEGER NOT NULL,
    origin TEXT NOT NULL,
    issue TEXT NOT NULL,
    state TEXT NOT NULL,
    touched_at REAL NOT NULL,
    closed_as_noise_at REAL,
    record TEXT NOT NULL
);
CREATE INDEX approvals_by_issue ON approvals (issue, id, origin, state);
CREATE INDEX approvals_by_state ON approvals (state, batch);
CREATE INDEX approvals_by_batch ON approvals (batch);
CREATE INDEX approvals_closed_as_noise ON approvals (closed_as_noise_at, origin, issue);

-- The last hour's writes, which count against the rate limits whichever process sent them.
CREATE TABLE writes (id INTEGER PRIMARY KEY, at REAL NOT NULL);

CREATE TABLE executor (
    began INTEGER NOT NULL,     -- stays set after a kill; only the lock tells whether it lives
    held_until REAL NOT NULL,   -- GitHub's Retry-After
    waiting_until REAL NOT NULL,
    problem TEXT NOT NULL       -- why the last run stopped early
);
INSERT INTO executor VALUES (0, 0, 0, '');
