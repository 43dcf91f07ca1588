-- name: find
-- By hash, by id, or all those of a project.
SELECT t.id, p.name, t.role, t.name, unix_time(t.created_at),
       t.revoked_at IS NOT NULL, t.withdrawn, coalesce(t.project, 0)
FROM tokens t LEFT JOIN projects p ON p.id = t.project
WHERE t.hash = $1 OR t.id = $2 OR t.project = $3 OR ($3 = 0 AND t.project IS NULL)
ORDER BY t.id;

-- name: find_project
SELECT id FROM projects WHERE name = $1;

-- name: create_project
INSERT INTO projects (name) VALUES ($1) ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING tag;

-- name: create
INSERT INTO tokens (project, role, name, hash)
VALUES ((SELECT id FROM projects WHERE name = $1), $2, $3, $4)
ON CONFLICT DO NOTHING;

-- name: has_admin
SELECT EXISTS (SELECT FROM tokens WHERE project IS NULL AND revoked_at IS NULL);

-- name: revoke_token
UPDATE tokens SET revoked_at = coalesce(revoked_at, now()), withdrawn = withdrawn OR $3
WHERE coalesce(project, 0) = $1 AND id = $2;

-- name: revoke_tester
UPDATE testers SET revoked_at = coalesce(revoked_at, now()), withdrawn = withdrawn OR $3
WHERE project = $1 AND id = $2;

-- name: lock_builds
-- Waits for folds that began before the withdrawal, and so may count what it withdraws.
SELECT FROM builds WHERE project = $1 ORDER BY id FOR NO KEY UPDATE;

-- name: mark_stale
UPDATE builds b SET stale = true
WHERE project = $1
  AND EXISTS (SELECT FROM contributions WHERE build = b.id AND (token = $2 OR tester = $3));
