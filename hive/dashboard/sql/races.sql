-- name: outdated_builds
SELECT b.id AS build, b.project, b.revision, m.modules
FROM builds b
LEFT JOIN indexed_builds i ON i.build = b.id,
LATERAL (SELECT count(*) AS modules FROM symbol_tables WHERE build = b.id) m
WHERE (i.revision, i.modules) IS DISTINCT FROM (b.revision, m.modules)
ORDER BY b.id DESC;

-- name: proven_candidates
SELECT id FROM candidates WHERE build = $1 AND standing = 1;

-- name: claim
-- Replicas take turns on this row, and one that has fallen behind changes nothing.
INSERT INTO indexed_builds AS i (build, revision, modules, accesses) VALUES ($1, $2, $3, $4)
ON CONFLICT (build) DO UPDATE SET revision = $2, modules = $3
WHERE (i.revision, i.modules) < ($2, $3)
RETURNING build;

-- name: replace
WITH proven AS (
  SELECT id, position, candidates, verdict, harm, suppressed, files, lower(search) AS search,
         to_timestamp(first_seen) AS first_seen, to_timestamp(last_seen) AS last_seen,
         summary, decode(report, 'base64') AS report
  FROM json_to_recordset($3) AS r (
    id bigint, position integer, candidates bigint[], verdict text, harm text, suppressed boolean,
    files text[], search text, first_seen bigint, last_seen bigint, summary json, report text)
), withdrawn AS (
  DELETE FROM races WHERE build = $2 AND id NOT IN (SELECT id FROM proven)
), known AS (
  INSERT INTO known_races (project, id, verdict, first_seen, announce_at)
  SELECT $1, id, verdict, first_seen, (SELECT now() FROM webhooks WHERE project = $1)
  FROM proven WHERE NOT suppressed
  ON CONFLICT DO NOTHING
)
INSERT INTO races AS r (build, id, position, candidates, verdict, harm, suppressed, files, search,
                        first_seen, last_seen, summary, report)
SELECT $2, * FROM proven
ON CONFLICT (build, id) DO UPDATE
SET (position, candidates, harm, suppressed, files, search, first_seen, last_seen, summary, report) =
    (excluded.position, excluded.candidates, excluded.harm, excluded.suppressed, excluded.files,
     excluded.search, excluded.first_seen, excluded.last_seen, excluded.summary, excluded.report)
WHERE (r.position, r.report) <> (excluded.position, excluded.report);

-- name: next_announcement
-- Taking a call puts off the next try, so a replica that dies in it loses nothing. Tries are spread
-- over more than a day.
WITH due AS (
  UPDATE known_races k
  SET attempts = attempts + 1,
      announce_at = CASE WHEN attempts < 12 THEN now() + interval '30 seconds' * 2 ^ attempts END
  WHERE (project, id) = (SELECT project, id FROM known_races WHERE announce_at <= now()
                         ORDER BY announce_at LIMIT 1 FOR UPDATE SKIP LOCKED)
  RETURNING project, id
)
SELECT due.project, due.id, p.name, w.url, w.secret, w.origin, r.summary, r.build
FROM due
JOIN projects p ON p.id = due.project
LEFT JOIN webhooks w USING (project)
LEFT JOIN LATERAL (
  SELECT summary, hex_id(b.build_id) AS build FROM races JOIN builds b ON b.id = races.build
  WHERE b.project = due.project AND races.id = due.id AND NOT suppressed
  ORDER BY first_seen LIMIT 1
) r ON true;

-- name: announced
UPDATE known_races SET announce_at = NULL WHERE project = $1 AND id = $2;

-- name: record_call
UPDATE webhooks SET last_call = now(), last_result = $2 WHERE project = $1;
