package brunthook

// This file is not built into a service. It lets brunt write a database server's statements as the hooks do.

// NormalizePostgres returns a PostgreSQL statement without its literals and comments, cut to maxBytes.
func NormalizePostgres(text string, maxBytes int) string {
	return rewriteWithin(text, postgreSQL, maxBytes)
}

// NormalizeMySQL returns a MySQL statement without its literals and comments, cut to maxBytes.
func NormalizeMySQL(text string, maxBytes int) string { return rewriteWithin(text, mySQL, maxBytes) }
