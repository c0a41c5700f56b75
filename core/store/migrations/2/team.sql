-- Facts that came from the team's record are public already. Our own pass a guard on their way out.
ALTER TABLE facts ADD COLUMN is_received INTEGER NOT NULL DEFAULT 0;
DROP INDEX facts_by_kind;
CREATE INDEX facts_by_kind ON facts (kind, at);
CREATE INDEX deeds_with_culprits ON facts (at)
WHERE kind = 'deed' AND (instr(record, '"culprits"') OR instr(record, '"undoes"'));

-- The issues of which the record may lack a fact. `id` changes with each further one.
CREATE TABLE unshared (issue TEXT PRIMARY KEY, id TEXT NOT NULL) WITHOUT ROWID;
