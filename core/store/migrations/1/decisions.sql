-- What a triager decided about an issue. `subject` is a test's id, or '' for the whole issue.
-- `record` is JSON whose type follows from `kind`.
CREATE TABLE decisions (
    issue TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (kind, issue, subject)
);

CREATE TABLE evidence (
    id INTEGER PRIMARY KEY,
    issue TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX evidence_by_issue ON evidence (issue);
