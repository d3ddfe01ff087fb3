package proxy

import (
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
)

// checkQuery compares our reading of a query with net/url's, and checks that the token is gone from the logged form.
func checkQuery(t *testing.T, query string) {
	target := "/path?" + query
	logged := withoutParameter(target, "t")
	if left, _ := queryParameter(logged, "t"); left != "" && left != "REDACTED" {
		t.Fatalf("%q is logged as %q", target, logged)
	}
	values, err := url.ParseQuery(query)
	if err != nil {
		return
	}
	got, alone := queryParameter(target, "t")
	if alone != (len(values["t"]) <= 1) || alone && got != values.Get("t") {
		t.Fatalf("%q: got %q, %v; want %q", query, got, alone, values["t"])
	}
}

func TestQueryParametersAreReadAsNetURLDoes(t *testing.T) {
	pieces := []string{"t", "t=", "%74=", "&", "&", "=", "a.b", "%2E", "+", "%", "?", ";"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var query strings.Builder
		for range random.IntN(8) {
			query.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkQuery(t, query.String())
	}
}

func FuzzQueryParameter(f *testing.F) {
	f.Add("a=1&%74=x.y.z&t")
	f.Fuzz(checkQuery)
}
