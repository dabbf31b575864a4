-- Synthetic taxi trips, in a folder of zstd files of 250,000 rows, with two smaller tables to join.
-- Unlike claims it has near-unique strings, floats that are no decimals, sparse 64-bit ids and timestamps.
-- Every value is a function of the row number.
SET autoinstall_known_extensions = false;
SET threads = 1;

-- Uniform in [0, 1): stream k of item i.
CREATE MACRO u(i, k) AS (hash(i::BIGINT * 64 + k) >> 11)::DOUBLE / 9007199254740992.0::DOUBLE;
-- 0 .. n-1, small numbers the more likely the larger p is.
CREATE MACRO skew(x, n, p) AS floor(n * pow(x, p))::INTEGER;
CREATE MACRO sparse(n) AS (hash(n::BIGINT) >> 4)::BIGINT;

COPY (
  SELECT z::INTEGER AS zone_id, 'Zone ' || z AS zone,
    ['Centre', 'North', 'South', 'Harbour', 'Airport', 'Hills'][1 + skew(u(z, 30), 6, 1.5)] AS district
  FROM range(400) t(z)
) TO (getvariable('out_dir') || '/zones.parquet') (COMPRESSION zstd);

COPY (
  SELECT sparse(d) AS driver_id, 'Fleet ' || skew(u(d, 31), 120, 2) AS fleet,
    ['petrol', 'hybrid', 'electric', 'diesel'][1 + skew(u(d, 32), 4, 1.5)] AS fuel,
    DATE '2015-01-01' + skew(u(d, 33), 3000, 1) AS joined, 3 + 2 * sqrt(u(d, 34)) AS rating
  FROM range(300000) t(d)
) TO (getvariable('out_dir') || '/drivers.parquet') (COMPRESSION zstd);

COPY (
  SELECT md5(i::VARCHAR)::UUID::VARCHAR AS trip_id,
    TIMESTAMP '2025-01-01' + to_milliseconds(((i + 500 * u(i, 0)) * 365 * 86400000 / getvariable('n_rows'))::BIGINT) AS started,
    sparse(skew(u(i, 1), 300000, 1.4)) AS driver_id,
    skew(u(i, 2), getvariable('n_rows') // 5, 2) AS rider_id,
    skew(u(i, 3), 400, 2.5) AS from_zone, skew(u(i, 4), 400, 2) AS to_zone,
    (1 + skew(u(i, 5), 9999, 1)) || ' '
      || ['Mill', 'Station', 'Church', 'Park', 'King', 'Queen', 'Market', 'Bridge', 'Harbour', 'Müller', 'Garden', 'School'][1 + skew(u(i, 6), 12, 1.5)]
      || [' Street', ' Road', ' Lane', ' Square', ' Avenue'][1 + skew(u(i, 7), 5, 2)]
      || ', flat ' || skew(u(i, 8), 999, 1) AS address,
    ['card', 'app', 'cash', 'account', 'voucher'][1 + skew(u(i, 9), 5, 2.5)] AS payment,
    1 + skew(u(i, 10), 6, 3) AS passengers,
    km, km * (1.5 + 3 * u(i, 12)) + 2 AS minutes, 1 + pow(u(i, 13), 6) * 2 AS surge,
    (3 + km * (1.4 + u(i, 14)))::DECIMAL(9, 2) AS fare,
    CASE WHEN u(i, 15) < 0.6 THEN km * 0.5 * u(i, 16) END AS tip,
    u(i, 17) < 0.04 AS cancelled
  FROM (SELECT i, -6 * ln(1 - u(i, 11)) + 0.2 AS km FROM range(getvariable('n_rows')) t(i))
) TO (getvariable('out_dir') || '/trips') (FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 125000, ROW_GROUPS_PER_FILE 2);
