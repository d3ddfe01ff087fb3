package main

import (
	"net/url"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/match/people"
	"github.com/brunt-dev/brunt/examples/match/store"
)

const tuned = "--pool=pgx --transport=reused --scoring=binary --pool-contexts --hot-cache --governor --shed"

const synopsis = `match [FLAGS]            serves a dating service's API
match scorer [FLAGS]     serves its scoring service alone
match generate [FLAGS]   fills an empty database with a million made-up profiles`

const usualProfiles, maxProfiles = 20_000, 10_000_000

type config struct {
	listen   string
	store    store.Options
	redis    map[string]string // URLs by region
	scorer   string
	generate int

	transport, scoring                     string
	poolContexts, hotCache, governor, shed bool
}

func readConfig(arguments []string) (c config, err error) {
	var redis []string
	flags := service.NewFlags(synopsis)
	flags.Listen(&c.listen, "127.0.0.1:8080")
	addStoreFlags(flags, &c.store)
	flags.Func("redis", "`[REGION=]URL` of a Redis to cache in; repeatable, for "+strings.Join(people.Regions, ", ")+
		". One with no region, or else the first, serves the rest.", func(text string) error {
		redis = append(redis, text) // read later, since the flag package would print a password
		return nil
	})
	flags.StringVar(&c.scorer, "scorer", "",
		"the `URL` of the scoring service; without it, one is started in this process")
	flags.IntVar(&c.generate, "generate", 0,
		"fill an empty database with this `many` made-up profiles (default 20000 for SQLite, and none for PostgreSQL)")
	flags.Choice(&c.store.Pool, "pool", "database/sql and go-redis as they come; sized and guarded; or that with pgxpool", store.Default, store.Sized, store.Pgx)
	flags.IntVar(&c.store.PoolSize, "pool-size", 16, "the `connections` of a sized pool")
	flags.Choice(&c.transport, "transport", "to the scorer: net/http's own, or one that keeps its connections",
		"default", "reused")
	flags.Choice(&c.scoring, "scoring", "the encoding of calls to the scorer", "json", "binary")
	flags.BoolVar(&c.poolContexts, "pool-contexts", false, "reuse the memory of a search")
	flags.BoolVar(&c.hotCache, "hot-cache", false,
		"keep popular profiles and photos in the process too, and load each once however many ask")
	flags.BoolVar(&c.governor, "governor", false, "run kit/governor")
	flags.BoolVar(&c.shed, "shed", false,
		"in an overload, leave visits unrecorded and refuse what can't be done in time")
	err = flags.ReadWithPreset(arguments, tuned)
	if err != nil {
		return c, err
	}
	if !flags.Given("generate") && c.store.Postgres == "" {
		c.generate = usualProfiles
	}
	scorer, err := url.Parse(c.scorer)
	c.scorer = strings.TrimSuffix(c.scorer, "/")
	switch {
	case c.scorer != "" && (err != nil || scorer.Host == "" || scorer.Scheme != "http" && scorer.Scheme != "https"):
		return c, service.UsageError("--scorer is like http://127.0.0.1:8081")
	case c.generate < 0 || c.generate > maxProfiles:
		return c, service.UsageError("--generate is from 0 to 10000000")
	case c.store.PoolSize < 1 || c.store.PoolSize > 10_000:
		return c, service.UsageError("--pool-size is from 1 to 10000")
	}
	c.redis, err = readRegions(redis)
	return c, err
}

func addStoreFlags(flags service.Flags, o *store.Options) {
	flags.StringVar(&o.Folder, "data", "match-data", "the `folder` for SQLite")
	flags.StringVar(&o.Postgres, "postgres", "", "the `URL` of a PostgreSQL to use in place of SQLite")
}

// readRegions gives every region a URL, or none.
func readRegions(given []string) (map[string]string, error) {
	urls, others := map[string]string{}, ""
	for i, text := range given {
		region, address, named := strings.Cut(text, "=")
		region = strings.ToLower(region)
		if !named || strings.Contains(region, ":") {
			region, address = "", text
		}
		if _, twice := urls[region]; twice || region != "" && !slices.Contains(people.Regions, region) {
			return nil, service.UsageError("--redis takes one URL for each of " + strings.Join(people.Regions, ", ") +
				", and one with no region")
		}
		urls[region] = address
		if i == 0 || region == "" {
			others = address
		}
	}
	delete(urls, "")
	for _, region := range people.Regions {
		if _, named := urls[region]; !named && len(given) > 0 {
			urls[region] = others
		}
	}
	return urls, nil
}
