package sql

// isReserved reports whether a word needs double quotes to be a name. Few do: any other keyword is
// recognised only where a name could not be.
func isReserved(word string) bool {
	switch word {
	case "all", "and", "as", "asc", "case", "cross", "desc", "distinct", "else", "end", "except", "false",
		"fetch", "from", "group", "having", "ilike", "in", "inner", "intersect", "into", "is", "join",
		"like", "limit", "not", "null", "on", "or", "order", "select", "then", "true", "union", "using",
		"when", "where", "with":
		return true
	}
	return false
}

// continuesQuery reports whether a word that is not reserved has a meaning after a column or a table,
// and so needs AS to be its alias.
func continuesQuery(word string) bool {
	switch word {
	case "between", "for", "full", "left", "natural", "offset", "outer", "qualify", "right", "tablesample", "window":
		return true
	}
	return false
}

// isBareAlias reports whether t is an alias if it follows a column or a table with no AS.
func (t token) isBareAlias() bool {
	return t.kind == tokenQuoted || t.kind == tokenWord && !isReserved(t.text) && !continuesQuery(t.text)
}

// isOtherStatement reports whether a word starts a statement that is not a query.
func isOtherStatement(word string) bool {
	switch word {
	case "alter", "analyze", "attach", "begin", "call", "commit", "copy", "create", "delete", "drop", "execute",
		"grant", "insert", "install", "load", "merge", "pragma", "prepare", "revoke", "rollback", "set", "show",
		"truncate", "update", "use", "vacuum":
		return true
	}
	return false
}

// isClock reports whether a word is a function that is called without parentheses.
func isClock(word string) bool {
	switch word {
	case "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp":
		return true
	}
	return false
}

// isIntervalUnit reports whether a word may follow INTERVAL '3'.
func isIntervalUnit(word string) bool {
	switch word {
	case "year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond",
		"years", "quarters", "months", "weeks", "days", "hours", "minutes", "seconds", "milliseconds", "microseconds":
		return true
	}
	return false
}

// startsTypedLiteral reports whether a word is a type that may come before a string, as in DATE '2024-01-31'.
func startsTypedLiteral(word string) bool {
	switch word {
	case "date", "time", "timestamp", "timestamptz", "datetime", "bool", "boolean", "smallint", "int", "integer",
		"bigint", "int2", "int4", "int8", "numeric", "decimal", "real", "float", "float4", "float8", "double",
		"text", "varchar", "bytea":
		return true
	}
	return false
}
