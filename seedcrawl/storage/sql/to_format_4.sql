ALTER TABLE pages ADD COLUMN author TEXT;
ALTER TABLE pages ADD COLUMN description TEXT;
ALTER TABLE pages ADD COLUMN genre TEXT;
ALTER TABLE pages ADD COLUMN words INTEGER;
ALTER TABLE pages ADD COLUMN unread_prose INTEGER NOT NULL DEFAULT 0;
ALTER TABLE pages ADD COLUMN extra TEXT;
ALTER TABLE pages ADD COLUMN hub INTEGER NOT NULL DEFAULT 0;
ALTER TABLE pages ADD COLUMN license TEXT;
ALTER TABLE pages ADD COLUMN signals TEXT;
CREATE INDEX pages_by_site ON pages (site);
CREATE INDEX pages_by_seed ON pages (seed);
CREATE INDEX pages_by_relevance ON pages (+status, +relevance);
CREATE INDEX pages_by_words ON pages (+words);
CREATE INDEX pages_by_title ON pages (nullif(title, '') COLLATE NOCASE);
CREATE INDEX pages_by_subtopic ON pages (subtopic, id) WHERE status IS 'kept';

ALTER TABLE seeds ADD COLUMN post TEXT;
ALTER TABLE seeds ADD COLUMN posted_by TEXT;
ALTER TABLE seeds ADD COLUMN posted_at TEXT;
ALTER TABLE seeds ADD COLUMN shared_by INTEGER;
ALTER TABLE probes ADD COLUMN relevance REAL;

CREATE TABLE readings (
    fetch    INTEGER PRIMARY KEY,
    markdown BLOB,
    lines    BLOB,
    edited   TEXT
);

-- What the classifier found in a fetch's text, from which its page is judged again without reading.
CREATE TABLE vectors (
    fetch        INTEGER PRIMARY KEY,
    handed_on    INTEGER NOT NULL, -- the user's pipelines and feeds have had it as a kept page
    model        TEXT NOT NULL,
    fingerprint  TEXT NOT NULL,    -- of the classifier that the evidence is for
    spared       INTEGER NOT NULL, -- it was judged without a vector
    threshold    REAL NOT NULL,
    scope_share  REAL NOT NULL,    -- the product of the scope's factors, and which of them lower it
    scope_reason TEXT NOT NULL,
    remark       TEXT,             -- the reason that the page shows while it is kept
    checksum     INTEGER NOT NULL, -- CRC-32 of the next two
    evidence     BLOB NOT NULL,
    vector       BLOB              -- the sentence model's, in 16-bit floats
);

-- The lines of the first pages of each host and top folder, from which its furniture (the
-- lines that its pages repeat) is learned.
CREATE TABLE samples (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    page    INTEGER NOT NULL UNIQUE,
    host    TEXT NOT NULL,
    folder  TEXT NOT NULL,
    fetch   INTEGER NOT NULL,
    title   INTEGER NOT NULL, -- a hash
    sizes   BLOB NOT NULL,    -- each line's hash and size, in 64 bits each
    removed INTEGER NOT NULL, -- the sum of the hashes that were furniture when the page was read
    settled INTEGER NOT NULL  -- its host's pages have since been compared with their furniture
);
CREATE INDEX samples_by_host ON samples (host);
CREATE INDEX samples_by_folder ON samples (host, folder);
CREATE INDEX samples_unsettled ON samples (host) WHERE NOT settled;
CREATE TRIGGER fetch_removed AFTER DELETE ON fetches BEGIN
    DELETE FROM readings WHERE fetch = old.seq;
    DELETE FROM vectors WHERE fetch = old.seq;
    DELETE FROM asset_lists WHERE fetch = old.seq;
    DELETE FROM samples WHERE page = old.page AND fetch = old.seq;
END;

-- What each origin asks in its robots.txt and its tdmrep.json. See storage/opt_outs.py.
CREATE TABLE site_rules (
    origin   TEXT NOT NULL,
    file     TEXT NOT NULL,
    host     TEXT NOT NULL,
    rules    TEXT,             -- JSON, or NULL until the file has been read
    read_at  REAL NOT NULL,
    no_reply REAL NOT NULL,    -- when the site failed to answer for it since then, or 0
    asker    TEXT,             -- the process that is asking for the file
    PRIMARY KEY (origin, file)
);
-- A search index must hear of a site that leaves search or comes back.
CREATE TRIGGER site_rules_added AFTER INSERT ON site_rules
WHEN instr(new.rules, '"search": false') BEGIN
    DELETE FROM meta WHERE key = 'pages edited';
    INSERT INTO meta VALUES ('pages edited', random());
END;
CREATE TRIGGER site_rules_changed AFTER UPDATE ON site_rules WHEN new.rules IS NOT old.rules
    AND instr(coalesce(old.rules, '') || new.rules, '"search": false') BEGIN
    DELETE FROM meta WHERE key = 'pages edited';
    INSERT INTO meta VALUES ('pages edited', random());
END;

-- Pages whose text was lately replaced. Many alike on one site are a sign of an outage.
CREATE TABLE replacements (
    page    INTEGER PRIMARY KEY,
    site    TEXT NOT NULL,
    seen_at REAL NOT NULL,
    old     BLOB NOT NULL,    -- MinHash values of the text before, and after
    new     BLOB NOT NULL,
    held    INTEGER NOT NULL, -- the new text is taken for a notice, and the page has its old one
    undo    BLOB,             -- the rows that the page had, in MessagePack, if it was replaced
    outcome TEXT,             -- what the visit was counted as
    fetch   INTEGER           -- the one that its row described afterwards
);
CREATE INDEX replacements_by_site ON replacements (site, seen_at);

-- What a page's fetch needs in order to be shown. Lists and responses here are MessagePack,
-- compressed with zstd. allowance is the most assets that were to be fetched for it, and is NULL
-- until they are asked for. is_cut says that it needed more.
CREATE TABLE asset_lists (
    fetch     INTEGER PRIMARY KEY,
    allowance INTEGER,
    is_cut    INTEGER NOT NULL,
    needs     BLOB NOT NULL
);
CREATE INDEX asset_lists_cut ON asset_lists (fetch) WHERE is_cut;

-- The files that pages need, stored or not. AssetState in storage/assets.py names the states.
CREATE TABLE assets (
    id         INTEGER PRIMARY KEY,
    url        TEXT NOT NULL,
    host       TEXT NOT NULL,
    is_frame   INTEGER NOT NULL DEFAULT 0,
    state      INTEGER NOT NULL,
    reason     TEXT,
    worker     TEXT,                       -- the process that is to fetch it
    fetch      INTEGER,                    -- of the page whose allowance it uses
    hops       INTEGER NOT NULL DEFAULT 0, -- the assets between that page and it
    fetched_at REAL,
    needs      BLOB,                       -- a style sheet's images, or a redirect's target
    response   BLOB
);
CREATE INDEX assets_by_state ON assets (state, worker);
CREATE INDEX assets_by_fetch ON assets (fetch);

-- The last answer to each request for a robots.txt, for archives.
CREATE TABLE robots_files (
    url        TEXT PRIMARY KEY,
    host       TEXT NOT NULL,
    fetched_at REAL NOT NULL,
    response   BLOB NOT NULL
);

-- When a URL or a site was last forgotten, so that a merge brings back no older copy. Only a hash.
CREATE TABLE forgotten (
    id           INTEGER PRIMARY KEY,
    forgotten_at REAL NOT NULL
);

-- What each page is counted under, besides its status. '' is a value that is not known.
CREATE VIEW page_facets AS SELECT * FROM (
    SELECT seq, column1 AS facet, CASE column1
            WHEN 'site' THEN site
            WHEN 'seed' THEN seed
            WHEN 'seed and site' THEN iif(fetched, seed || ' ' || site, NULL)
            WHEN 'reason' THEN iif(status IN ('refused', 'failed') AND redirects_to IS NULL
                AND coalesce(format, '') NOT IN ('sitemap', 'feed'), coalesce(reason, ''), NULL)
            WHEN 'language' THEN iif(status = 'kept', coalesce(language, ''), NULL)
            WHEN 'genre' THEN iif(status = 'kept', coalesce(genre, ''), NULL)
            WHEN 'year' THEN iif(status = 'kept', substr(coalesce(published, ''), 1, 4), NULL)
        END AS value, fetched, fetched AND status = 'kept' AS kept
    FROM (SELECT *, counted AND redirects_to IS NULL AS fetched FROM pages) CROSS JOIN (VALUES
        ('site'), ('seed'), ('seed and site'), ('reason'), ('language'), ('genre'), ('year'))
) WHERE value IS NOT NULL;

-- The sums of page_facets, so that no screen has to read every page.
CREATE TABLE facet_counts (
    facet   TEXT NOT NULL,
    value   NOT NULL,
    fetched INTEGER NOT NULL,
    kept    INTEGER NOT NULL,
    urls    INTEGER NOT NULL,
    PRIMARY KEY (facet, value)
) WITHOUT ROWID;
CREATE TRIGGER facets_added AFTER INSERT ON pages BEGIN
    INSERT INTO facet_counts SELECT facet, value, fetched, kept, 1 FROM page_facets
    WHERE seq = new.seq ON CONFLICT DO UPDATE
    SET fetched = fetched + excluded.fetched, kept = kept + excluded.kept, urls = urls + 1;
END;
CREATE TRIGGER facets_removed BEFORE DELETE ON pages BEGIN
    INSERT INTO facet_counts SELECT facet, value, -fetched, -kept, -1 FROM page_facets
    WHERE seq = old.seq ON CONFLICT DO UPDATE
    SET fetched = fetched + excluded.fetched, kept = kept + excluded.kept, urls = urls - 1;
END;
-- A forgotten site must not leave its name here.
CREATE TRIGGER facet_emptied AFTER UPDATE ON facet_counts WHEN new.urls = 0 BEGIN
    DELETE FROM facet_counts WHERE facet = new.facet AND value = new.value;
END;
REPLACE INTO facet_counts
SELECT facet, value, sum(fetched), sum(kept), count(*) FROM page_facets GROUP BY 1, 2;

-- The collection as it was before each of the user's last edits. topic is a digest of the topic
-- after the edit, and state is JSON, compressed with zstd.
CREATE TABLE undo_steps (
    number  INTEGER PRIMARY KEY AUTOINCREMENT,
    summary TEXT NOT NULL,
    made_at REAL NOT NULL,
    topic   TEXT NOT NULL,
    state   BLOB NOT NULL
);

ALTER TABLE jobs ADD COLUMN source INTEGER;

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

-- A wait is no longer than it was at the last request, by the clock of that run.
ALTER TABLE hosts ADD COLUMN rest REAL;
UPDATE hosts SET rest = max(0, ready_at - (SELECT max(last) FROM (
    SELECT max(fetched_at) AS last FROM robots
    UNION ALL SELECT fetched_at FROM fetches WHERE seq = (SELECT max(seq) FROM fetches)
)));

-- Format 3 closed families of URLs for good, and counted each next page as a step deeper.
DELETE FROM traps;
DELETE FROM meta WHERE key = 'untouched since'; -- so the next run looks at every shelved URL
INSERT OR IGNORE INTO meta VALUES ('paging used up depth', 'true');
