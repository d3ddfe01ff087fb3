package golang

import (
	"regexp"
	"slices"
	"strings"
)

// tableName finds the name that follows a keyword, without its schema or quotes.
var tableName = regexp.MustCompile("(?i)\\b(?:FROM|JOIN|UPDATE|INTO|TABLE|VIEW|TRUNCATE)" +
	"(?: (?:TABLE|ONLY|CONCURRENTLY))* (?:[\\w\"`]+\\.)?[\"`]?(\\w+)")

var word = regexp.MustCompile(`\w+`)

func verbOf(statement string) string {
	verb, _, _ := strings.Cut(statement, " ")
	return strings.ToUpper(verb)
}

// IsTransactionControl reports whether an SQL statement only begins or ends a transaction.
func IsTransactionControl(statement string) bool {
	return slices.Contains([]string{"BEGIN", "COMMIT", "ROLLBACK", "START"}, verbOf(statement))
}

// IsWrite reports whether an SQL statement changes rows or locks them.
func IsWrite(statement string) bool {
	changes := slices.Contains([]string{"INSERT", "UPDATE", "DELETE"}, verbOf(statement))
	return changes || strings.Contains(strings.ToUpper(statement), " FOR UPDATE")
}

// LocksTable reports whether an SQL statement may keep readers out of a table too.
func LocksTable(statement string) bool {
	return slices.Contains([]string{"LOCK", "TRUNCATE", "ALTER", "REFRESH", "CLUSTER"}, verbOf(statement))
}

// MayBlock reports whether the locks that one SQL statement takes could make another wait.
func MayBlock(holder, waiter string) bool {
	conflict := LocksTable(holder) || IsWrite(holder) && IsWrite(waiter)
	if !conflict {
		return false
	}
	held := tablesOf(holder)
	return slices.ContainsFunc(tablesOf(waiter), func(table string) bool { return slices.Contains(held, table) })
}

func tablesOf(statement string) []string {
	// LOCK has a list of tables, and its other words are not likely to be a table's name.
	if verbOf(statement) == "LOCK" {
		return word.FindAllString(strings.ToLower(statement), -1)
	}
	var tables []string
	for _, match := range tableName.FindAllStringSubmatch(statement, -1) {
		// "DO UPDATE SET" and "FOR UPDATE SKIP LOCKED" name no table.
		if name := strings.ToLower(match[1]); !slices.Contains([]string{"set", "skip", "nowait", "of"}, name) {
			tables = append(tables, name)
		}
	}
	return tables
}

// WaitsByDesign reports whether a Redis command may wait for data, which keeps no other client waiting.
func WaitsByDesign(command string) bool {
	return slices.Contains([]string{
		"BLPOP", "BRPOP", "BLMOVE", "BLMPOP", "BRPOPLPUSH", "BZPOPMIN", "BZPOPMAX", "BZMPOP", "XREAD", "XREADGROUP",
		"SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE", "WAIT", "WAITAOF",
	}, verbOf(command))
}
