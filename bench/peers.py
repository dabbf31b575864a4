"""Runs one set-up of DuckDB or Polars for the benchmark; peer.go is the other end.

The first line of standard input is the job, in JSON, and is answered once the tables are loaded. Each
further line is a query's number, and is answered with its time and its rows.
"""

import decimal
import json
import math
import os
import runpy
import sys
import time

# DuckDB compresses only at a checkpoint, and a large table does not fit before that. This is 200 row groups.
ROWS_AT_ONCE = 200 * 122_880


def connect(job):
    import duckdb

    config = {
        "threads": job["threads"],
        "autoinstall_known_extensions": False,
        # Without these, a table that is too large would go to disk instead of being refused.
        "memory_limit": f"{os.sysconf('SC_PAGE_SIZE') * os.sysconf('SC_PHYS_PAGES') * 0.7:.0f}B",
        "temp_directory": "",
    }
    db = duckdb.connect(config=config)
    db.execute("SET enable_progress_bar = false")
    return db


def duckdb_on_parquet(job):
    def run(number):
        with connect(job) as db:
            for name, files in job["tables"].items():
                db.read_parquet(files).create_view(name)
            return timed(lambda: db.execute(job["queries"][number - 1]).fetchall())

    return run, 0


def duckdb_in_memory(job, options):
    db = connect(job)
    if "compressed" in options:
        db.execute("ATTACH ':memory:' AS compressed (COMPRESS); USE compressed")
    for name, files in job["tables"].items():
        source = db.read_parquet(files)
        columns = []
        for column in source.columns:
            kind = job["decimals"].get(column) if "decimal" in options else None
            if "enum" in options and column in job["enums"]:
                kind = f"{name}_{column}"
                values = f"SELECT DISTINCT {column} FROM source WHERE {column} IS NOT NULL ORDER BY 1"
                db.execute(f"CREATE TYPE {kind} AS ENUM ({values})")
            columns.append(f"{column}::{kind} AS {column}" if kind else column)
        select = f"SELECT {', '.join(columns)} FROM source"
        db.execute(f"CREATE TABLE {name} AS {select} LIMIT 0")
        (rows,) = source.count("*").fetchone()
        step = ROWS_AT_ONCE if "compressed" in options else rows
        for offset in range(0, rows, step):
            db.execute(f"INSERT INTO {name} {select}" + (f" LIMIT {step} OFFSET {offset}" if step < rows else ""))
            if "compressed" in options:
                db.execute("CHECKPOINT")
    held = "SELECT sum(memory_usage_bytes) FROM duckdb_memory() WHERE tag IN ('BASE_TABLE', 'IN_MEMORY_TABLE', 'OVERFLOW_STRINGS')"
    (size,) = db.execute(held).fetchone()
    return lambda number: timed(lambda: db.execute(job["queries"][number - 1]).fetchall()), size


def polars_in_memory(job, engine):
    os.environ["POLARS_MAX_THREADS"] = str(job["threads"])
    import polars as pl

    def load(source, name):  # one column at a time, so that few strings are in memory at once
        column = source.select(name)
        if name in job["enums"]:
            values = column.unique().drop_nulls().collect(engine="streaming").to_series().sort()
            column = column.cast(pl.Enum(values))
        return column.collect(engine="streaming").to_series().rechunk()

    tables = {}
    for name, files in job["tables"].items():
        source = pl.scan_parquet(files)
        tables[name] = pl.DataFrame([load(source, column) for column in source.collect_schema()])
    frames = {name: table.lazy() for name, table in tables.items()}
    queries = runpy.run_path(job["polars"])

    def run(number):
        seconds, result = timed(lambda: queries[f"q{number}"](**frames).collect(engine=engine))
        return seconds, result.rows()

    return run, sum(table.estimated_size() for table in tables.values())


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def as_allot_writes(value):
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value.isoformat() if hasattr(value, "isoformat") else value


def main():
    with open("/proc/self/oom_score_adj", "w") as score:  # if memory runs out, this is the process to end
        score.write("1000")
    job = json.loads(input())
    peer, *options = job["setup"].split("-")
    if peer == "polars":
        run, size = polars_in_memory(job, "-".join(options))
    elif options == ["parquet"]:
        run, size = duckdb_on_parquet(job)
    else:
        run, size = duckdb_in_memory(job, options)
    print(json.dumps({"bytes": size}), flush=True)
    for line in sys.stdin:
        seconds, rows = run(int(line))
        print(json.dumps({"seconds": seconds, "rows": [list(map(as_allot_writes, row)) for row in rows]}), flush=True)


main()
