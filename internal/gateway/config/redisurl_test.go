package config

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

var redisURLs = map[string]string{
	"redis://a/2":                                        "[a:6379] 2 ||",
	"unix:///run/redis.sock?db=1":                        "[/run/redis.sock] 1 ||",
	"rediss://:hunter2@a:1?addr=b:2&addr=[::1]:3":        "[a:1 b:2 [::1]:3] 0 ||hunter2",
	"redis://ann:hunter2@a:1/3?master_name=m":            "[a:1] 3 m|ann|hunter2",
	"redis://ann:hunter2@a:1?master_name=m&password=own": "[a:1] 0 m||own",
	"redis://a?password=hunter2":                         "the parameters username and password need master_name",
	"redis://a?addr=hunter2":                             "write each further server",
	"redis://a?hunter2=1":                                "write a URL",
}

func TestRedisURLs(t *testing.T) {
	for text, want := range redisURLs {
		s, err := ParseRedisURL(text)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %d %s|%s|%s", s.Addresses, s.Options.DB, s.MasterName, s.MasterUsername, s.MasterPassword)
		}
		if !strings.HasPrefix(got, want) || err != nil && strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

// agreesWithTheLibrary checks that a URL for one server means what it does to go-redis.
func agreesWithTheLibrary(t *testing.T, text string) {
	got, err := ParseRedisURL(text)
	want, libraryErr := redis.ParseURL(text)
	if libraryErr != nil {
		return
	}
	if err != nil || got.Options.Addr != want.Addr || got.Options.Password != want.Password ||
		got.Options.DB != want.DB {
		t.Fatalf("%q: got %+v, %v", text, got, err)
	}
}

func TestRedisURLsWithAnyPassword(t *testing.T) {
	pieces := []string{"a", "%40", "%2F", ":", "@", "+", "=", "&", "?db=1", "%"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var password strings.Builder
		for range 4 {
			password.WriteString(pieces[random.IntN(len(pieces))])
		}
		agreesWithTheLibrary(t, "redis://:"+password.String()+"@host:1/2")
	}
}

func FuzzParseRedisURL(f *testing.F) {
	for text := range redisURLs {
		f.Add(text)
	}
	f.Fuzz(agreesWithTheLibrary)
}
