"""queries.sql in Polars' expression API. Query N is qN, which takes each table as a LazyFrame."""

from datetime import date

import polars as pl
from polars import col

n = pl.len().alias("n")


def most_first(frame, by, *ties):
    return frame.sort(by, *ties, descending=[True] + [False] * len(ties))


def q1(claims):
    return claims.select(((col("state") == "TX") & (col("entity_code") == "I")).sum())


def q2(claims):
    return claims.group_by("state").agg(n, col("payment_amount").sum()).sort("state")


def q3(claims):
    groups = claims.group_by("state", "provider_type").agg(n, col("service_count").sum())
    return most_first(groups, "n", "state", "provider_type").head(100)


def q4(claims):
    month = col("service_date").dt.truncate("1mo")
    return claims.group_by(month).agg(n, col("charge_amount").sum()).sort("service_date")


def q5(claims):
    chosen = claims.filter(col("charge_amount").is_between(100, 500), col("service_count") >= 20)
    return chosen.select(n, col("payment_amount").mean())


def q6(claims):
    chosen = claims.filter(
        col("state").is_in(["NY", "NJ", "PA", "MA", "CT"]),
        col("service_date").is_between(date(2023, 1, 1), date(2024, 1, 1), closed="left"),
    )
    return most_first(chosen.group_by("provider_type").agg(n, col("charge_amount").sum()), "n", "provider_type")


def q7(claims):
    procedures = claims.select("procedure_desc").collect_schema()["procedure_desc"].categories
    knees = procedures.filter(procedures.str.contains("knee", literal=True))
    chosen = claims.filter(col("procedure_desc").is_in(knees.to_list()))
    return most_first(chosen.group_by("state").agg(n), "n", "state")


def q8(claims):
    groups = claims.group_by("provider_zip").agg(col("service_count").sum())
    return most_first(groups, "service_count", "provider_zip").head(10)


def q9(claims):
    return most_first(claims.group_by("state").agg(zips=col("provider_zip").n_unique()), "zips", "state")


def q10(claims):
    bucket = (col("charge_amount") / 100).floor() * 100
    return claims.filter(col("charge_amount") < 5000).group_by(bucket=bucket).agg(n).sort("bucket")


def q11(claims):
    paid = col("payment_amount")
    return claims.group_by("entity_code").agg(lo=paid.min(), hi=paid.max(), mean=paid.mean()).sort("entity_code")


def q12(claims):
    groups = claims.group_by("city").agg(n, col("charge_amount").mean())
    return most_first(groups.filter(col("n") > 1000), "n", "city").head(50)


def q13(claims):
    charged = pl.when(col("entity_code") == "O").then("charge_amount").otherwise(0)
    return claims.group_by("provider_type").agg(col("payment_amount").null_count(), charged.sum()).sort("provider_type")


def q14(claims):
    ties = ["service_date", "provider_zip", "city", "procedure_desc"]
    chosen = claims.filter(col("state") == "FL").select(*ties, "charge_amount")
    return most_first(chosen, "charge_amount", *ties).head(20)


def q15(claims):
    chosen = claims.filter(col("latitude").is_between(32, 42), col("longitude").is_between(-115, -85))
    return chosen.group_by(lat=col("latitude").floor(), lon=col("longitude").floor()).agg(n).sort("lat", "lon")


def q16(claims):
    chosen = claims.filter(
        col("state") == "CA", col("provider_type") == "Cardiology", col("service_date") >= date(2024, 7, 1)
    )
    groups = chosen.group_by("procedure_desc").agg(n, col("payment_amount").sum())
    return most_first(groups, "n", "procedure_desc").head(20)
