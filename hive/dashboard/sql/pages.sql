-- name: projects
-- $1 is the viewer's project, or 0 for all.
SELECT p.name, b.version, unix_time(b.published_at) AS published,
       coalesce(b.candidates, 0) AS candidates,
       (SELECT count(*) FROM races
        WHERE build = b.id AND verdict = 'TRUE_RACE' AND NOT suppressed) AS races
FROM projects p LEFT JOIN published_builds b
  ON b.id = (SELECT build FROM releases WHERE project = p.id ORDER BY id DESC LIMIT 1)
WHERE $1::bigint IN (0, p.id) ORDER BY p.name;

-- name: builds
-- The newest $2, and the one that is asked for however old it is.
SELECT b.id AS key, hex_id(b.build_id) AS id, b.program, b.branch, b.commit, b.version,
       concat_ws(' ', nullif(b.program, ''),
                 coalesce(nullif(b.version, ''), nullif(left(b.commit, 10), ''),
                          left(hex_id(b.build_id), 8)),
                 '(' || nullif(b.branch, '') || ')') AS label,
       unix_time(b.published_at) AS published, b.candidates, b.reports, b.executions,
       b.failed_executions AS "failedExecutions", b.fully_analysed AS "fullyAnalysed",
       b.cpu_micros / 1e6 AS "cpuSeconds", b.overhead_micros / 1e6 AS "overheadSeconds",
       100.0 * b.overhead_micros / nullif(b.cpu_micros, 0) AS "overheadPercent"
FROM published_builds b
WHERE b.id IN ((SELECT build FROM releases WHERE project = $1
                GROUP BY build ORDER BY max(id) DESC LIMIT $2)
               UNION SELECT id FROM builds WHERE project = $1 AND build_id = $3)
ORDER BY b.release DESC;

-- name: verdicts
-- And the files with the most untested candidates, from the same pass over the build.
WITH counted AS (
  SELECT verdict, CASE WHEN verdict = 'UNTESTED' THEN file END AS file, count(*) AS candidates
  FROM candidates WHERE build = $1 GROUP BY 1, 2
)
SELECT (SELECT coalesce(json_object_agg(verdict, total), '{}')
        FROM (SELECT verdict, sum(candidates) AS total FROM counted GROUP BY verdict) v) AS verdicts,
       (SELECT coalesce(json_agg(f), '[]')
        FROM (SELECT file, candidates FROM counted WHERE verdict = 'UNTESTED'
              ORDER BY candidates DESC, file LIMIT 8) f) AS "unreachedFiles";

-- name: totals
SELECT proven.*,
       (SELECT coalesce(max(accesses), 0) FROM indexed_builds WHERE build = $2) AS accesses,
       (SELECT count(*) FROM testers
        WHERE project = $1 AND last_seen > now() - interval '1 day') AS "activeTesters",
       (SELECT count(*) FROM testers WHERE project = $1) AS testers,
       is_starting_balance(b.overhead_micros, b.cpu_micros, crowd.size) AS "startingBalance",
       b.overhead_micros / 1e6 / greatest(crowd.size, 1) AS "overheadPerTester"
FROM builds b, (SELECT count(DISTINCT tester) AS size FROM contributions WHERE build = $2) crowd,
     (SELECT count(*) FILTER (WHERE verdict = 'TRUE_RACE') AS races,
             count(*) FILTER (WHERE verdict = 'VIOLATED') AS violations,
             count(*) FILTER (WHERE harm <> 'NO_HARM') AS harmful
      FROM races WHERE build = $2 AND NOT suppressed) proven
WHERE b.id = $2;

-- name: races_by_day
-- How many races had been proven by the end of each of the last 30 days.
WITH days AS (
  SELECT generate_series(date_trunc('day', now(), 'UTC') - interval '696 hours',
                         date_trunc('day', now(), 'UTC'), '24 hours') AS day
), proven AS (
  SELECT date_trunc('day', first_seen, 'UTC') AS day, count(*)
  FROM known_races WHERE project = $1 AND verdict = 'TRUE_RACE' GROUP BY 1
)
SELECT to_char(d.day AT TIME ZONE 'UTC', 'YYYY-MM-DD') AS day,
       (SELECT coalesce(sum(count), 0)::bigint FROM proven WHERE day <= d.day) AS races
FROM days d ORDER BY d.day;

-- name: races_by_build
SELECT build AS key, count(*) AS races, count(*) FILTER (WHERE harm <> 'NO_HARM') AS harmful
FROM races
WHERE build IN (SELECT json_array_elements_text($1)::bigint)
  AND verdict = 'TRUE_RACE' AND NOT suppressed
GROUP BY build;

-- name: races
-- Filters: $3 harm, $4 file, $5 triage, $6 search, $9 verdict. An empty one passes everything.
-- It is back if it was marked fixed before this build, or an earlier build was rid of it.
SELECT summary, triage, total, violations, suppressed,
       marked_fixed OR EXISTS (
         SELECT FROM unnest(candidates) own (id), LATERAL (
           SELECT last_release FROM race_history
           WHERE project = $1 AND candidate = own.id AND state = 'REGRESSED' OFFSET 0) h
         JOIN releases ON releases.id = h.last_release AND releases.build = $2) AS regressed
FROM (
  SELECT r.summary, r.candidates, r.position, coalesce(t.state, 'open') AS triage,
         count(*) OVER () AS total,
         count(*) FILTER (WHERE r.verdict = 'VIOLATED') OVER () AS violations,
         count(*) FILTER (WHERE r.suppressed) OVER () AS suppressed,
         coalesce(t.state = 'fixed' AND t.created_at < (
           SELECT min(published_at) FROM releases WHERE build = $2), false) AS marked_fixed
  FROM races r LEFT JOIN triage t ON t.project = $1 AND t.subject = r.id
  WHERE r.build = $2
    AND $9 IN ('', r.verdict)
    AND ($3 IN ('', r.harm) OR ($3 = 'ANY' AND r.harm <> 'NO_HARM'))
    AND strpos(array_to_string(r.files, E'\n'), $4) > 0
    AND $5 IN ('', coalesce(t.state, 'open'))
    AND strpos(r.search, lower($6)) > 0
  ORDER BY r.position
  LIMIT $7 OFFSET $8
) page ORDER BY position;

-- name: unproven
-- Filters: $3 verdict, $4 file, $5 triage, $6 search.
SELECT hex_id(c.id) AS id, c.location, c.verdict, c.rank, c.file, c.line, c.reached,
       coalesce((SELECT state FROM triage WHERE project = $1 AND subject = c.id), 'open') AS triage
FROM (
  SELECT id, location, verdict, standing, rank, file, line, reached FROM candidates
  WHERE build = $2 AND standing > 1
    AND ($3 = '' OR verdict = $3)
    AND ($4 = '' OR strpos(files, $4) > 0)
    AND ($5 = '' OR ($5 = 'open') <> (id IN (
      SELECT subject FROM triage
      WHERE project = $1 AND state <> 'open' AND $5 IN ('open', state))))
    AND ($6 = '' OR strpos(search, lower($6)) > 0 OR id = $9)
  ORDER BY standing, rank LIMIT $7 OFFSET $8
) c ORDER BY c.standing, c.rank;

-- name: builds_of_race
SELECT hex_id(b.build_id) AS id, unix_time(r.first_seen) AS "firstSeen",
       unix_time(r.last_seen) AS "lastSeen"
FROM races r JOIN published_builds b ON b.id = r.build
WHERE b.project = $1 AND r.id = $2 ORDER BY b.release DESC;

-- name: history
-- Of a candidate, on the branches that had it last.
SELECT h.program, h.branch, h.state, hex_id(b.build_id) AS "fixedBuild",
       coalesce(nullif(fix.version, ''), nullif(left(fix.commit, 10), ''),
                left(hex_id(b.build_id), 8)) AS "fixedIn"
FROM race_history h
LEFT JOIN releases fix ON fix.id = h.fixed_release
LEFT JOIN builds b ON b.id = fix.build
WHERE h.project = $1 AND h.candidate = $2 ORDER BY h.last_release DESC LIMIT 20;

-- name: race
SELECT report FROM races WHERE build = $1 AND id = $2;

-- name: races_of_candidate
SELECT r.summary, coalesce(t.state, 'open') AS triage, false AS regressed
FROM races r LEFT JOIN triage t ON t.project = $1 AND t.subject = r.id
WHERE r.build = $2 AND $3::bigint = ANY (r.candidates)
ORDER BY r.position LIMIT 100;

-- name: compare
-- $2 is the earlier build and $3 the later. A race is fixed only when its candidates are gone or
-- have tested clean, never because the later build's testers have not met it yet.
WITH changes AS (
  SELECT id, coalesce(head.summary, base.summary) AS summary,
         coalesce(head.position, base.position) AS position,
         CASE WHEN base.id IS NULL THEN 'new'
              WHEN head.id IS NOT NULL THEN 'remaining'
              WHEN (SELECT fully_analysed FROM builds WHERE id = $3) AND NOT EXISTS (
                SELECT FROM candidates WHERE build = $3 AND id = ANY (base.candidates)
                  AND verdict <> 'LIKELY_FALSE_POSITIVE') THEN 'fixed'
              ELSE 'unseen' END AS change
  FROM (SELECT * FROM races WHERE build = $2) base
  FULL JOIN (SELECT * FROM races WHERE build = $3) head USING (id)
  WHERE NOT coalesce(head.suppressed, base.suppressed)
), numbered AS (
  SELECT *, count(*) OVER (PARTITION BY change) AS total,
         row_number() OVER (PARTITION BY change ORDER BY position) AS number
  FROM changes
)
SELECT n.change, n.total, n.summary, coalesce(t.state, 'open') AS triage, false AS regressed
FROM numbered n LEFT JOIN triage t ON t.project = $1 AND t.subject = n.id
WHERE n.number <= $4 ORDER BY n.number;

-- name: triage_history
SELECT state, comment, author, unix_time(created_at) AS time FROM triage_events
WHERE project = $1 AND subject = $2 ORDER BY id DESC LIMIT 200;

-- name: triage
INSERT INTO triage_events (project, subject, state, comment, author)
SELECT $1, $2, $3, $4, $5
WHERE EXISTS (SELECT FROM known_races WHERE project = $1 AND id = $2)
   OR EXISTS (SELECT FROM builds b JOIN races r ON r.build = b.id AND r.id = $2 WHERE b.project = $1)
   OR EXISTS (SELECT FROM builds b JOIN candidates c ON c.build = b.id AND c.id = $2
              WHERE b.project = $1)
RETURNING id;

-- name: testers
SELECT hex_id(t.id) AS id, k.name AS token, t.reports, t.executions,
       unix_time(t.first_seen) AS "firstSeen", unix_time(t.last_seen) AS "lastSeen",
       100.0 * t.overhead_micros / nullif(t.cpu_micros, 0) AS "overheadPercent",
       t.overhead_micros / 1e6 AS "overheadSeconds", t.cpu_micros / 1e6 AS "cpuSeconds",
       is_starting_balance(t.overhead_micros, t.cpu_micros, 1) AS "startingBalance",
       t.revoked_at IS NOT NULL AS revoked, t.withdrawn
-- Cut to the page first, or each of a million testers would be formatted.
FROM (SELECT * FROM testers WHERE project = $1 ORDER BY last_seen DESC, id LIMIT $2 OFFSET $3) t
JOIN tokens k ON k.id = t.token ORDER BY t.last_seen DESC, t.id;

-- name: webhook
SELECT url, secret, unix_time(last_call) AS "lastCall", last_result AS "lastResult"
FROM webhooks WHERE project = $1;

-- name: set_webhook
INSERT INTO webhooks (project, url, secret, origin) VALUES ($1, $2, $3, $4)
ON CONFLICT (project) DO UPDATE SET url = $2, origin = $4, last_call = NULL, last_result = '';

-- name: remove_webhook
DELETE FROM webhooks WHERE project = $1;
