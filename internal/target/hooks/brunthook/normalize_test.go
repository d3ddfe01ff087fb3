package brunthook

import (
	"math/rand/v2"
	"strings"
	"testing"
)

var dialects = []dialect{anySQL, postgreSQL, mySQL}

func TestNormalize(t *testing.T) {
	for _, c := range []struct {
		dialect    dialect
		text, want string
	}{
		{postgreSQL, "-- name: Get :one\nSELECT a,b\n\tFROM t2 WHERE id = $1;\n", "SELECT a, b FROM t2 WHERE id = ?"},
		{postgreSQL, `SELECT "T"."a b" FROM "T" WHERE a #> '{x}' = 'y'`, `SELECT "T"."a b" FROM "T" WHERE a #> ? = ?`},
		{postgreSQL, `SELECT 'it''s', E'it\'s', $$it's$$, $a$ $$ $a$, x'1f', 'c:\\'`, "SELECT ?, ?, ?, ?, ?, ?"},
		{postgreSQL, "SELECT -1, a-1, 1.5e-3, .5, 0xFF, 1_000, true", "SELECT ?, a-?, ?, ?, ?, ?, ?"},
		{postgreSQL, `SET ROLE "ada@example.com"`, "SET ROLE ?"},
		{anySQL, "SELECT [owner's] FROM t WHERE a = 'secret'", "SELECT ..."},
		{postgreSQL, "a /* x /* y */ z */ IS NOT TRUE", "a IS NOT TRUE"},
		{postgreSQL, "a IN ($1,$2,$3) AND b = $4", "a IN (?) AND b = ?"},
		{postgreSQL, "a IN ( 1::int, NULL ) OR a = ANY(ARRAY[-1, 2])", "a IN (?) OR a = ANY(ARRAY[?])"},
		{postgreSQL, "VALUES (1,'a'),(2, DEFAULT), (NULL,'c') RETURNING id", "VALUES (?) RETURNING id"},
		{postgreSQL, "VALUES ($1, now()), ($2,now())", "VALUES (?, now())"},
		{postgreSQL, "a IN (1, 2, 'cut sho", "a IN (?"},
		{postgreSQL, `a = 'x\' AND b = 'y'`, "a = ? ..."},
		{postgreSQL, "-- ping", ""},
		{postgreSQL, " ; ", ""},
		{mySQL, "SELECT `a`, \"b\", _utf8mb4'c' FROM `t` # d", "SELECT `a`, ?, ? FROM `t`"},
		{mySQL, "SELECT 5--1 -- x", "SELECT ?-?"},
		{mySQL, "SELECT /*! '*/' */ 1", "SELECT ..."},
		{anySQL, `SELECT "t"."a" FROM "t" WHERE b = "c" OR :d`, `SELECT "t"."a" FROM "t" WHERE b = ? OR :d`},
		{anySQL, `TRIM(x FROM "a") IS DISTINCT FROM "b"`, "TRIM(x FROM ?) IS DISTINCT FROM ?"},
		{anySQL, "a #> 'x\ny'", "a ..."},
		{anySQL, "a = q'[it's]'", "a = ..."},
	} {
		if got := normalize(c.text, c.dialect); got != c.want {
			t.Errorf("%q\n got %q\nwant %q", c.text, got, c.want)
		}
	}
}

// secret is in every generated literal and comment, and nowhere else.
const secret = "zq7"

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// hostileText is the content of a literal, with all that could end one early.
func hostileText(r *rand.Rand) string {
	text := secret
	for range r.IntN(6) {
		text += pick(r, "'", `"`, `\`, "`", "$$", "$a$", "--", "/*", "*/", "#", "\n", "\r", ";", " ", ".", "\t", "é")
		text += pick(r, secret, "")
	}
	return text
}

// generateSQL writes a statement as a server would read it, with backslashes as escapes or not.
func generateSQL(r *rand.Rand, server dialect) string {
	backslashEscapes := r.IntN(2) == 0
	quote := func(mark string, backslashEscapes bool) string {
		text := hostileText(r)
		if !backslashEscapes {
			return mark + strings.ReplaceAll(text, mark, mark+mark) + mark
		}
		return mark + strings.NewReplacer(`\`, `\\`, mark, pick(r, mark, `\`)+mark).Replace(text) + mark
	}
	without := func(ends ...string) string {
		text := hostileText(r)
		for _, end := range ends {
			text = strings.ReplaceAll(text, end, " ")
		}
		return text
	}
	statement := "SELECT "
	for range 1 + r.IntN(6) {
		literals := []string{quote("'", backslashEscapes), "N" + quote("'", backslashEscapes), "77", "-7.7e-7", "0x7f"}
		comments := []string{"", "-- " + without("\n", "\r") + "\n", "/* " + without("*/", "/*") + " */"}
		if server == postgreSQL {
			literals = append(literals, "E"+quote("'", true), "$b$"+hostileText(r)+" $b$", "$$"+without("$")+"$$")
			comments = append(comments, "/* /* */ "+without("*/", "/*")+" */", "--"+without("\n", "\r")+"\r")
		} else {
			literals = append(literals, quote(`"`, backslashEscapes))
			comments = append(comments, "#"+without("\n")+"\n", "/* "+without("*/")+" */")
		}
		statement += pick(r, literals...) + pick(r, comments...) + pick(r, ", ", " AND a = ", " IN (", ") OR ", "+")
	}
	return statement
}

func TestNoLiteralSurvives(t *testing.T) {
	r := rand.New(rand.NewPCG(20, 1))
	for range 20000 {
		server := pick(r, postgreSQL, mySQL)
		text := generateSQL(r, server)
		for _, d := range []dialect{server, anySQL} {
			for _, text := range []string{text, text[:r.IntN(len(text))]} {
				if got := normalize(text, d); strings.ContainsAny(got, secret) {
					t.Fatalf("dialect %d, on a server of %d:\n%q\n%q", d, server, text, got)
				}
			}
		}
	}
}

func TestListsOfAnyLengthAreEqual(t *testing.T) {
	for _, n := range []int{0, 1, 2, 5000} {
		text := "INSERT INTO t VALUES ($1, 'a')" + strings.Repeat(",($2, NULL)", n) +
			" WHERE a IN (1" + strings.Repeat(", -2", n) + ")"
		if got := normalize(text, postgreSQL); got != "INSERT INTO t VALUES (?) WHERE a IN (?)" {
			t.Errorf("with %d more: %q", n, got)
		}
	}
}

func FuzzNormalize(f *testing.F) {
	f.Add(`SELECT "a", E'\'', $x$ $x$ /* /* */ */ FROM t WHERE a IN (1, -2.5e3) -- c`)
	f.Add("VALUES (?, `a`), (?, `a`) # '\n")
	f.Add(strings.Repeat("\xff", maxStatementBytes))
	f.Fuzz(func(t *testing.T, text string) {
		for _, d := range dialects {
			got := rewrite(text, d)
			if len(got) > maxStatementBytes || strings.ContainsAny(got, "'\t\r\n") {
				t.Fatalf("dialect %d: %q", d, got)
			}
			literal := "'" + strings.ReplaceAll(text, "'", "''") + "'"
			if got := rewrite("a = "+literal, d); got != "a = ?" && got != "a = ? "+omitted {
				t.Fatalf("dialect %d: %q became %q", d, literal, got)
			}
		}
	})
}
