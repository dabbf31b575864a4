-- Makes the other files here: duckdb < make.sql (version 1.5.1).
CREATE TABLE types AS SELECT * FROM (VALUES
  (true, (-128)::TINYINT, 4294967295::UINTEGER, 18446744073709551615::UBIGINT, -9223372036854775808, 0.1::FLOAT, 'nan'::DOUBLE,
   -99.99::DECIMAL(4,2), -0.001::DECIMAL(18,3), '-999999999999999999999999999999999.99999'::DECIMAL(38,5),
   DATE '1899-12-31', TIME '23:59:59.999999', '1969-12-31 23:59:59.999'::TIMESTAMP_MS, '2024-02-29 01:02:03.123456789'::TIMESTAMP_NS,
   '2024-02-29 01:02:03+00'::TIMESTAMPTZ, INTERVAL '2 days 3 seconds', 'naïve', '\xFF\x00'::BLOB,
   'f81d4fae-7dec-11d0-a765-00a0c91e6bf6'::UUID, 'b'::ENUM('a', 'b'), [1, 2], {'a': 1, 'b': [2]}, MAP([1], [2]), 1),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2),
  (false, 127, 0::UINTEGER, 1::UBIGINT, 9223372036854775807, '-inf', 1.5, 1::DECIMAL(4,2), 5::DECIMAL(18,3), 1,
   DATE '2024-02-29', TIME '00:00', '2000-01-01', '1970-01-01', '1970-01-01 00:00:00+00', INTERVAL 0 SECOND, '', '',
   '00000000-0000-0000-0000-000000000001', 'a', [], NULL, NULL, 3)
) t(bool, i8, u32, u64, i64, single, "double", d4, d18, d38, "date", "time", millis, nanos, zoned, span, "text", bytes, "uuid", "enum",
    list, struct, map, last);
COPY types TO 'types_v1.parquet' (PARQUET_VERSION v1, COMPRESSION snappy);
COPY types TO 'types_v2.parquet' (PARQUET_VERSION v2, COMPRESSION uncompressed);
-- One row group, in which each column is one page.
COPY (SELECT CASE WHEN i % 1000 > 0 THEN i // 7 END AS plain, CASE WHEN i % 999 > 0 THEN 'k' || i // 5000 END AS picked
      FROM range(2200000) t(i))
  TO 'giant_pages.parquet' (PARQUET_VERSION v2, COMPRESSION zstd, ROW_GROUP_SIZE 3000000, DICTIONARY_SIZE_LIMIT 1000);
