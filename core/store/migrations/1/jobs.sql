-- `request`, `budget`, `progress`, `result` and every `record` are JSON.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    issue TEXT NOT NULL,
    token TEXT NOT NULL,  -- marks the job's processes on any machine
    request TEXT NOT NULL,
    budget TEXT NOT NULL,
    progress TEXT NOT NULL,
    result TEXT,
    created_at REAL NOT NULL,
    ended_at REAL,
    spawned_at REAL,  -- set until the new process holds the job's lock
    cancelling INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX jobs_by_issue ON jobs (issue);

CREATE TABLE job_launches (
    job INTEGER NOT NULL REFERENCES jobs,
    round INTEGER NOT NULL,
    position INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (job, round, position)
);

CREATE TABLE job_builds (
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL REFERENCES jobs,
    record TEXT NOT NULL
);
CREATE INDEX job_builds_by_job ON job_builds (job);

-- Whatever else a job must find again: its commits, its round, a host's remote work.
CREATE TABLE job_notes (
    job INTEGER NOT NULL REFERENCES jobs,
    name TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (job, name)
);
