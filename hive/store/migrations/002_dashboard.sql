-- What the dashboard keeps.

-- An id as users see it.
CREATE FUNCTION hex_id(id bigint) RETURNS text IMMUTABLE RETURN lpad(to_hex(id), 16, '0');

-- Whether overhead is mostly the second that each tester's budget starts with. A percentage then
-- says how short the runs were, and not what a tester pays.
CREATE FUNCTION is_starting_balance(overhead_micros bigint, cpu_micros bigint, testers bigint)
RETURNS boolean IMMUTABLE
RETURN overhead_micros > cpu_micros / 100 AND overhead_micros < testers * 2000000;

CREATE TABLE sessions (
  -- SHA-256 of the cookie.
  hash bytea PRIMARY KEY,
  token bigint NOT NULL REFERENCES tokens,
  expires_at timestamptz NOT NULL
);

-- The state of each build that its rows in `races` were worked out from.
CREATE TABLE indexed_builds (
  build bigint PRIMARY KEY REFERENCES builds ON DELETE CASCADE,
  revision bigint NOT NULL,
  modules bigint NOT NULL,
  -- How many accesses the analysis began with.
  accesses bigint NOT NULL
);

-- Each proven pair of lines, symbolised. Derived from the tallies, so that no page about races has
-- to load a build's candidate list.
CREATE TABLE races (
  build bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
  id bigint NOT NULL,
  -- Its place in lists.
  position integer NOT NULL,
  candidates bigint[] NOT NULL,
  -- TRUE_RACE, or VIOLATED for a line that broke a confinement.
  verdict text NOT NULL,
  harm text NOT NULL,
  -- By an annotation in the source. It is listed, and neither counted nor announced.
  suppressed boolean NOT NULL,
  files text[] NOT NULL,
  -- Names, files and source lines, in lower case.
  search text NOT NULL,
  first_seen timestamptz NOT NULL,
  last_seen timestamptz NOT NULL,
  -- What a list shows of it.
  summary json NOT NULL,
  -- A CandidateReport with no sites and this one race.
  report bytea COMPRESSION lz4 NOT NULL,
  PRIMARY KEY (build, id)
);
CREATE INDEX ON races (id);

-- Every race that a project has had, unless it was suppressed. Its first proof is announced once.
CREATE TABLE known_races (
  project bigint NOT NULL REFERENCES projects,
  id bigint NOT NULL,
  verdict text NOT NULL,
  first_seen timestamptz NOT NULL,
  -- When to call the webhook next. Null once that is done, given up or not wanted.
  announce_at timestamptz,
  attempts integer NOT NULL DEFAULT 0,
  PRIMARY KEY (project, id)
);
CREATE INDEX ON known_races (announce_at) WHERE announce_at IS NOT NULL;

CREATE TABLE webhooks (
  project bigint PRIMARY KEY REFERENCES projects,
  url text NOT NULL,
  -- Signs each call.
  secret text NOT NULL,
  -- Where the dashboard is reached, for links.
  origin text NOT NULL,
  last_call timestamptz,
  last_result text NOT NULL DEFAULT ''
);

-- `subject` is the id of a race or of a candidate, so triage follows it from build to build.
CREATE TABLE triage_events (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  project bigint NOT NULL REFERENCES projects,
  subject bigint NOT NULL,
  state text NOT NULL CHECK (state IN ('open', 'confirmed', 'intended', 'fixed')),
  comment text NOT NULL,
  author text NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON triage_events (project, subject, id DESC);

CREATE VIEW triage AS
SELECT DISTINCT ON (project, subject) project, subject, state, created_at
FROM triage_events ORDER BY project, subject, id DESC;
