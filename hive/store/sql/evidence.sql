-- name: add_receipts
-- In one order, so that two replicas that were sent the same reports cannot deadlock.
INSERT INTO receipts SELECT id FROM unnest($1::uuid[]) id ORDER BY id
ON CONFLICT DO NOTHING RETURNING uuid_send(id);

-- name: add_batch
INSERT INTO batches (project, build_id, body) VALUES ($1, $2, $3);
