-- Every request to a site is a job. Kind and JobState in core/jobs.py name these numbers:
-- kind:  0 fetch, 1 probe, 2 robots.txt, 3 subrequest, 4 revisit, 5 asset
-- state: 0 queued, 1 leased, 2 due later, 3 too far, 4 done, 5 shelved
-- An admitted job has its place in the page limit and its site's budget, or needs none.
-- Only a fetch stays when it is done. Any other job that is done stays only to count deaths.
CREATE TABLE jobs (
    id          INTEGER PRIMARY KEY,
    kind        INTEGER NOT NULL,
    state       INTEGER NOT NULL,
    admitted    INTEGER NOT NULL DEFAULT 0,
    host        TEXT NOT NULL,
    url         TEXT NOT NULL,
    subject     TEXT NOT NULL DEFAULT '',
    merit       REAL NOT NULL DEFAULT 0,
    support     REAL NOT NULL DEFAULT 0,
    sightings   INTEGER NOT NULL DEFAULT 1,
    arrival     INTEGER NOT NULL,
    depth       INTEGER NOT NULL DEFAULT 0,
    seed        INTEGER,
    parent      INTEGER,
    detour      INTEGER NOT NULL DEFAULT 0, -- off-topic hops in a row that led here
    from_barren INTEGER NOT NULL DEFAULT 0, -- the page that led here may be a trap's
    evidence    BLOB,    -- see storage/evidence.py
    on_topic    INTEGER, -- set when done
    attempts    INTEGER NOT NULL DEFAULT 0,
    redirects   INTEGER NOT NULL DEFAULT 0,
    due         REAL,
    rank        REAL AS (4000 * (kind = 2) + 2000 * admitted + merit + support / sightings),
    deaths      INTEGER NOT NULL DEFAULT 0, -- of the process, while the job was leased
    source      INTEGER -- a page that can bring the link back, or NULL if it may not be dropped
);
CREATE INDEX jobs_queued ON jobs (host, rank DESC, arrival) WHERE state = 0;
CREATE INDEX jobs_later ON jobs (due) WHERE state = 2;
CREATE INDEX jobs_too_deep ON jobs (host, depth, detour) WHERE state = 3;
CREATE INDEX jobs_shelved ON jobs (host) WHERE state = 5;
CREATE INDEX jobs_admitted ON jobs (host) WHERE admitted = 1;
CREATE INDEX jobs_seeds ON jobs (arrival) WHERE state = 0 AND admitted = 0 AND merit >= 1000;

-- Counts of jobs, which the triggers below keep up to date.
CREATE TABLE job_counts (
    kind  INTEGER NOT NULL,
    state INTEGER NOT NULL,
    jobs  INTEGER NOT NULL,
    PRIMARY KEY (kind, state)
) WITHOUT ROWID;
CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN
    INSERT INTO job_counts VALUES (new.kind, new.state, 1) ON CONFLICT DO UPDATE SET jobs = jobs + 1;
END;
CREATE TRIGGER job_moved AFTER UPDATE OF state ON jobs WHEN old.state != new.state BEGIN
    UPDATE job_counts SET jobs = jobs - 1 WHERE kind = old.kind AND state = old.state;
    INSERT INTO job_counts VALUES (new.kind, new.state, 1) ON CONFLICT DO UPDATE SET jobs = jobs + 1;
END;
CREATE TRIGGER job_removed AFTER DELETE ON jobs BEGIN
    UPDATE job_counts SET jobs = jobs - 1 WHERE kind = old.kind AND state = old.state;
END;

-- The pages whose links a full queue has dropped, with the sum of those links' ranks and the
-- least of their detours and doubts. See frontier/overflow.py.
CREATE TABLE put_aside (
    page        INTEGER PRIMARY KEY,
    links       INTEGER NOT NULL,
    ranks       REAL NOT NULL,
    detour      INTEGER NOT NULL,
    from_barren INTEGER NOT NULL
);

-- How many links are 'droppable' and 'put aside', which the triggers below keep up to date.
CREATE TABLE link_counts (
    kind  TEXT PRIMARY KEY,
    links INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TRIGGER link_added AFTER INSERT ON jobs
WHEN new.source IS NOT NULL AND new.state IN (0, 3) BEGIN
    INSERT INTO link_counts VALUES ('droppable', 1) ON CONFLICT DO UPDATE SET links = links + 1;
END;
CREATE TRIGGER link_moved AFTER UPDATE OF source, state ON jobs
WHEN (old.source IS NOT NULL AND old.state IN (0, 3))
    != (new.source IS NOT NULL AND new.state IN (0, 3)) BEGIN
    INSERT INTO link_counts
    VALUES ('droppable', iif(new.source IS NOT NULL AND new.state IN (0, 3), 1, -1))
    ON CONFLICT DO UPDATE SET links = links + excluded.links;
END;
CREATE TRIGGER link_removed AFTER DELETE ON jobs
WHEN old.source IS NOT NULL AND old.state IN (0, 3) BEGIN
    UPDATE link_counts SET links = links - 1 WHERE kind = 'droppable';
END;
CREATE TRIGGER aside_added AFTER INSERT ON put_aside BEGIN
    INSERT INTO link_counts VALUES ('put aside', new.links)
    ON CONFLICT DO UPDATE SET links = links + new.links;
END;
CREATE TRIGGER aside_grown AFTER UPDATE ON put_aside BEGIN
    UPDATE link_counts SET links = links + new.links - old.links WHERE kind = 'put aside';
END;
CREATE TRIGGER aside_removed AFTER DELETE ON put_aside BEGIN
    UPDATE link_counts SET links = links - old.links WHERE kind = 'put aside';
END;

-- best and best_arrival rank the host's first job, or are NULL when none of its jobs may start.
CREATE TABLE hosts (
    host          TEXT PRIMARY KEY,
    site          TEXT NOT NULL,
    best          REAL,
    best_arrival  INTEGER,
    ready_at      REAL NOT NULL DEFAULT 0,
    rested        INTEGER NOT NULL DEFAULT 1,
    in_flight     INTEGER NOT NULL DEFAULT 0,
    slots         INTEGER NOT NULL DEFAULT 1,
    robots_wanted INTEGER NOT NULL DEFAULT 0,
    untried       INTEGER, -- its site has spent nothing
    detour_credit INTEGER NOT NULL DEFAULT 0,
    delay         REAL,
    strikes       INTEGER NOT NULL DEFAULT 0,
    failures      INTEGER NOT NULL DEFAULT 0,
    pages_held    INTEGER NOT NULL DEFAULT 0,
    rest          REAL -- how long the wait until ready_at was when it was set
) WITHOUT ROWID;
CREATE INDEX hosts_ready ON hosts (best DESC, best_arrival)
    WHERE rested = 1 AND in_flight < slots AND best IS NOT NULL;
CREATE INDEX hosts_untried ON hosts (best) WHERE untried = 1;
CREATE INDEX hosts_resting ON hosts (ready_at) WHERE rested = 0;
CREATE INDEX hosts_by_site ON hosts (site);

-- A site's budget is what it has earned, up to the setting. A trap can make pages but not linkers.
CREATE TABLE sites (
    site         TEXT PRIMARY KEY,
    spent        INTEGER NOT NULL DEFAULT 0,
    seeds        INTEGER NOT NULL DEFAULT 0,
    linkers      INTEGER NOT NULL DEFAULT 0,
    spam_linkers INTEGER NOT NULL DEFAULT 0,
    new_pages    INTEGER NOT NULL DEFAULT 0,
    spam_pages   INTEGER NOT NULL DEFAULT 0,
    earned       INTEGER AS (
        iif(seeds, 1 << 62, max(1, 30 + 10 * linkers + 10 * new_pages - 20 * spam_pages))
    ),
    suspect      INTEGER AS (
        spam_pages > new_pages OR spam_linkers > 0 AND new_pages = 0 AND NOT seeds
    )
) WITHOUT ROWID;

-- Which sites have linked to which, so that each counts once as a linker.
CREATE TABLE site_links (
    source TEXT NOT NULL,
    target TEXT NOT NULL,
    PRIMARY KEY (source, target)
) WITHOUT ROWID;

-- Families of URLs that were suspected traps when the last run ended. See crawl/traps.
CREATE TABLE traps (pattern TEXT PRIMARY KEY) WITHOUT ROWID;

-- One row. spent counts the pages fetched and the admitted fetches that are not done.
CREATE TABLE frontier (
    spent    INTEGER NOT NULL,
    arrivals INTEGER NOT NULL
);
INSERT INTO frontier VALUES (0, 0);
