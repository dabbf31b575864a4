package difftest

// grammar gives the ways to write each {symbol}. Where the dialects differ, «ours¦DuckDB's» gives both.
// [generator.special] expands the symbols that depend on the tables.
//
// The values of these rules are the same to the last bit in both engines, so they may be compared,
// grouped and sorted. Those that may be rounded differently come only from {approximate} and {estimate}.
//
// The rules keep clear of two faults of DuckDB 1.5.1: it ignores DESC in a percentile of 0, and it rounds
// a NULL decimal to 0 if the type has no digits at the place asked for.
var grammar = map[string][]string{
	"digit":     {"0", "1", "2", "3", "5"},
	"count":     {"1", "2", "3", "7", "10", "100"},
	"offset":    {"-3", "-1", "0", "1", "2", "4", "30"},
	"compare":   {"=", "<>", "<", "<=", ">", ">="},
	"not":       {"", "", "NOT "},
	"direction": {"", " ASC", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"},
	"limit":     {"LIMIT 0", "LIMIT 1", "LIMIT 5", "LIMIT 10", "LIMIT 10", "LIMIT 70", "LIMIT 7 OFFSET 3", "LIMIT 20 OFFSET 290", "LIMIT 3 OFFSET 5000"},
	"fraction":  {"0", "0.125", "0.25", "0.5", "0.75", "1"},
	"pattern": {
		"'a%'", "'%e'", "'%a%'", "'_'", "'%'", "''", "'a_c'", "'%e%e%'", "'_t_'", "'c1%'", "'%0_'", "'b%e'", "'%É%'", "'___'", "'%本_'",
		"'a%t_an%'", "'blue'", `'a\%c'«¦ ESCAPE '\'»`, "'%!_%' ESCAPE '!'",
	},
	"regexp":     {"'^[a-c]'", "'e+'", "'[0-9]{2}'", "'(a|é).'", "'t$'"},
	"dateunit":   {"year", "quarter", "month", "week", "day", "decade"},
	"timeunit":   {"{dateunit}", "hour", "minute", "second"},
	"part":       {"year", "year", "quarter", "month", "week", "day", "dow", "isodow", "doy", "isoyear", "decade", "century"},
	"zone":       {"'UTC'", "'America/New_York'", "'Australia/Lord_Howe'"},
	"fixed span": {"INTERVAL '1 day'", "INTERVAL '36 hours'", "INTERVAL '90' MINUTE", "INTERVAL '2 weeks'"},
	"span":       {"{fixed span}", "INTERVAL '1 month'", "INTERVAL '1' YEAR", "INTERVAL '13 months 2 days'"},

	"int constant":       {"0", "1", "(-1)", "2", "7", "10", "100", "(-13)", "NULL::bigint"},
	"decimal constant":   {"0.5", "1.25", "(-2.5)", "100.00", "0.001"},
	"finite constant":    {"0.5e0", "1e2", "(-3e0)", "0.1e0"},
	"float constant":     {"{finite constant}", "'NaN'::double precision", "'Infinity'::double precision"},
	"text constant":      {"''", "'a'", "'e'", "'é'", "' '", "'-'", "'blue'", "'c1'", "NULL::text"},
	"bool constant":      {"true", "false", "NULL::boolean"},
	"date constant":      {"DATE '2020-02-29'", "DATE '1969-12-31'", "DATE '2021-01-03'"},
	"timestamp constant": {"TIMESTAMP '2024-01-31 12:30:00'", "TIMESTAMP '1970-01-01 00:00:00'"},

	"int": {
		"(+ {int})", "({int} + {int})", "({int} - {int})", "({int column} * {int})", "(- {int})", "abs({int})", "sign({int})::bigint",
		"({int} / {count})", "({int} % {count})", "({int} / -7)", "({int} / nullif({int}, 0))", "mod({int}, nullif({int}, 0))",
		"CASE WHEN {bool} THEN {int} ELSE {int} END", "CASE WHEN {bool} THEN {int} WHEN {bool} THEN {int} END",
		"CASE {int} WHEN 1 THEN {int} WHEN {int} THEN 2 ELSE {int} END", "{guarded division}",
		"coalesce({int}, {int})", "nullif({int}, {int})", "greatest({int}, {int}, {int})", "least({int}, {int})",
		"({bool})::integer::bigint", "CAST({decimal} AS bigint)", "CAST({finite} AS bigint)", "({int})::text::bigint",
		"TRY_CAST({int} AS smallint)::bigint", "TRY_CAST({float} AS integer)::bigint", "TRY_CAST(right({text column}, 1) AS bigint)",
		"length({text})", "«octet_length¦strlen»({text})", "strpos({text}, {text})", "position({text} IN {text})", "ascii({text})::bigint",
		"extract({part} FROM {date})", "date_part('{part}', {timestamp})", "year({date})", "month({timestamp})", "dayofweek({date})",
		"extract(hour FROM {timestamp})", "minute({timestamp})", "second({timestamp})", "({date} - {date})",
		"date_diff('{dateunit}', {date}, {date})", "date_diff('{timeunit}', {timestamp}, {timestamp})", "extract(minute FROM {time column})",
		"extract(microsecond FROM {timestamp})", "«div(¦(»{int}«, ¦ // »{count})",
	},
	"decimal": {
		"({decimal} + {decimal})", "({decimal} - {int})", "({decimal column} * {decimal constant})", "({decimal column} * {int column})",
		"({decimal column} * (1 - {decimal column}))", "(- {decimal})", "abs({decimal})", "({decimal} % 0.75)",
		"round({decimal})", "round({decimal}, 1)", "round({decimal} * 10, -1)", "floor({decimal})", "ceil({decimal})", "trunc({decimal})",
		"CAST({int column} AS numeric(12,2))", "CAST({decimal} AS numeric(18,1))", "CAST({finite column} AS numeric(14,3))",
		"CASE WHEN {bool} THEN {decimal} ELSE {decimal} END", "coalesce({decimal}, {int column})", "greatest({decimal}, {decimal})",
	},
	"finite": {
		"({finite} + {finite})", "({finite} - {int})", "({finite} * {finite})", "({finite} * {decimal constant})", "({finite} / {count})",
		"({finite} / nullif({finite column}, 0))", "(- {finite})", "abs({finite})", "sqrt(abs({finite}))", "({finite} % 2.5)",
		"floor({finite})", "ceil({finite})", "round({finite})", "round({finite}, 1)", "trunc({finite})",
		"({int})::double precision", "({decimal column})::double precision", "({real column})::double precision", "({decimal column} / {count})",
		"CASE WHEN {bool} THEN {finite} ELSE {int} END", "coalesce({finite}, {finite})", "least({finite}, {finite})",
	},
	"float": {
		"{finite}", "({float} + {float})", "({float} * {finite})", "({float} / {count})", "(- {float})", "abs({float})", "floor({float})",
		"CASE WHEN {bool} THEN {float} ELSE {float} END", "coalesce({float}, {float})", "greatest({float}, {float})", "nullif({float}, {float})",
	},
	"text": {
		"upper({text})", "lower({text})", "({text} || {text})", "({text} || {int})", "concat({text}, {int}, {text})",
		"concat_ws('/', {text}, {text}, {date})", "trim({text})", "ltrim({text}, 'ac ')", "rtrim({text})", "trim(BOTH 'e' FROM {text})",
		"substr({text}, {count})", "substr({text}, {count}, {digit})", "substring({text} FROM 2 FOR 3)", "left({text}, {offset})", "right({text}, {offset})",
		"replace({text}, {text constant}, {text})", "reverse({text})", "repeat({text}, {digit})", "lpad({text}, {digit}, 'é.')", "rpad({text}, 7, '*')",
		"split_part({text column} || '', 'e', {count})", "split_part({text column} || '', ' ', -1)", "translate({text}, 'aeé', 'Ω1')", "md5({text})",
		"chr((224 + abs({int}) % 160)::integer)", `regexp_replace({text}, {regexp}, '<\0>')`, "regexp_replace({text}, {regexp}, '', 'g')",
		"regexp_extract({text}, {regexp})", "({int})::text", "({decimal column})::text", "({date})::text", "({timestamp})::text", "({bool})::text",
		"strftime({timestamp}, '%Y-%m-%d %H:%M:%S.%f %j %a %b %I%p')", "«to_char¦strftime»({date}, «'YYYY-MM'¦'%Y-%m'»)", "monthname({date})", "dayname({timestamp})",
		"CASE WHEN {bool} THEN {text} ELSE {text} END", "coalesce({text}, {text})", "nullif({text}, {text})", "least({text}, {text})",
	},
	"date": {
		"({date} + {offset})", "({date} - ({int} % 400)::integer)", "({timestamp})::date", "last_day({date})", "date_trunc('{dateunit}', {date})::date",
		"make_date(2000 + {int} % 50, 2, 28)", "({date})::text::date", "CASE WHEN {bool} THEN {date} END", "coalesce({date}, {date})", "greatest({date}, {date})",
	},
	"timestamp": {
		"date_trunc('{timeunit}', {timestamp})", "date_trunc('{dateunit}', {date})", "({timestamp} + {span})", "({timestamp} - {span})", "({date} + {span})",
		"({timestamp} + ({int} % 30) * {span})", "({date})::timestamp", "({timestamp})::text::timestamp", "coalesce({timestamp}, {date})",
		"({date} + {time column})", "make_timestamp(2024, 2, 29, 1, abs({int}) % 60, 2.5)", "strptime(strftime({timestamp}, '%d/%m/%Y %H.%M'), '%d/%m/%Y %H.%M')",
		"«date_bin¦time_bucket»({fixed span}, {timestamp}, TIMESTAMP '2001-01-01 00:00:00')",
	},
	"bool": {
		"{test}", "{test}", "{test}", "({bool} AND {bool})", "({bool} OR {bool})", "(NOT {bool})",
		"({int} {compare} {int})", "({int} {compare} {decimal})", "({decimal} {compare} {decimal})", "({float} {compare} {float})", "({finite} {compare} {int})",
		"({text} {compare} {text})", "({date} {compare} {date})", "({timestamp} {compare} {date})", "({bool} = {bool})",
		"({int} {not}BETWEEN {int} AND {int})", "({int} {not}IN (1, 2, {int}))", "({text} {not}IN ('a', 'blue', {text constant}))",
		"({value} IS {not}NULL)", "({bool} IS {not}TRUE)", "({bool} IS {not}FALSE)", "({int} IS {not}DISTINCT FROM {int})", "({text} IS DISTINCT FROM {text})",
		"({text} {not}LIKE {pattern})", "({text} {not}ILIKE {pattern})", "({text} LIKE {text} || '%' ESCAPE '#')", "«regexp_like¦regexp_matches»({text}, {regexp})",
		"starts_with({text}, {text})", "ends_with({text}, {text})", "contains({text}, {text})", "isnan({float})", "isfinite({float})",
		"CASE WHEN {bool} THEN {bool} ELSE {bool} END", "({bool} IS {not}UNKNOWN)",
		"({int} «= ANY (ARRAY[1, 2, 30])¦IN (1, 2, 30)»)", "({text} «<> ALL (ARRAY['a', 'red'])¦NOT IN ('a', 'red')»)",
		"«(¦regexp_matches(»({text})« ~ ¦, »{regexp})", "«(¦regexp_matches(»({text})« ~* 'B'¦, 'B', 'i'»)",
	},
	"value": {"{int}", "{decimal}", "{finite}", "{float}", "{text}", "{bool}", "{date}", "{timestamp}", "{column}",
		"({instant column} AT TIME ZONE {zone})", "({timestamp column} AT TIME ZONE {zone})", "({instant column} < {timestamp})",
		"({timestamp})::time", "({time column} + {fixed span})", "({nanos column})::date", "({nanos column} < {timestamp})", "({real column} {compare} {decimal})"},
	"approximate": {
		"ln(abs({finite}) + 1)", "log10(abs({int}) + 1)", "log2(abs({finite}) + 0.5)", "log(3, abs({int}) + 2)", "exp({finite} % 20)", "cbrt({float})",
		"power(abs({finite}), 0.3)", "({int} ^ 2)", "sin({finite column})", "cos({int column})", "tan({decimal column})", "asin({finite} % 1)", "acos({finite} % 1)",
		"atan({float})", "atan2({finite}, {int} + 0.5)", "degrees({finite})", "radians({int}) * pi()", "({decimal} / nullif({decimal}, 0))",
		"({bigdecimal column})::double precision", "extract(epoch FROM {timestamp})", "extract(epoch FROM {timestamp} - {timestamp})",
	},

	// What the executor has fast paths for.
	"filter": {
		"{test}", "{test}", "{test}", "{test} AND {test}", "{test} AND {test} AND {test}", "({test} OR {test})", "({test} OR {test} OR {test})",
		"NOT ({test} AND {test})", "NOT ({test} OR {test})", "({test} AND {test} OR {test} AND NOT {test})", "{test} AND ({test} OR {bool})", "{bool}",
	},
	"where": {"", " WHERE {filter}", " WHERE {filter}"},
	"key": {
		"{column}", "{column}", "{column}", "{column}", "{text column}", "{int column}", "{value}", "{test}",
		"floor({finite column} / {count})", "floor({float column} * 2)", "floor({finite column} / 50) * 50", "round({finite column})", "round({decimal column}, 1)",
		"({int column} / {count})", "({int column} % {count})", "({bigint column} / 1000000000000)", "({int column} + {int column})",
		"date_trunc('{dateunit}', {date column})", "date_trunc('{timeunit}', {timestamp column})", "({timestamp column})::date",
		"extract({part} FROM {date column})", "extract(hour FROM {timestamp column})", "upper({text column})", "left({text column}, 2)",
		"length({text column})", "coalesce({text column}, 'none')", "coalesce({int column}, 0)",
		"CASE WHEN {test} THEN 'low' WHEN {test} THEN 'middle' ELSE 'high' END", "CASE WHEN {test} THEN 1 WHEN {test} THEN 2 END",
	},
	"only": {"", "", "", " FILTER (WHERE {filter})"},
	"aggregate": {
		"count(*){only}", "count(*)", "count({column}){only}", "count({value})", "count(DISTINCT {column}){only}", "count(DISTINCT {key})",
		"sum({int column}){only}", "sum({bigint column}){only}", "sum({decimal column}){only}", "sum({bigdecimal column})", "sum({int})", "sum({decimal})",
		"sum(DISTINCT {int column})", "sum(CASE WHEN {filter} THEN 1 ELSE 0 END)", "sum(CASE WHEN {filter} THEN {decimal column} END)",
		"min({column}){only}", "max({column}){only}", "min({value})", "max({value})", "bool_and({bool})", "bool_or({test}){only}",
		"percentile_disc({fraction}) WITHIN GROUP (ORDER BY {column})", "quantile_disc({int}, {fraction}){only}", "(max({int column}) - min({int}))",
		"coalesce(count_if({test}), 0)", "«approx_count_distinct(¦count(DISTINCT »{column})", "«every¦bool_and»({test})", "«any_value¦min»({column})",
		"sum({bool column})", "median({text column})", "quantile({date column}, {fraction})", "max(DISTINCT {int}){only}",
		"percentile_disc(0.25) WITHIN GROUP (ORDER BY {column} DESC)", "count(DISTINCT {int column}) FILTER (WHERE {test})",
	},
	"measure": {"{int column}", "{finite column}", "{finite column}", "{decimal column}", "{finite column} * {finite column}", "{finite}", "{int}"},
	"estimate": {
		"sum({finite column}){only}", "sum({float column})", "sum({finite})", "sum({real column})", "sum(CASE WHEN {filter} THEN {finite column} ELSE 0 END)",
		"avg({measure}){only}", "avg({measure})", "avg({float column})", "avg({bigdecimal column})", "avg(DISTINCT {int column})",
		"stddev({measure}){only}", "stddev_pop({measure})", "var_samp({measure})", "var_pop({measure})", "variance(DISTINCT {measure})",
		"stddev_samp({measure})", "mean({int})", "quantile_cont({int column}, {fraction})", "median(DISTINCT {finite column})",
		"median(({measure})«¦::DOUBLE»){only}", "percentile_cont({fraction}) WITHIN GROUP (ORDER BY ({measure})«¦::DOUBLE»)",
		"percentile_cont(0.9) WITHIN GROUP (ORDER BY {finite column} DESC)", "sum({finite column}) / nullif(count(*), 0)",
	},

	// For [generator.large].
	"unique": {"uid", "url"},
	"unique text": {
		"{unique}", "lower({unique})", "upper({unique})", "left({unique}, {count})", "right({unique}, {offset})", "substr({unique}, {count}, {count})",
		"substr({unique}, {count})", "split_part({unique}, '/', {count})", "({unique} || {text column})", "upper({unique} || 'é')",
		"regexp_extract({unique}, 'ab([0-9]+)', 1)", "CASE WHEN {test} THEN {unique} ELSE 'é' END",
	},
	"part of unique": {"'%ab1%'", "'%AB%'", "'a1%'", "'%0f'", "'%a_c%1%'", "'HTTP://x/3%'", "'http://x/%é%'", "'%/%É%'", "'_b%'", "'%/a%'"},
	"near unique":    {"''", "'7'", "'c0de'", "'HTTP://x/'", "'HTTP://x/8a'", "'HTTP://x/8a00f'", "'z'"},
	"unique test": {
		"{unique text} {not}LIKE {part of unique}", "{unique} {not}LIKE {part of unique}", "{unique} {not}ILIKE {part of unique}",
		"{unique} {compare} {near unique}", "{near unique} {compare} {unique}", "contains({unique}, 'f0')", "«regexp_like¦regexp_matches»({unique}, 'ab[0-4]+c')",
	},
	"many keys":         {"{unique}", "{unique text}", "long", "noise", "wide", "(id / 2)", "fine"},
	"second key":        {"", "", ", {column}"},
	"kind":              {"INNER", "LEFT"},
	"little":            {"nought", "tiny", "small", "medium", "(SELECT * FROM small ORDER BY w, id LIMIT 9)"},
	"after join":        {"", "", " WHERE b.id IS NULL", " WHERE coalesce(b.k, 0) < 3", " WHERE a.id < 100"},
	"large equality":    {"a.id = b.id * 3", "a.uid = b.uid", "a.long = b.long AND a.k = b.k", "a.url = b.url AND b.flag", "a.id = b.id + 200000"},
	"lopsided equality": {"a.w = b.id", "a.w = b.w AND a.tag = b.tag", "a.amount = b.amount", "left(a.uid, 4) = b.uid", "a.w = b.id AND b.flag"},

	// Each of these overflows on some rows.
	"overflow": {
		"{bigint column} + {bigint column}", "{bigint column} - {bigint column}", "{bigint column} * {int column}", "{bigint column} + 1",
		"- {bigint column}", "abs({bigint column})", "{bigint column} / -1", "({bigint column})::integer", "({int column})::smallint",
		"({bigfloat column})::bigint", "({float column})::bigint", "({bigdecimal column})::bigint", "({decimal column})::numeric(3,1)",
		"{bigdecimal column} * {bigint column}", "({bigint column})::numeric(38,20)", "({text column} || 'x')::bigint",
		"{bigfloat column} * 2", "{int column} / {int column}", "{finite column} / {finite column}",
	},
}
