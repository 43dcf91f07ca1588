-- name: open
WITH expired AS (DELETE FROM sessions WHERE expires_at < now())
INSERT INTO sessions (hash, token, expires_at) VALUES ($1, $2, now() + make_interval(secs => $3));

-- name: find
SELECT token FROM sessions WHERE hash = $1 AND expires_at > now();

-- name: close
DELETE FROM sessions WHERE hash = $1;
