-- `result` reads what `bdn_json` did, and gives the same mean. `bdn_json` outranked `wall_clock`.
UPDATE jobs SET request = json_set(
    request,
    '$.commands.result', json_extract(request, '$.commands.bdn_json'),
    '$.commands.wall_clock', json('false')
) WHERE json_extract(request, '$.commands.bdn_json') != '';
