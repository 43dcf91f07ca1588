-- name: find
SELECT id FROM published_builds WHERE project = $1 AND $2::bigint IN (0, build_id)
ORDER BY release DESC LIMIT 1;

-- name: executions
SELECT tally, revision FROM builds WHERE id = $1;

-- name: changed_tallies
SELECT id, tally FROM candidates WHERE build = $1 AND revision > $2;

-- name: some_tallies
SELECT id, tally FROM candidates WHERE build = $1 AND id = ANY ($2::bigint[]);

-- name: source
SELECT c.contents
FROM sources s
JOIN builds b ON b.id = s.build
JOIN source_contents c ON c.project = b.project AND c.hash = s.hash
WHERE s.build = $1 AND s.path = $2;

-- name: all_parts
SELECT body FROM candidate_lists WHERE build = $1 ORDER BY part;

-- name: some_parts
SELECT body FROM candidate_lists WHERE build = $1 AND part = ANY ($2::bigint[]);

-- name: rank
SELECT rank FROM candidates WHERE build = $1 AND id = $2;

-- name: count_symbols
SELECT count(*) FROM symbol_tables WHERE build = $1;

-- name: symbols
SELECT body FROM symbol_tables WHERE build = $1 ORDER BY module;
