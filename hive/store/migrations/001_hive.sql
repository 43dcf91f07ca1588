-- Ids that are hashes (build_id, candidate, tester, module) are unsigned in the protocol, and are
-- stored with the same bits as bigint. Columns named `build` hold builds.id.

CREATE FUNCTION unix_time(at timestamptz) RETURNS bigint STABLE
RETURN floor(extract(epoch FROM at));

CREATE TABLE projects (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name text NOT NULL UNIQUE,
  -- Its tokens carry this, so that an agent can keep the evidence of two projects apart.
  tag text NOT NULL DEFAULT left(gen_random_uuid()::text, 8),
  steering_halted boolean NOT NULL DEFAULT false,
  created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE tokens (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  -- Null for an admin of the whole hive.
  project bigint REFERENCES projects,
  role text NOT NULL CHECK (role IN ('ADMIN', 'CI', 'TESTER', 'VIEWER')),
  name text NOT NULL,
  -- SHA-256. Tokens are long and random, so a slow hash would add nothing.
  hash bytea NOT NULL UNIQUE,
  created_at timestamptz NOT NULL DEFAULT now(),
  revoked_at timestamptz,
  withdrawn boolean NOT NULL DEFAULT false,
  CHECK (project IS NOT NULL OR role = 'ADMIN')
);
CREATE INDEX ON tokens (project);

-- Installations of the agent whose evidence has been counted.
CREATE TABLE testers (
  project bigint NOT NULL REFERENCES projects,
  id bigint NOT NULL,
  -- The one that it used last.
  token bigint NOT NULL,
  first_seen timestamptz NOT NULL,
  last_seen timestamptz NOT NULL,
  reports bigint NOT NULL,
  executions bigint NOT NULL,
  cpu_micros bigint NOT NULL,
  overhead_micros bigint NOT NULL,
  revoked_at timestamptz,
  withdrawn boolean NOT NULL DEFAULT false,
  PRIMARY KEY (project, id)
) WITH (fillfactor = 70);
CREATE INDEX ON testers (project) WHERE revoked_at IS NOT NULL;

-- Whoever changes a build's tallies holds the lock on its row.
CREATE TABLE builds (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  project bigint NOT NULL REFERENCES projects,
  build_id bigint NOT NULL,
  -- Every unit parsed, so a candidate that is absent is really gone.
  fully_analysed boolean NOT NULL,
  candidates integer NOT NULL,
  -- The size of its candidate list.
  list_bytes bigint NOT NULL,
  -- Grows whenever a tally changes.
  revision bigint NOT NULL DEFAULT 0,
  -- Evidence was withdrawn, and the tallies are yet to be worked out again.
  stale boolean NOT NULL DEFAULT false,
  -- An ExecutionTally, and the parts of it that queries need.
  tally bytea NOT NULL DEFAULT '',
  reports bigint NOT NULL DEFAULT 0,
  executions bigint NOT NULL DEFAULT 0,
  failed_executions bigint NOT NULL DEFAULT 0,
  cpu_micros bigint NOT NULL DEFAULT 0,
  overhead_micros bigint NOT NULL DEFAULT 0,
  UNIQUE (project, build_id)
);

-- Each body is a CandidateList. In the order of their parts they join into the build's.
CREATE TABLE candidate_lists (
  build bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
  part bigint NOT NULL,
  body bytea COMPRESSION lz4 NOT NULL,
  PRIMARY KEY (build, part)
);

-- The same build may be published on several branches, or again after a revert. A later release
-- has a greater id.
CREATE TABLE releases (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  project bigint NOT NULL REFERENCES projects,
  build bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
  program text NOT NULL,
  branch text NOT NULL,
  commit text NOT NULL,
  version text NOT NULL,
  published_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON releases (project, program, branch, id);
CREATE INDEX ON releases (build, id);

-- Each build as it was last published. Order by `release`.
CREATE VIEW published_builds AS
SELECT b.id, b.project, b.build_id, b.fully_analysed, b.candidates, b.reports, b.executions,
       b.failed_executions, b.cpu_micros, b.overhead_micros,
       r.id AS release, r.program, r.branch, r.commit, r.version, r.published_at
FROM builds b,
     LATERAL (SELECT * FROM releases WHERE build = b.id ORDER BY id DESC LIMIT 1) r;

-- No index holds a column that every trial changes, so most updates stay within their page.
CREATE TABLE candidates (
  build bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
  id bigint NOT NULL,
  rank integer NOT NULL,
  location text NOT NULL,
  -- Of the first site, and the files of all sites, one on each line.
  file text NOT NULL,
  line integer NOT NULL,
  files text NOT NULL,
  search text NOT NULL GENERATED ALWAYS AS (lower(location || E'\n' || file)) STORED,
  -- The name of the protocol's Verdict.
  verdict text NOT NULL,
  -- Lists show the lowest first.
  standing smallint NOT NULL GENERATED ALWAYS AS (
    CASE WHEN verdict IN ('TRUE_RACE', 'VIOLATED') THEN 1
         WHEN verdict = 'SUSPECTED' THEN 2
         WHEN verdict = 'SPIN_FLAG' THEN 3
         WHEN verdict = 'TESTING' THEN 4
         WHEN verdict = 'UNTESTED' THEN 5
         ELSE 6 END) STORED,
  -- Trials that reached both sides of a pair.
  reached bigint NOT NULL DEFAULT 0,
  -- A CandidateTally, and the build's revision when it last changed.
  tally bytea COMPRESSION lz4 NOT NULL DEFAULT '',
  revision bigint NOT NULL DEFAULT 0,
  PRIMARY KEY (build, id)
) WITH (fillfactor = 70);
CREATE INDEX ON candidates (build, standing, rank);
CREATE INDEX ON candidates (id) WHERE verdict IN ('TRUE_RACE', 'VIOLATED');

-- What became of each proven candidate on each branch of each program. It follows the order of
-- the releases and not of the evidence, so a proof on an old build reopens nothing.
CREATE VIEW race_history AS
WITH proven AS (
  SELECT r.project, r.program, r.branch, c.id AS candidate,
         min(r.id) AS first_release, max(r.id) AS last_release
  FROM candidates c JOIN releases r USING (build)
  WHERE c.verdict IN ('TRUE_RACE', 'VIOLATED')
  GROUP BY r.project, r.program, r.branch, c.id
)
SELECT p.*, clean.fixed_release,
       CASE WHEN clean.fixed_release IS NOT NULL THEN 'FIXED'
            WHEN clean.releases > 0 THEN 'REGRESSED'
            ELSE 'OPEN' END AS state
FROM proven p, LATERAL (
  SELECT count(*) AS releases, min(r.id) FILTER (WHERE r.id > p.last_release) AS fixed_release
  FROM releases r
  JOIN builds b ON b.id = r.build
  LEFT JOIN candidates c ON c.build = r.build AND c.id = p.candidate
  WHERE (r.project, r.program, r.branch) = (p.project, p.program, p.branch)
    AND r.id > p.first_release
    AND b.fully_analysed
    AND (c.id IS NULL OR c.verdict = 'LIKELY_FALSE_POSITIVE')
) clean;

CREATE TABLE symbol_tables (
  build bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
  module bigint NOT NULL,
  -- A SymbolTable.
  body bytea COMPRESSION lz4 NOT NULL,
  PRIMARY KEY (build, module)
);

-- The builds of a project share the files that did not change.
CREATE TABLE source_contents (
  project bigint NOT NULL REFERENCES projects,
  hash bytea NOT NULL,
  contents bytea COMPRESSION lz4 NOT NULL,
  PRIMARY KEY (project, hash)
);

CREATE TABLE sources (
  build bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
  path text NOT NULL,
  hash bytea NOT NULL,
  PRIMARY KEY (build, path)
);
CREATE INDEX ON sources (hash);

-- One row for every report ever acknowledged. Agents begin an id with a time, so new rows land
-- in a small part of the index however large it grows.
CREATE TABLE receipts (id uuid PRIMARY KEY);

-- Raw evidence. Its build need not be published yet.
CREATE TABLE batches (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  project bigint NOT NULL,
  build_id bigint NOT NULL,
  received_at timestamptz NOT NULL DEFAULT now(),
  -- Whether the tallies include it.
  folded boolean NOT NULL DEFAULT false,
  -- A ReportBatch.
  body bytea COMPRESSION lz4 NOT NULL
-- Folds search the rows that are not folded, so dead ones must not pile up as the table grows.
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000);
CREATE INDEX ON batches (project, build_id, id) WHERE folded;
CREATE INDEX ON batches (project, build_id, id) WHERE NOT folded;

-- Who has sent evidence on a build. When raw evidence expires it is folded into `expired` (a
-- BuildTally), so that the verdicts can still be worked out without any one tester or token.
CREATE TABLE contributions (
  build bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
  tester bigint NOT NULL,
  token bigint NOT NULL,
  expired bytea COMPRESSION lz4 NOT NULL DEFAULT '',
  expired_reports bigint NOT NULL DEFAULT 0,
  PRIMARY KEY (build, tester, token)
);
