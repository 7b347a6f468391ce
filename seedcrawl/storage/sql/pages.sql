-- Ids are urls.url_id hashes. Times are Unix seconds.

-- Settings and notes by name. Values are JSON.
CREATE TABLE meta (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

-- One row a URL. A row is replaced when it changes, so seq also orders the changes.
CREATE TABLE pages (
    seq          INTEGER PRIMARY KEY AUTOINCREMENT,
    id           INTEGER NOT NULL UNIQUE,
    url          TEXT NOT NULL,
    site         TEXT NOT NULL,
    status       TEXT NOT NULL,
    reason       TEXT,
    counted      INTEGER NOT NULL,
    title        TEXT NOT NULL,
    language     TEXT,
    relevance    REAL,
    labelled     INTEGER NOT NULL, -- a label decided, and not the classifier
    subtopics    TEXT NOT NULL, -- JSON, best first
    subtopic     TEXT NOT NULL, -- the first of them, or ''
    duplicate_of INTEGER,
    redirects_to TEXT,
    seed         INTEGER,
    parent       INTEGER,
    depth        INTEGER NOT NULL,
    fetch        INTEGER,       -- the row of fetches that this one describes
    format       TEXT,
    published    TEXT,
    canonical    TEXT,
    author       TEXT,
    description  TEXT,
    genre        TEXT,
    words        INTEGER,       -- NULL without text, and in rows from before format 4
    unread_prose INTEGER NOT NULL DEFAULT 0,
    extra        TEXT,          -- a JSON object of what the user's pipelines added, or NULL
    hub          INTEGER NOT NULL DEFAULT 0, -- a home page or a table of contents
    license      TEXT,
    signals      TEXT           -- see core/opt_outs.py. With NULL, both are read from the fetch
);
CREATE INDEX pages_listings ON pages (format) WHERE format IN ('sitemap', 'feed');
CREATE INDEX pages_not_read ON pages (reason)
    WHERE status IN ('refused', 'failed') AND redirects_to IS NULL;
-- For lists of pages. The + and the IS keep other queries, such as an export's, from using them:
-- those are quicker for reading the table in its own order.
CREATE INDEX pages_by_site ON pages (site);
CREATE INDEX pages_by_seed ON pages (seed);
CREATE INDEX pages_by_relevance ON pages (+status, +relevance);
CREATE INDEX pages_by_words ON pages (+words);
CREATE INDEX pages_by_title ON pages (nullif(title, '') COLLATE NOCASE);
CREATE INDEX pages_by_subtopic ON pages (subtopic, id) WHERE status IS 'kept';

-- Each response that was stored. A URL may have many.
-- body, text and links are compressed with zstd.
CREATE TABLE fetches (
    seq             INTEGER PRIMARY KEY,
    page            INTEGER NOT NULL,
    url             TEXT NOT NULL,
    fetched_at      REAL NOT NULL,
    http_status     INTEGER NOT NULL,
    protocol        TEXT,
    address         TEXT,
    truncated       INTEGER NOT NULL,
    request_headers TEXT NOT NULL, -- JSON pairs
    headers         TEXT NOT NULL, -- JSON pairs
    text            BLOB NOT NULL,
    links           BLOB NOT NULL, -- JSON triples of URL, anchor and rel
    body            BLOB NOT NULL  -- as received, before content decoding
);
CREATE INDEX fetches_by_page ON fetches (page);

-- What was read from a fetch besides its text, compressed with zstd. As columns of fetches, these
-- would lie behind the body. lines is all that the page showed, main text or not. It is kept for
-- pages that were rendered or have several versions. edited is plain text: the names of the fields
-- that a user's pipeline changed, with spaces between them.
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

-- Counts of pages, which the triggers below keep up to date.
CREATE TABLE page_counts (
    status   TEXT NOT NULL,
    subtopic TEXT NOT NULL,
    counted  INTEGER NOT NULL,
    redirect INTEGER NOT NULL,
    pages    INTEGER NOT NULL,
    PRIMARY KEY (status, subtopic, counted, redirect)
) WITHOUT ROWID;
CREATE TRIGGER page_added AFTER INSERT ON pages BEGIN
    INSERT INTO page_counts
    VALUES (new.status, new.subtopic, new.counted, new.redirects_to IS NOT NULL, 1)
    ON CONFLICT DO UPDATE SET pages = pages + 1;
END;
CREATE TRIGGER page_removed AFTER DELETE ON pages BEGIN
    UPDATE page_counts SET pages = pages - 1
    WHERE status = old.status AND subtopic = old.subtopic AND counted = old.counted
        AND redirect = (old.redirects_to IS NOT NULL);
END;
-- Tells a search index of the changes that seq does not show.
CREATE TRIGGER page_edited AFTER UPDATE ON pages BEGIN
    REPLACE INTO meta VALUES ('pages edited', random());
END;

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

-- The MinHash values of kept pages, and the bands by which similar pages are looked up.
CREATE TABLE signatures (
    page    INTEGER PRIMARY KEY,
    minhash BLOB NOT NULL
);
CREATE TABLE bands (
    band INTEGER NOT NULL,
    page INTEGER NOT NULL,
    PRIMARY KEY (band, page)
) WITHOUT ROWID;

-- What the user said of a URL. It takes effect with the next row of judges.
CREATE TABLE labels (
    id          INTEGER PRIMARY KEY,
    url         TEXT NOT NULL,
    on_topic    INTEGER NOT NULL,
    subtopic    TEXT,
    labelled_at REAL NOT NULL
);

-- The classifier that judged the pages after a seq, so that a judgement can be explained later.
CREATE TABLE judges (
    after     INTEGER PRIMARY KEY,
    model     TEXT NOT NULL,
    threshold REAL NOT NULL,
    topic     TEXT NOT NULL -- JSON, with the labelled pages among its examples
);
-- The labels that the newest judge goes by.
CREATE TABLE applied_labels (
    id INTEGER PRIMARY KEY
);

-- The collection as it was before each of the user's last edits. topic is a digest of the topic
-- after the edit, and state is JSON, compressed with zstd.
CREATE TABLE undo_steps (
    number  INTEGER PRIMARY KEY AUTOINCREMENT,
    summary TEXT NOT NULL,
    made_at REAL NOT NULL,
    topic   TEXT NOT NULL,
    state   BLOB NOT NULL
);

-- The chosen seeds. batch names the input that a seed was chosen from.
CREATE TABLE seeds (
    seq       INTEGER PRIMARY KEY,
    id        INTEGER NOT NULL,
    batch     TEXT NOT NULL,
    url       TEXT NOT NULL,
    subtopics TEXT NOT NULL, -- JSON
    score     REAL NOT NULL,
    why       TEXT NOT NULL,
    shared_as TEXT,
    post      TEXT,
    posted_by TEXT,
    posted_at TEXT,
    shared_by INTEGER,
    UNIQUE (id, batch)
);

-- What trying a link found, before it became a seed. target is where it led.
CREATE TABLE probes (
    id         INTEGER PRIMARY KEY,
    url        TEXT NOT NULL,
    verdict    TEXT NOT NULL,
    target     TEXT NOT NULL,
    reason     TEXT NOT NULL,
    checked_at REAL NOT NULL,
    relevance  REAL
);

-- Each origin's robots.txt.
CREATE TABLE robots (
    origin      TEXT PRIMARY KEY,
    host        TEXT NOT NULL,
    crawl_delay REAL NOT NULL,
    fetched_at  REAL NOT NULL,
    rules       TEXT NOT NULL,
    sitemaps    TEXT NOT NULL DEFAULT '' -- a URL on each line
);
CREATE INDEX robots_by_host ON robots (host, crawl_delay);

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

-- What must never be requested again: a URL by its id, or a host with its subdomains.
CREATE TABLE blocked_urls (id INTEGER PRIMARY KEY);
CREATE TABLE blocked_sites (site TEXT PRIMARY KEY) WITHOUT ROWID;

-- The figures as the crawl went on.
CREATE TABLE history (
    fetched  INTEGER PRIMARY KEY,
    taken_at REAL NOT NULL,
    figures  TEXT NOT NULL -- JSON
);

-- Streamed sums over the pages up to a seq. Later pages are read again at the next start.
CREATE TABLE snapshots (
    name    TEXT PRIMARY KEY,
    through INTEGER NOT NULL,
    state   BLOB NOT NULL
);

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
