-- name: due
SELECT b.id, coalesce(waiting.bytes, 0)
FROM builds b, LATERAL (
  SELECT sum(octet_length(body)) AS bytes FROM batches
  WHERE (project, build_id) = (b.project, b.build_id) AND NOT folded) waiting
WHERE b.stale OR waiting.bytes IS NOT NULL;

-- name: expiring
SELECT b.id FROM builds b
WHERE (SELECT received_at FROM batches
       WHERE (project, build_id) = (b.project, b.build_id) AND folded
       ORDER BY id LIMIT 1) < to_timestamp($1);

-- name: lock
SELECT project, build_id, stale, tally, reports FROM builds WHERE id = $1 FOR NO KEY UPDATE;

-- name: try_lock
SELECT project, build_id, stale, tally, reports FROM builds WHERE id = $1 AND NOT stale
FOR NO KEY UPDATE SKIP LOCKED;

-- name: last_batch
SELECT coalesce(max(id), 0) FROM batches WHERE (project, build_id) = ($1, $2) AND NOT folded;

-- name: withdrawn
SELECT true, id FROM testers WHERE project = $1 AND revoked_at IS NOT NULL AND withdrawn
UNION ALL
SELECT false, id FROM tokens WHERE coalesce(project, $1) = $1 AND withdrawn;

-- name: page
-- The next batches after $4, up to about 4 MiB.
SELECT id, unix_time(received_at), body
FROM (SELECT *, sum(octet_length(body)) OVER (ORDER BY id) - octet_length(body) AS before
      FROM (SELECT * FROM batches
            WHERE (project, build_id) = ($1, $2) AND folded = $3 AND id > $4
            ORDER BY id LIMIT 1000) next) sized
WHERE before < 4 << 20 ORDER BY id;

-- name: mark_folded
UPDATE batches SET folded = true WHERE id = ANY ($1::bigint[]);

-- name: delete_batches
DELETE FROM batches WHERE id = ANY ($1::bigint[]);

-- name: count_testers
-- In the order of the testers, so that the folds of two builds cannot deadlock.
WITH sent AS (
  SELECT * FROM unnest($3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[],
                       $8::bigint[], $9::bigint[], $10::bigint[])
    AS sent (tester, token, first_seen, last_seen, reports, executions, cpu, overhead)
), contributed AS (
  INSERT INTO contributions (build, tester, token) SELECT $2, tester, token FROM sent
  ON CONFLICT DO NOTHING
)
INSERT INTO testers AS t (project, id, token, first_seen, last_seen, reports, executions,
                          cpu_micros, overhead_micros)
SELECT $1, tester, max(token), to_timestamp(min(first_seen)), to_timestamp(max(last_seen)),
       sum(reports), sum(executions), sum(cpu), sum(overhead)
FROM sent GROUP BY tester ORDER BY tester
ON CONFLICT (project, id) DO UPDATE SET
  token = excluded.token,
  first_seen = least(t.first_seen, excluded.first_seen),
  last_seen = greatest(t.last_seen, excluded.last_seen),
  reports = t.reports + excluded.reports,
  executions = t.executions + excluded.executions,
  -- Both terms are below 2^62, so no tester can stop the folds with an overflow.
  cpu_micros = least(t.cpu_micros + excluded.cpu_micros, 1::bigint << 61),
  overhead_micros = least(t.overhead_micros + excluded.overhead_micros, 1::bigint << 61);

-- name: tallied
SELECT id FROM candidates WHERE build = $1 AND revision > 0;

-- name: save_build
UPDATE builds SET revision = revision + 1, stale = false, tally = $2, reports = $3,
  executions = $4, failed_executions = $5, cpu_micros = $6, overhead_micros = $7
WHERE id = $1 RETURNING revision;

-- name: save_candidates
UPDATE candidates c SET revision = $2, tally = n.tally, verdict = n.verdict, reached = n.reached
FROM unnest($3::bigint[], $4::bytea[], $5::text[], $6::bigint[]) AS n (id, tally, verdict, reached)
WHERE c.build = $1 AND c.id = n.id;

-- name: expired_page
SELECT tester, token, expired, expired_reports FROM contributions
WHERE build = $1 AND expired_reports > 0 AND ($2::bigint IS NULL OR (tester, token) > ($2, $3))
ORDER BY tester, token LIMIT 100;

-- name: expired
SELECT expired FROM contributions WHERE (build, tester, token) = ($1, $2, $3);

-- name: save_expired
UPDATE contributions SET expired = $4, expired_reports = expired_reports + $5
WHERE (build, tester, token) = ($1, $2, $3);
