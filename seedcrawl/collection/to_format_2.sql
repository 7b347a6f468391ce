ALTER TABLE pages ADD COLUMN format TEXT;
ALTER TABLE pages ADD COLUMN published TEXT;
ALTER TABLE pages ADD COLUMN canonical TEXT;
UPDATE pages SET format = 'html' WHERE status NOT IN ('refused', 'failed');
CREATE INDEX pages_listings ON pages (format) WHERE format IN ('sitemap', 'feed');

ALTER TABLE robots ADD COLUMN sitemaps TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN deaths INTEGER NOT NULL DEFAULT 0;
ALTER TABLE hosts ADD COLUMN failures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE hosts ADD COLUMN pages_held INTEGER NOT NULL DEFAULT 0;

CREATE TABLE blocked_urls (id INTEGER PRIMARY KEY);
CREATE TABLE blocked_sites (site TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TRIGGER page_edited AFTER UPDATE ON pages BEGIN
    REPLACE INTO meta VALUES ('pages edited', random());
END;
