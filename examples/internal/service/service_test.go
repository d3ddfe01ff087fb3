package service

import (
	"errors"
	"strings"
	"testing"
)

func TestAFlagOutranksItsPreset(t *testing.T) {
	for line, want := range map[string]string{
		"":                                 "fast on",
		"--preset first-draft":             "slow off",
		"--way slow":                       "slow on",
		"--cache=false --preset tuned":     "fast off",
		"--way other --preset first-draft": "other off",
		"--way wrong":                      "one of slow, fast, other",
		"--preset best":                    "one of tuned, first-draft",
		"stray":                            `"stray" is not a flag`,
	} {
		var way string
		flags := NewFlags("test")
		flags.Choice(&way, "way", "", "slow", "fast", "other")
		cache := flags.Bool("cache", false, "")
		err := flags.ReadWithPreset(strings.Fields(line), "--way=fast --cache")
		got := way + " off"
		if *cache {
			got = way + " on"
		}
		if usage, ok := errors.AsType[UsageError](err); ok {
			got = string(usage)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want %q", line, got, want)
		}
	}
}

func TestParseJSON(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff{\"N\": 1}\r\n": "", `{"n":1.5}`: "n can't be that number 1.5", `{"m":1}`: `unknown field "m"`, `{"n":1}}`: "something follows",
		``: "object is needed", `[]`: "object is needed", "{\"n\":\xff}": "UTF-8", `{"n":`: "is wrong",
	} {
		value, err := ParseJSON[struct {
			N int `json:"n"`
		}]([]byte(text))
		if want == "" && (err != nil || value.N != 1) ||
			want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gave %v, %v; want %q", text, value, err, want)
		}
	}
}
