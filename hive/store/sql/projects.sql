-- name: lock
-- Publishing and deleting take turns, so that quotas hold and no source loses its contents.
SELECT FROM projects WHERE id = $1 FOR NO KEY UPDATE;

-- name: find_build
SELECT id FROM builds WHERE project = $1 AND build_id = $2;

-- name: add_build
INSERT INTO builds (project, build_id, fully_analysed, candidates, list_bytes)
VALUES ($1, $2, $3, $4, $5) RETURNING id;

-- name: add_release
-- A job that is run again adds nothing, so it cannot put an old commit after a newer one.
INSERT INTO releases (project, build, program, branch, commit, version)
SELECT $1, $2, $3, $4, $5, $6
WHERE NOT EXISTS (
  SELECT FROM releases
  WHERE (build, program, branch, commit, version) = ($2, $3, $4, $5, $6)
    AND (commit <> '' OR id = (SELECT max(id) FROM releases WHERE project = $1)));

-- name: add_symbols
INSERT INTO symbol_tables (build, module, body) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: add_source
WITH contents AS (
  INSERT INTO source_contents (project, hash, contents) VALUES ($1, sha256($4), $4)
  ON CONFLICT DO NOTHING
)
INSERT INTO sources (build, path, hash) VALUES ($2, $3, sha256($4)) ON CONFLICT DO NOTHING;

-- name: usage
SELECT (SELECT count(*) FROM builds WHERE project = $1),
       (SELECT coalesce(sum(list_bytes), 0)::bigint FROM builds WHERE project = $1)
     + (SELECT coalesce(sum(octet_length(contents)), 0) FROM source_contents WHERE project = $1)
     + (SELECT coalesce(sum(octet_length(body)), 0)
        FROM symbol_tables JOIN builds ON id = build WHERE project = $1);

-- name: describe
SELECT name, steering_halted,
       (SELECT coalesce(sum(octet_length(body)), 0) FROM batches
        WHERE project = $1 AND NOT folded
          AND build_id NOT IN (SELECT build_id FROM builds WHERE project = $1))
FROM projects WHERE id = $1;

-- name: builds
SELECT build_id, program, branch, commit, version, unix_time(published_at),
       candidates, reports
FROM published_builds WHERE project = $1 ORDER BY release DESC;

-- name: testers
SELECT t.id, k.name, t.reports, unix_time(t.last_seen),
       t.revoked_at IS NOT NULL, t.withdrawn
FROM testers t JOIN tokens k ON k.id = t.token
WHERE t.project = $1 ORDER BY t.last_seen DESC, t.id LIMIT $2;

-- name: revoked_testers
SELECT id FROM testers WHERE project = $1 AND revoked_at IS NOT NULL;

-- name: halt
UPDATE projects SET steering_halted = $2 WHERE id = $1;

-- name: delete_build
WITH gone AS (DELETE FROM builds WHERE project = $1 AND id = $2 RETURNING build_id)
DELETE FROM batches
-- The last condition names the two indexes.
WHERE project = $1 AND build_id = (SELECT build_id FROM gone) AND (folded OR NOT folded);

-- name: delete_sources
DELETE FROM sources WHERE build = (SELECT id FROM builds WHERE project = $1 AND id = $2);

-- name: delete_unused_contents
DELETE FROM source_contents c
WHERE project = $1 AND NOT EXISTS (
  SELECT FROM sources s JOIN builds b ON b.id = s.build WHERE s.hash = c.hash AND b.project = $1);

-- name: delete_unpublished
DELETE FROM batches
WHERE project = $1 AND NOT folded
  AND build_id NOT IN (SELECT build_id FROM builds WHERE project = $1);
