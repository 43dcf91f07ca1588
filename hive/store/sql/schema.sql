-- name: lock
-- Replicas that start together take turns. The number is "racehive" in ASCII.
SELECT pg_advisory_xact_lock(8241978088254371429);

-- name: create
CREATE TABLE IF NOT EXISTS migrations (
  version integer PRIMARY KEY,
  applied_at timestamptz NOT NULL DEFAULT now()
);

-- name: version
SELECT coalesce(max(version), 0) FROM migrations;

-- name: record
INSERT INTO migrations (version) VALUES ($1);

-- name: session
-- An acknowledgement promises a durable commit. A replica that vanishes must not keep its locks.
SELECT set_config('client_min_messages', 'error', false),
       set_config('client_encoding', 'UTF8', false),
       set_config('jit', 'off', false),
       set_config('idle_in_transaction_session_timeout', '2min', false),
       set_config('synchronous_commit',
                  replace(current_setting('synchronous_commit'), 'off', 'on'), false);

-- name: snapshot
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;
