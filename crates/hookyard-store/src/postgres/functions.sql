-- The hot path. A batch calls publish, transition, advance and claim as it needs them, all in one transaction and
-- one round trip. Each begins by taking the locks of the whole batch, so that one call alone can be a batch.
--
-- A session keeps the plans that it made while the tables were empty. So each function turns off the
-- scans that would not last, and looks rows up in subqueries, whose order the planner cannot change.

CREATE FUNCTION hookyard.now_ms() RETURNS bigint LANGUAGE sql STABLE
    AS $$ SELECT (date_part('epoch', statement_timestamp()) * 1000)::bigint $$;

-- Makes the transaction durable whatever the server's default, and keeps it from holding others up for
-- long, even if its node freezes.
CREATE FUNCTION hookyard.begin_write() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('lock_timeout', '5s', true), set_config('idle_in_transaction_session_timeout', '2s', true),
        CASE WHEN current_setting('synchronous_commit') <> 'remote_apply'
            THEN set_config('synchronous_commit', 'on', true) END;
END $$;

-- A batch holds its tenants' locks shared before it reads their versions, and an edit holds one
-- exclusively.
CREATE FUNCTION hookyard.tenant_lock(number bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    AS $$ SELECT x'686f6f6b00000000'::bigint + number $$;

-- Held exclusively while old messages are removed, and shared by whatever may give one new work. It is taken
-- before any tenant's lock.
CREATE FUNCTION hookyard.removal_lock() RETURNS bigint LANGUAGE sql IMMUTABLE
    AS $$ SELECT x'686f6f6b72656d76'::bigint $$;

-- The node's own lock makes a batch that is run again wait until its first run has ended, either way.
-- A batch that changes an endpoint's chains is alone with them. Both arrays are sorted.
CREATE TYPE hookyard.locks AS (node bigint, revives boolean, tenants bigint[], ordered bigint[]);

CREATE FUNCTION hookyard.begin_batch(locks hookyard.locks) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'default_transaction_isolation has changed';
    END IF;
    PERFORM hookyard.begin_write(), pg_advisory_xact_lock(locks.node),
        CASE WHEN locks.revives THEN pg_advisory_xact_lock_shared(hookyard.removal_lock()) END;
    PERFORM pg_advisory_xact_lock_shared(hookyard.tenant_lock(unnest(locks.tenants)));
    IF locks.ordered <> '{}' THEN
        PERFORM pg_advisory_xact_lock(x'686f6f6b00010000'::bigint + unnest(locks.ordered));
    END IF;
END $$;

CREATE TYPE hookyard.new_message AS (
    id uuid, tenant bigint, version bigint, source text, event_type text, event_id text, standing text, size integer,
    delivery_count integer, details text, sealed_headers bytea, dedupe_key bytea, dedupe_ms bigint, signed_key bytea,
    signed_ms bigint, deliver_at bigint
);

-- The version of a tenant that some of the messages were routed by.
CREATE TYPE hookyard.routing AS (tenant bigint, version bigint);

CREATE TYPE hookyard.new_delivery AS (
    message uuid, ordinal integer, tenant bigint, endpoint bigint, size integer, lease_ms bigint, not_before bigint,
    chain bytea, ordering text, version bytea
);

-- With held set, only the delivery of that ordinal was refused, and only its lease.
CREATE TYPE hookyard.refusal AS (message uuid, is_stale boolean, first_use uuid, first_count integer, held integer);

-- Takes the keys of messages, and returns those that did not get theirs: repeats with the first use of their
-- key, and copies of other signed bytes with none.
CREATE FUNCTION hookyard.take_keys(messages hookyard.new_message[], stale uuid[]) RETURNS hookyard.refusal[]
LANGUAGE plpgsql AS $$
DECLARE
    now_ms bigint := hookyard.now_ms();
    signed record;
    refusals hookyard.refusal[];
BEGIN
    -- In key order, so that two batches cannot deadlock. Of equal keys, the first wins. A message with signed
    -- bytes needs two keys or none, so here it only locks them, by rows that have already expired.
    INSERT INTO hookyard.dedupe_keys AS k
    SELECT DISTINCT ON (m.tenant, hash) m.tenant, hash, m.id, m.delivery_count,
           CASE WHEN m.signed_key IS NULL THEN now_ms + m.dedupe_ms ELSE 0 END
    FROM unnest(messages) WITH ORDINALITY m, LATERAL (VALUES (m.dedupe_key), (m.signed_key)) AS keys (hash)
    WHERE hash IS NOT NULL AND m.id NOT IN (SELECT unnest(stale))
    ORDER BY m.tenant, hash, m.ordinality
    ON CONFLICT (tenant, hash) DO UPDATE
    SET message = excluded.message, delivery_count = excluded.delivery_count, expires_at = excluded.expires_at
    WHERE k.expires_at <= now_ms;

    FOR signed IN
        SELECT id, tenant, delivery_count, dedupe_key, dedupe_ms, signed_key, signed_ms FROM unnest(messages)
        WHERE signed_key IS NOT NULL AND id NOT IN (SELECT unnest(stale))
    LOOP
        -- The coalesce keeps the planner off the index by expiry.
        UPDATE hookyard.dedupe_keys SET message = signed.id, expires_at = now_ms + signed.signed_ms
        WHERE tenant = signed.tenant AND hash = signed.signed_key AND coalesce(expires_at <= now_ms, false);
        CONTINUE WHEN NOT FOUND;
        UPDATE hookyard.dedupe_keys
        SET message = signed.id, delivery_count = signed.delivery_count, expires_at = now_ms + signed.dedupe_ms
        WHERE tenant = signed.tenant AND hash = signed.dedupe_key AND coalesce(expires_at <= now_ms, false);
    END LOOP;

    -- Only a later statement can see a winner that committed while the insert waited for it. The latest
    -- repeat's id keeps a batch that is run again from counting twice. A key can outlive its message.
    WITH refused AS (
        SELECT m.id, m.tenant, m.source, CASE WHEN k.holds THEN k.message END AS first_use, k.delivery_count
        FROM unnest(messages) m, LATERAL (
            SELECT *, coalesce(expires_at > now_ms, true) AS holds FROM hookyard.dedupe_keys
            WHERE tenant = m.tenant AND hash = m.dedupe_key LIMIT 1) k
        WHERE (k.message <> m.id OR k.expires_at = 0) AND m.id NOT IN (SELECT unnest(stale))
    ), counted AS (
        INSERT INTO hookyard.repeats AS r
        SELECT first_use, tenant, count(*), (array_agg(id ORDER BY id DESC))[1] FROM refused
        WHERE source IS NOT NULL AND (first_use IN (SELECT id FROM unnest(messages))
            OR (SELECT true FROM hookyard.messages WHERE id = first_use AND tenant = refused.tenant))
        GROUP BY first_use, tenant ORDER BY first_use
        ON CONFLICT (message, tenant) DO UPDATE SET count = r.count + excluded.count, latest = excluded.latest
        WHERE r.latest <> excluded.latest
    )
    SELECT array_agg((id, false, first_use, delivery_count, NULL)::hookyard.refusal) INTO refusals FROM refused;
    RETURN refusals;
END $$;

-- Queues new deliveries in their chains, in the order given.
CREATE FUNCTION hookyard.join_chains(node text, deliveries hookyard.new_delivery[], skipped uuid[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    now_ms bigint := hookyard.now_ms();
BEGIN
    WITH joiners AS MATERIALIZED (
        SELECT d.*, row_number() OVER (PARTITION BY d.endpoint, d.chain ORDER BY d.ordinality) AS rank,
            (SELECT max(turn) FROM hookyard.queue WHERE endpoint = d.endpoint AND chain = d.chain AND turn IS NOT NULL) AS last
        FROM unnest(deliveries) WITH ORDINALITY d WHERE d.chain IS NOT NULL AND d.message NOT IN (SELECT unnest(skipped))
    ), placed AS MATERIALIZED (
        SELECT j.*, rank = 1 AND last IS NULL
            AND (SELECT turn FROM hookyard.history WHERE endpoint = j.endpoint AND chain = j.chain AND turn IS NOT NULL LIMIT 1) IS NULL
            AND (j.version IS NULL OR coalesce(j.version >= (
                SELECT newest FROM hookyard.versions WHERE (tenant, endpoint, chain) = (j.tenant, j.endpoint, j.chain)), true)
            ) AS is_head
        FROM joiners j
    )
    INSERT INTO hookyard.queue
    SELECT message, ordinal, tenant, endpoint, size,
           CASE WHEN is_head AND lease_ms IS NOT NULL THEN 'delivering' ELSE 'pending' END, 0, 0, 0, 0, 0, NULL, NULL,
           chain, ordering, version, CASE WHEN is_head THEN 0 ELSE coalesce(last, 0) + rank END,
           CASE WHEN is_head THEN greatest(now_ms + coalesce(lease_ms, 0), not_before) END,
           CASE WHEN is_head AND lease_ms IS NOT NULL THEN node END, not_before
    FROM placed;
END $$;

-- Returns the messages that it did not store. Payloads travel apart, so that only the insert copies them.
CREATE FUNCTION hookyard.publish(
    locks hookyard.locks, node text, rerun boolean, routings hookyard.routing[], messages hookyard.new_message[],
    payloads bytea[], deliveries hookyard.new_delivery[], any_keyed boolean, any_ordered boolean
) RETURNS SETOF hookyard.refusal LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET work_mem = '64MB' AS $$
DECLARE
    stored_before uuid[] := '{}';
    outdated hookyard.routing[];
    stale uuid[] := '{}';
    refusals hookyard.refusal[];
    skipped uuid[];
BEGIN
    PERFORM hookyard.begin_batch(locks);
    IF rerun THEN
        -- The first run may be on the primary alone. A commit waits for a synchronous standby only if it wrote
        -- something, and a row's lock is written.
        PERFORM FROM hookyard.installation WHERE id = 1 FOR KEY SHARE;
        stored_before := ARRAY(
            SELECT m.id FROM unnest(messages) m
            WHERE (SELECT true FROM hookyard.messages WHERE tenant = m.tenant AND id = m.id));
    END IF;

    outdated := ARRAY(
        SELECT r FROM unnest(routings) r
        WHERE r.version - (SELECT types_version FROM hookyard.installation WHERE id = 1)
              IS DISTINCT FROM (SELECT version FROM hookyard.tenants WHERE id = r.tenant));
    IF outdated <> '{}' THEN
        stale := ARRAY(
            SELECT m.id FROM unnest(messages) m
            WHERE (m.tenant, m.version) IN (SELECT * FROM unnest(outdated)) AND m.id <> ALL (stored_before));
        RETURN QUERY SELECT unnest(stale), true, NULL::uuid, NULL::integer, NULL::integer;
    END IF;
    skipped := stored_before || stale;
    IF any_keyed THEN
        refusals := hookyard.take_keys(messages, stale);
    END IF;
    IF refusals IS NOT NULL THEN
        skipped := skipped || ARRAY(SELECT message FROM unnest(refusals));
        RETURN QUERY SELECT * FROM unnest(refusals);
    END IF;

    WITH stored AS (
        INSERT INTO hookyard.messages
        SELECT m.id, m.tenant, m.source, m.event_type, m.event_id, m.standing, m.size, m.delivery_count,
               CASE WHEN m.dedupe_ms IS NULL THEN m.dedupe_key END, m.deliver_at, m.details, m.sealed_headers,
               payloads[m.ordinality]
        FROM unnest(messages) WITH ORDINALITY m WHERE m.id NOT IN (SELECT unnest(skipped))
    )
    INSERT INTO hookyard.queue
    SELECT d.message, d.ordinal, d.tenant, d.endpoint, d.size,
           CASE WHEN d.lease_ms IS NULL THEN 'pending' ELSE 'delivering' END, 0, 0, 0, 0, 0, NULL, NULL,
           NULL, NULL, NULL, NULL, greatest((SELECT hookyard.now_ms()) + coalesce(d.lease_ms, 0), d.not_before),
           CASE WHEN d.lease_ms IS NOT NULL THEN node END, d.not_before
    FROM unnest(deliveries) d WHERE d.chain IS NULL AND d.message NOT IN (SELECT unnest(skipped));

    IF any_ordered THEN
        PERFORM hookyard.join_chains(node, deliveries, skipped);
        -- Read back, so that a batch that is run again learns what its first run did.
        RETURN QUERY SELECT d.message, false, NULL::uuid, NULL::integer, d.ordinal FROM unnest(deliveries) d
        WHERE d.chain IS NOT NULL AND d.lease_ms IS NOT NULL AND (
            SELECT status = 'delivering' AND fence = 0 FROM hookyard.queue
            WHERE (message, tenant, ordinal) = (d.message, d.tenant, d.ordinal)) IS NOT TRUE;
    END IF;
END $$;

CREATE TYPE hookyard.transition AS (
    was_finished boolean, seen_fence bigint, seen_version bigint, is_finished boolean, wait_ms bigint,
    message uuid, ordinal integer, tenant bigint, endpoint bigint, size integer, status text, fence bigint,
    attempts integer, forgiven integer, expiries integer, replays integer, last_http_status integer, last_error text,
    chain bytea, ordering text, link_version bytea, turn bigint, joins boolean
);

CREATE TYPE hookyard.new_attempt AS (
    transition integer, recorded_when_late boolean, id uuid, number integer, outcome text, started_at bigint,
    duration_ms integer, worker text, actor text, http_status integer, error text, request_sent boolean,
    sealed_response bytea
);

-- Returns the places, from 1, of the transitions that have applied, now or in an earlier run. owners has each of their
-- tenants once.
CREATE FUNCTION hookyard.transition(
    locks hookyard.locks, owners bigint[], transitions hookyard.transition[], new_attempts hookyard.new_attempt[]
) RETURNS SETOF bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET enable_nestloop = off SET enable_mergejoin = off SET work_mem = '64MB' AS $$
BEGIN
    PERFORM hookyard.begin_batch(locks);
    RETURN QUERY
    WITH living AS MATERIALIZED (
        SELECT tenant, (SELECT version FROM hookyard.tenants WHERE id = tenant AND wrapped_key IS NOT NULL) AS version
        FROM unnest(owners) tenant
    ), wanted AS MATERIALIZED (
        SELECT t.*, version FROM unnest(transitions) WITH ORDINALITY t JOIN living USING (tenant)
        WHERE version IS NOT NULL
    ), allowed AS NOT MATERIALIZED (
        SELECT * FROM wanted WHERE version = coalesce(seen_version, version)
    ), from_queue AS (
        -- Rows are deleted in the order of their addresses, so that two batches cannot deadlock.
        DELETE FROM hookyard.queue WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM hookyard.queue
                    WHERE (message, tenant, ordinal, fence) = (t.message, t.tenant, t.ordinal, t.seen_fence))
            FROM allowed t WHERE NOT t.was_finished))
        RETURNING message, ordinal, fence AS seen_fence
    ), from_history AS (
        DELETE FROM hookyard.history WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM hookyard.history
                    WHERE (message, tenant, ordinal, fence) = (t.message, t.tenant, t.ordinal, t.seen_fence))
            FROM allowed t WHERE t.was_finished))
        RETURNING message, ordinal, fence AS seen_fence
    ), applied AS (
        SELECT min(ordinality) AS place
        FROM allowed JOIN (TABLE from_queue UNION ALL TABLE from_history) removed USING (message, ordinal, seen_fence)
        GROUP BY message, ordinal
    ), to_queue AS (
        INSERT INTO hookyard.queue
        SELECT message, ordinal, tenant, endpoint, size, status, fence, attempts, forgiven, expiries, replays,
               last_http_status, last_error, chain, ordering, link_version,
               CASE WHEN joins THEN ordinality + (
                   SELECT coalesce(max(turn), 0) FROM hookyard.queue
                   WHERE endpoint = w.endpoint AND chain = w.chain AND turn IS NOT NULL) ELSE turn END,
               CASE WHEN NOT joins THEN (SELECT hookyard.now_ms()) + wait_ms END, NULL,
               CASE WHEN joins AND wait_ms > 0 THEN hookyard.now_ms() + wait_ms END
        FROM wanted w JOIN applied ON place = ordinality WHERE NOT is_finished
    ), to_history AS (
        INSERT INTO hookyard.history
        SELECT message, ordinal, tenant, endpoint, size, status, fence, attempts, forgiven, expiries, replays,
               last_http_status, last_error, chain, ordering, link_version, turn, (SELECT hookyard.now_ms())
        FROM wanted JOIN applied ON place = ordinality WHERE is_finished
    ), entries AS MATERIALIZED (
        SELECT t.message, t.ordinal, t.tenant, a.*, place IS NULL AS late, CASE WHEN place IS NULL THEN (
            SELECT late FROM hookyard.attempts
            WHERE (message, tenant, ordinal, id) = (t.message, t.tenant, t.ordinal, a.id)) END AS was_late_before,
            -- Null if the message was removed while the request was in flight.
            CASE WHEN place IS NULL THEN (
                SELECT length(sealed_payload) = 0 FROM hookyard.messages WHERE id = t.message AND tenant = t.tenant
            ) ELSE false END AS is_erased
        FROM unnest(new_attempts) a JOIN wanted t ON t.ordinality = a.transition LEFT JOIN applied ON place = a.transition
    ), recorded AS (
        INSERT INTO hookyard.attempts
        SELECT message, ordinal, tenant, id, CASE WHEN NOT late THEN number END, outcome, late, started_at, duration_ms,
               worker, actor, http_status, error, request_sent, CASE WHEN NOT is_erased THEN sealed_response END
        FROM entries WHERE NOT late OR (recorded_when_late AND was_late_before IS NULL AND is_erased IS NOT NULL)
    )
    SELECT place FROM applied UNION ALL SELECT transition FROM entries WHERE NOT was_late_before;
END $$;

CREATE TYPE hookyard.chain AS (tenant bigint, endpoint bigint, hash bytea, has_versions boolean);

-- Notes each chain's newest version, cancels the older ones that wait, and gives the chain a head if it lacks one.
-- Returns the places of the chains that got one. Each cancellation is recorded under the id `entry`.
CREATE FUNCTION hookyard.advance(
    locks hookyard.locks, chains hookyard.chain[], any_versions boolean, entry uuid, reason text
) RETURNS SETOF bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET enable_sort = off AS $$
DECLARE
    now_ms bigint := hookyard.now_ms();
BEGIN
    PERFORM hookyard.begin_batch(locks);
    IF any_versions THEN
        INSERT INTO hookyard.versions AS v
        SELECT c.tenant, c.endpoint, c.hash, q.version, q.message FROM unnest(chains) c, LATERAL (
            SELECT version, message FROM hookyard.queue
            WHERE endpoint = c.endpoint AND chain = c.hash AND version IS NOT NULL ORDER BY version DESC LIMIT 1) q
        WHERE c.has_versions
        ON CONFLICT (tenant, endpoint, chain) DO UPDATE
        SET newest = excluded.newest, message = excluded.message, expires_at = NULL WHERE v.newest < excluded.newest;

        -- One that a claim takes in the meantime is in flight, and is superseded if it comes back.
        WITH older AS (
            DELETE FROM hookyard.queue WHERE ctid = ANY (ARRAY(
                SELECT unnest(ARRAY(
                    SELECT ctid FROM hookyard.queue
                    WHERE endpoint = c.endpoint AND chain = c.hash AND status || '' <> 'delivering'
                      AND ordering <> 'forced' AND version < (
                        SELECT newest FROM hookyard.versions WHERE (tenant, endpoint, chain) = (c.tenant, c.endpoint, c.hash))))
                FROM unnest(chains) c WHERE c.has_versions))
            RETURNING *
        ), cancelled AS (
            INSERT INTO hookyard.history
            SELECT message, ordinal, tenant, endpoint, size, 'cancelled', fence + 1, attempts, forgiven, expiries, replays,
                   last_http_status, reason, chain, ordering, version, NULL, now_ms FROM older
        )
        INSERT INTO hookyard.attempts (message, ordinal, tenant, id, outcome, late, started_at, error)
        SELECT message, ordinal, tenant, entry, 'superseded', false, now_ms, reason FROM older;
    END IF;

    RETURN QUERY
    WITH heads AS MATERIALIZED (
        SELECT c.ordinality, q.address FROM unnest(chains) WITH ORDINALITY c, LATERAL (
            SELECT ctid AS address, due_at FROM hookyard.queue
            WHERE endpoint = c.endpoint AND chain = c.hash AND turn IS NOT NULL ORDER BY turn LIMIT 1) q
        WHERE CASE WHEN q.due_at IS NULL THEN (
            SELECT turn FROM hookyard.history WHERE endpoint = c.endpoint AND chain = c.hash AND turn IS NOT NULL LIMIT 1
        ) IS NULL END
    ), promoted AS (
        UPDATE hookyard.queue SET due_at = greatest(now_ms, not_before) WHERE ctid = ANY (ARRAY(SELECT address FROM heads))
    )
    SELECT ordinality FROM heads;
END $$;

CREATE TYPE hookyard.claim AS (tenant bigint, endpoint bigint, count bigint, bytes bigint, floor bigint, pull_ms bigint);

-- Returns, for each claim on an active endpoint, the deliveries that it leased and then the first that is
-- left waiting, which is all nulls where there is none. ready_at is when the endpoint's limits allow another.
CREATE FUNCTION hookyard.claim(
    locks hookyard.locks, node text, default_lease_ms bigint, claims hookyard.claim[], processors text[],
    catch_up_us bigint, longest_probe_ms bigint, when_full_ms bigint
) RETURNS TABLE (
    place bigint, now_ms bigint, tenant_key text, tenant_version bigint, lease_ms bigint, is_braked boolean,
    max_concurrency bigint, ready_at bigint, delivery hookyard.queue
) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET enable_sort = off AS $$
DECLARE
    claim record;
    pace record;
    now_us bigint := hookyard.now_ms() * 1000;
    start_us bigint;
    earliest bigint;
    room bigint;
    taken bigint;
BEGIN
    PERFORM hookyard.begin_batch(locks);
    now_ms := now_us / 1000;
    FOR claim IN
        SELECT c.*, t.key, t.version, e.lease_ms, e.most_leased, e.probe_ms IS NOT NULL AS is_braked,
               coalesce(e.most_leased, e.interval_us, e.probe_ms) IS NOT NULL AS is_paced
        FROM unnest(claims) WITH ORDINALITY c,
            LATERAL (SELECT * FROM hookyard.tenants WHERE id = c.tenant LIMIT 1) t,
            LATERAL (SELECT * FROM hookyard.endpoints WHERE id = c.endpoint LIMIT 1) e
        WHERE e.tenant = c.tenant AND e.status = 'active' AND (e.pull = 1) = (c.pull_ms IS NOT NULL) AND t.key IS NOT NULL
          AND (e.processor IS NULL OR e.processor = ANY (processors))
    LOOP
        place := claim.ordinality;
        tenant_key := claim.key;
        tenant_version := claim.version;
        lease_ms := coalesce(claim.pull_ms, claim.lease_ms, default_lease_ms);
        is_braked := claim.is_braked;
        max_concurrency := claim.most_leased;
        ready_at := 0;
        earliest := claim.floor;

        IF claim.is_paced THEN
            -- One node at a time keeps an endpoint's account. Another gets nothing, and asks again.
            SELECT interval_us, probe_ms, free_at_us INTO pace FROM hookyard.endpoints
            WHERE id = claim.endpoint FOR NO KEY UPDATE SKIP LOCKED;
            -- A short lag is made up, and idle time is not.
            start_us := CASE WHEN pace.free_at_us >= now_us - catch_up_us THEN pace.free_at_us
                             ELSE now_us - catch_up_us / pace.interval_us * pace.interval_us END;
            claim.count := least(claim.count, CASE
                WHEN NOT FOUND OR pace.free_at_us > now_us THEN 0
                WHEN pace.probe_ms IS NOT NULL THEN 1
                ELSE (now_us - start_us) / pace.interval_us + 1 END);
            room := NULL;
            IF claim.most_leased IS NOT NULL THEN
                SELECT greatest(claim.most_leased - count(*), 0) INTO room FROM hookyard.queue
                WHERE endpoint = claim.endpoint AND status = 'delivering' AND fence > 0;
                claim.count := least(claim.count, room);
            END IF;
            IF pace.probe_ms IS NOT NULL THEN
                claim.bytes := 1::bigint << 62;
                earliest := coalesce(
                    (SELECT max(due_at) FROM (
                         SELECT due_at FROM hookyard.queue
                         WHERE tenant = claim.tenant AND endpoint = claim.endpoint AND status = 'pending'
                         ORDER BY message DESC LIMIT 1000) untried WHERE due_at <= now_ms),
                    (SELECT max(due_at) FROM hookyard.queue
                     WHERE endpoint = claim.endpoint AND status <> 'delivering' AND due_at BETWEEN claim.floor AND now_ms));
            END IF;
        END IF;

        RETURN QUERY
        WITH due AS (
            SELECT ctid AS address, size FROM hookyard.queue
            WHERE endpoint = claim.endpoint AND tenant = claim.tenant AND status <> 'delivering'
              AND due_at BETWEEN earliest AND now_ms
            ORDER BY due_at, message LIMIT claim.count FOR UPDATE SKIP LOCKED
        ), removed AS (
            DELETE FROM hookyard.queue WHERE ctid = ANY (ARRAY(
                SELECT address FROM (SELECT address, sum(size) OVER (ROWS UNBOUNDED PRECEDING) AS bytes FROM due) running
                WHERE bytes <= claim.bytes))
            RETURNING *
        )
        INSERT INTO hookyard.queue AS leased
        SELECT message, ordinal, tenant, endpoint, size, 'delivering', fence + 1, attempts, forgiven, expiries, replays,
               last_http_status, last_error, chain, ordering, version, turn, now_ms + lease_ms, node
        FROM removed
        RETURNING place, now_ms, tenant_key, tenant_version, lease_ms, is_braked, max_concurrency, ready_at, leased;
        GET DIAGNOSTICS taken = ROW_COUNT;

        IF claim.is_paced THEN
            IF taken > 0 AND coalesce(pace.interval_us, pace.probe_ms) IS NOT NULL THEN
                UPDATE hookyard.endpoints
                SET free_at_us = CASE WHEN probe_ms IS NULL THEN start_us + interval_us * taken
                                      ELSE now_us + greatest(interval_us, probe_ms * 1000) END,
                    probe_ms = CASE WHEN probe_ms IS NOT NULL THEN least(probe_ms * 2, longest_probe_ms) END
                WHERE id = claim.endpoint RETURNING free_at_us INTO pace.free_at_us;
            END IF;
            ready_at := greatest(0, (pace.free_at_us + 999) / 1000, CASE WHEN taken = room THEN now_ms + when_full_ms END);
        END IF;

        SELECT * INTO delivery FROM hookyard.queue
        WHERE endpoint = claim.endpoint AND tenant = claim.tenant AND status <> 'delivering' AND due_at >= claim.floor
        ORDER BY due_at, message LIMIT 1;
        RETURN NEXT;
    END LOOP;
END $$;
