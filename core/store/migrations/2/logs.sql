-- Comments repeat evidence, so what a failed build or run wrote stays with its job alone.
UPDATE facts SET record = without_logs(record, (
    SELECT json_group_array(DISTINCT json_extract(failed.record, '$.problem')) FROM (
        SELECT job, record FROM job_builds UNION ALL SELECT job, record FROM job_launches
    ) AS failed
    WHERE job = json_extract(facts.record, '$.job') AND json_extract(failed.record, '$.problem') != ''
))
WHERE kind = 'evidence' AND json_extract(record, '$.job') IN (
    SELECT id FROM jobs WHERE coalesce(json_extract(result, '$.outcome'), '') != 'failed'
);
