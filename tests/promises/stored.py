"""Folders and Redis keys, kept in forms that no version of SQLite or Redis decides."""

import io
import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

from seedcrawl.core.zstd import zstd

HERE = Path(__file__).parent

_READ = {
    "string": ["GET"],
    "list": ["LRANGE", 0, -1],
    "set": ["SMEMBERS"],
    "hash": ["HGETALL"],
    "zset": ["ZRANGE", 0, -1, "WITHSCORES"],
}
_WRITE = {"string": "SET", "list": "RPUSH", "set": "SADD", "hash": "HSET", "zset": "ZADD"}


def pack_folder(folder, name):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            entry = tarfile.TarInfo(path.relative_to(folder).as_posix())
            entry.size = path.stat().st_size
            archive.addfile(entry, io.BytesIO(path.read_bytes()))
    (HERE / name).write_bytes(zstd.compress(packed.getvalue(), level=19))


def unpack_folder(name, folder):
    packed = io.BytesIO(zstd.decompress((HERE / name).read_bytes()))
    with tarfile.open(fileobj=packed) as archive:
        for entry in archive:
            path = folder / entry.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(entry).read())


def save_keys(client, name):
    """Each line is a command that writes a key, with its bytes as Latin-1."""
    commands = []
    for key in sorted(client.scan_iter()):
        kind = client.type(key).decode()
        # A script's reply is flat, whatever the client would make of the command's.
        script = "return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))"
        found = client.eval(script, 1, key, *_READ[kind])
        values = [found] if kind == "string" else found[::-1] if kind == "zset" else found
        commands.append([_WRITE[kind].encode(), key, *values])
        if (seconds := client.ttl(key)) > 0:
            commands.append([b"EXPIRE", key, b"%d" % seconds])
    lines = (json.dumps([part.decode("latin-1") for part in each]) for each in commands)
    (HERE / name).write_bytes(zstd.compress("\n".join(lines).encode(), level=19))


def restore_keys(name, client):
    for line in zstd.decompress((HERE / name).read_bytes()).splitlines():
        command, *arguments = json.loads(line)
        client.execute_command(command, *(part.encode("latin-1") for part in arguments))


def version_of(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def layout_of(db):
    """Tables by their columns, since ALTER TABLE words them differently. The rest by their SQL."""
    return {
        (kind, name): db.execute("SELECT * FROM pragma_table_xinfo(?)", (name,)).fetchall()
        if kind == "table"
        else sql and sql.split()
        for kind, name, sql in db.execute("SELECT type, name, sql FROM sqlite_schema").fetchall()
    }


def restore_crawl(name, folder, redis):
    """Restores a worker's collection and its crawl's keys, and tells it where Redis is now."""
    restore_keys(f"{name}.keys.zst", redis.client)
    unpack_folder(f"{name}.tar.zst", folder)
    with closing(sqlite3.connect(folder / "collection.sqlite3")) as db, db:
        [(note,)] = db.execute("SELECT value FROM meta WHERE key = 'shared crawl'")
        note = json.dumps(json.loads(note) | {"redis": redis.url})
        db.execute("UPDATE meta SET value = ? WHERE key = 'shared crawl'", (note,))
