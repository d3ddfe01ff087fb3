package sqltext

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func describe(comparisons []Comparison) string {
	var words []string
	for _, c := range comparisons {
		name := strings.TrimPrefix(c.Column.Qualifier+"."+c.Column.Name, ".")
		if c.Column.Function != "" {
			name = c.Column.Function + ":" + name
		}
		if c.Column.Cast != "" {
			name += "::" + c.Column.Cast
		}
		operator := []string{"=", " in", "<", " like", "@"}[c.Operator]
		if c.Other != nil {
			operator += c.Other.Name
		}
		words = append(words, name+operator)
	}
	return strings.Join(words, ", ")
}

func TestConditions(t *testing.T) {
	for statement, want := range map[string]string{
		"SELECT * FROM t WHERE a = ? AND b > ? ORDER BY c":                       "a=, b<",
		`SELECT * FROM "t" WHERE "t"."deleted_at" IS NULL AND (("t"."a" = ?))`:   "t.a=",
		"SELECT * FROM `t` WHERE `a` IN (?) AND b BETWEEN ? AND ? AND c LIKE ?":  "a in, b<, c like",
		"SELECT * FROM t WHERE ? = a AND b = ANY(?) AND c <> ? AND d NOT IN (?)": "a=, b in",
		"SELECT * FROM t WHERE lower(email) = lower(?) AND date(at) = ?":         "lower:email=, date:at=",
		"SELECT * FROM t WHERE date_trunc(?, at) = ? AND id::text = ?":           "date_trunc(...):at=, id::text=",
		"SELECT * FROM t WHERE at > now() - interval ? AND tags @> ?":            "at<, tags@",
		"SELECT * FROM a JOIN b ON b.a_id = a.id LEFT JOIN c ON c.x = ?":         "b.a_id=id, a.id=a_id, c.x=",
		"SELECT (SELECT count(*) FROM b WHERE b.k = ?) FROM a WHERE a.k = ?":     "a.k=, b.k=",
		"UPDATE t SET n = n + ?, m = ? WHERE k = ? RETURNING n":                  "k=",
		"SELECT * FROM t WHERE data->?->>? = ?":                                  "->:data=",
		"SELECT * FROM t WHERE a = ? OR b = ?":                                   "",
		"SELECT * FROM t WHERE a = ? FOR UPDATE SKIP LOCKED":                     "a=",
	} {
		if got := describe(Parse(statement).Where.All); got != want {
			t.Errorf("%s\n got %s\nwant %s", statement, got, want)
		}
	}
}

func TestAPlansConditions(t *testing.T) {
	var c Condition
	c.And("(((u.email)::text = ?::text) AND (lower((u.name)::text) = ?) AND ((u.a = ?) OR (u.b = ?)))")
	if got, want := describe(c.All), "u.email::text=, lower:u.name::text="; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if len(c.Any) != 1 || len(c.Any[0]) != 2 || describe(c.Any[0][1]) != "u.b=" {
		t.Errorf("the OR: %v", c.Any)
	}
}

func TestTablesAndShape(t *testing.T) {
	got := Parse("SELECT count(*) FROM shop.orders AS o, users JOIN items i USING (id), unnest(?) ORDER BY o.at DESC NULLS LAST, id LIMIT ?, ?")
	want := Query{
		Tables: []Table{{"shop", "orders", "o"}, {"", "users", "users"}, {"", "items", "i"}},
		Order:  []SortKey{{Column{Qualifier: "o", Name: "at"}, true, "LAST"}, {Column: Column{Name: "id"}}},
		Limits: true, Offsets: true, Counts: true, Aggregates: true,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	upsert := Parse("INSERT INTO totals (k, n) VALUES (?) ON CONFLICT (k) DO UPDATE SET n = ?")
	if len(upsert.Tables) != 1 || upsert.Tables[0].Name != "totals" {
		t.Errorf("an upsert names %v", upsert.Tables)
	}
	if shuffled := Parse("SELECT * FROM t ORDER BY random() LIMIT ?"); !shuffled.Shuffles || shuffled.Order != nil {
		t.Errorf("a random order: %+v", shuffled)
	}
}

func TestKeys(t *testing.T) {
	sent := Key("select distinct count(*) as n from t where id in (?) and ok = true")
	if digest := Key("SELECT DISTINCTROW COUNT ( * ) AS `n` FROM `t` WHERE `id` IN (...) AND `ok` = ?"); digest != sent {
		t.Errorf("%s is not %s", digest, sent)
	}
	if Key("SELECT a FROM t WHERE a < ?") == Key("SELECT a FROM t WHERE a > ?") {
		t.Error("two comparisons have one key")
	}
}

// However it is bracketed and quoted, a conjunction has each of its columns once, in order.
func TestRandomConjunctions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var where string
		var want []string
		for i := range 1 + random.IntN(6) {
			quote := []string{"", `"`, "`"}[random.IntN(3)]
			term := fmt.Sprintf("%[1]sc%[2]d%[1]s = ?", quote, i)
			want = append(want, fmt.Sprintf("c%d=", i))
			if i > 0 {
				term = where + " and " + term
			}
			depth := random.IntN(3)
			where = strings.Repeat("(", depth) + term + strings.Repeat(")", depth)
		}
		if got := describe(Parse("SELECT 1 FROM t WHERE " + where).Where.All); got != strings.Join(want, ", ") {
			t.Fatalf("%s has %s", where, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("SELECT a.x, count(*) FROM a JOIN (SELECT * FROM b WHERE lower(y::text) = ?) c ON c.id = a.id ORDER BY 1 DESC")
	f.Add(strings.Repeat("(", 100) + `"`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, table := range Parse(text).Tables {
			if !strings.Contains(text, table.Name) {
				t.Errorf("%q has no table %q", text, table.Name)
			}
		}
		ParseOrder(text)
		Key(text)
	})
}
