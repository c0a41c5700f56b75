-- Evidence says with which commands it was measured, and what its job asked.
UPDATE facts SET record = json_patch(record, (
    SELECT json_object(
        'conditions', json_object('setup', setup_of(request)),
        'attempt', CASE
            WHEN json_extract(request, '$.test_id') = json_extract(facts.record, '$.test')
            AND json_extract(result, '$.outcome') NOT IN ('failed', 'unsupported')
            THEN json_object(
                'kind', json_extract(request, '$.kind'),
                'commit', CASE WHEN json_extract(request, '$.of_suspect')
                    THEN json_extract(request, '$.range.compare') ELSE '' END,
                'is_final', json(CASE WHEN json_extract(result, '$.out_of_budget')
                    THEN 'false' ELSE 'true' END)
            )
        END
    ) FROM jobs WHERE jobs.id = json_extract(facts.record, '$.job')
))
WHERE kind = 'evidence' AND json_extract(record, '$.job') IN (SELECT id FROM jobs);
