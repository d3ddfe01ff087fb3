package redact

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits = "0123456789"
)

func randomText(r *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

// showsPartOf reports whether text has any stretch of the secret that is this long.
func showsPartOf(text, secret string, length int) bool {
	for i := 0; i+length <= len(secret); i++ {
		if strings.Contains(text, secret[i:i+length]) {
			return true
		}
	}
	return false
}

func logged(target string) string { return string(AppendLoggedTarget(nil, target)) }

func TestRandomTokensAreHidden(t *testing.T) {
	const tokens = 4000
	// Now and then a random token reads like words. Most that do are of the shortest length, with separators in them.
	for name, c := range map[string]struct {
		alphabet string
		maxShown int
	}{
		"decimal": {digits, 0}, "hex": {digits + "abcdef", 0}, "HEX": {digits + "ABCDEF", 0},
		"base32": {upper + "234567", 0}, "base36": {lower + digits, 0}, "base62": {lower + upper + digits, 0},
		"lowercase": {lower, 0}, "capitals": {upper, 0}, "letters": {lower + upper, 0},
		"base64url": {lower + upper + digits + "-_", 0}, "base64": {lower + upper + digits + "+/", 1},
	} {
		r := rand.New(rand.NewPCG(1, 2))
		var shown []string
		for i := range tokens {
			token := randomText(r, c.alphabet, []int{20, 22, 24, 32, 43}[i%5])
			escaped := url.QueryEscape(token)
			texts := []string{
				Target("/hook/" + token + "/send"), Target("/a?page=2&t=" + token),
				Target("/a?t=" + escaped + "&page=2"),
				logged("/t/" + escaped), Text("GET https://example.com/v1/" + token + " failed"),
				Target("/sk_live_" + escaped),
			}
			isShown := func(text string) bool { return showsPartOf(text, token, len(token)/2) }
			if found := slices.IndexFunc(texts, isShown); found >= 0 {
				shown = append(shown, texts[found])
			}
		}
		if len(shown) > c.maxShown {
			t.Errorf("%s: %d of %d were shown, such as %q", name, len(shown), tokens, shown[:min(len(shown), 12)])
		}
	}
}

func TestATokenThatBeginsLikeAWordIsHiddenBesideAnother(t *testing.T) {
	shown := Target("/t/zqKdhfTTewpLxnvbqMzrwAoo/items/hip/FMtWmlpzvLWytnbo/send")
	if shown != "/t/REDACTED/items/REDACTED/send" {
		t.Error(shown)
	}
}

func TestHarmlessTextStays(t *testing.T) {
	for _, target := range []string{
		"/api/v1/query?query=http_requests_total_2xx_5m", "/q?query=node_cpu_seconds_total_p99_9&step=15s",
		"/q?query=rate(auth_tokens_total%7Bjob%3D%22api%22%7D%5B5m%5D)", "/q?m=jvm.gc.pause.p99.k8s.us-east-1",
		"/q?query=histogram_quantile(0.99,%20sum(rate(http_request_duration_seconds_bucket[5m]))%20by%20(le))",
		"/q?query=sum(rate(http_requests_total%7Bcode%3D%22500%22%7D%5B5m%5D))", `/q?query=up{job="a",code=~"5.."}`,
		"/posts/the-10-best-ways-to-load-test-in-2026", "/p/nike-air-max-270-ah8050-002-xl",
		"/p/iPhone-15-Pro-Max-256GB",
		"/przepisy/jak-zrobic-najlepszy-zurek-w-szczecinie", "/docs/internationalization", "/getuserprofilesettings",
		"/shop.v1.UserService/GetUserProfileByID", "/img/IMG_20260105_100000_HDR.jpg", "/orders/ORD-2026-000123-EU-XK9",
		"/a?from=2026-01-05T10:00:00Z&to=2026-01-05T10-00-00Z", "/watch/dQw4w9WgXcQ/comments",
		"/static/app.3f2a9c1b.chunk.js",
		"/articles?author=jake&keyword=go&design=flat&sort_key=age",
		"/a?q=caf%C3%A9%20au%20lait%20%E6%97%A5%E6%9C%AC%E8%AA%9E",
		"/@ada/posts?email=ada@example.com&next=https://example.com/@ada", "/pods/checkout-7d9f8b6c5d-x2x9z",
	} {
		for _, shown := range []string{Target(target), logged(target)} {
			if shown != target {
				t.Errorf("%s is shown as %s", target, shown)
			}
		}
	}
	for _, text := range []string{
		"2026/01/05 10:00:00 main.go:12: mail for ada@example.com", "auth: connection refused", "missing bearer token",
		"the Basic plan", "sessions=12 auth=off token_ttl=1h code=200 keys=3", `{"code":"NotFound","token":null}`,
		"postgres://postgres@localhost/app", "redis://cache:6379/0 is down, tell ops@example.com",
		"http://localhost:8080/users?email=ada@example.com", "mailto:ada@example.com",
		"postgres://db/app?user=ada@corp",
		"\t/go/pkg/mod/github.com/jackc/pgx/v5@v5.13.0/internal/auth/token.go:112 +0x1a4",
		"dial tcp auth:8080: refused",
		"net/http.(*persistConn).readLoop(0xc000123456)", "runtime.gcBgMarkWorkerStartGC()", "  -token string",
		"ec2-54-12-33-101.eu-west-1.compute.amazonaws.com", "v0.0.0-20240101000000-abcdef123456",
		"http://auth:8080/ready", "brunt-sent-1798711234567890123", "invalid token: expired",
		"SELECT id FROM sessions WHERE token = $1 AND (api_key = ?)", "parsing token: unexpected EOF",
		"uses actions/checkout@v4 and actions/cache@main", "library/nginx@sha256:1234", "@types/node@20.1.0",
		"img/logo@2x.png", "GET /users/ada@example.com", "golang.org/x/tools@latest", "pgx/v5@v5.13.0/conn.go:12",
		"net/http@go1.22.1", "100 req/s@p99", "req/s@50ms", "icons/home@retina.png", "system/getty@tty1.service",
		"mongodb://db/app?authSource=admin&authMechanism=PLAIN",
	} {
		if shown := Text(text); shown != text {
			t.Errorf("%s is shown as %s", text, shown)
		}
	}
}

func TestStructureInText(t *testing.T) {
	for _, c := range [][2]string{
		{"nats://%s@broker:4222", "s3cr3t"},
		{"nats://%[1]s@a:4222,nats://%[1]s@b:4222", "ab/cd"},
		{"redis://:%s@cache", "pw"},
		{"https://%s:@api.example/v1", "sk_1"},
		{"dialing amqp://app:%s@mq:5672/ for ada@example.com", "a@b:c/d#e?f"},
		{`{"db":"postgres://app:%s@db/app?user=a@b","to":"ada@example.com"}`, "123/abc"},
		{"10:00:00 main.go:12: open app:%s@tcp(db:3306)/app: refused", "a/b@c:d"},
		{"dsn=app:%s@unix(/run/my.sock)/app", "two words"},
		{"app:%s@/app", "x"},
		{"at 10:00:00 open 2ab.root:%s@tcp(db:4000)/app", "a/b"},
		{"scott/%s@db", "tiger"},
		{"connecting as scott/%s@//db:1521/orcl failed", "a/b@c"},
		{"userid=C##APP/%s@10.0.0.5:1521/orcl", "x"},
		{"userid=app/%s@10.0.0.5", "x"},
		{`{"dsn":"scott/%s@db.corp.example"}`, "t1ger#"},
		{"scott/%s@(DESCRIPTION=(ADDRESS=(HOST=db)))", "tiger"},
		{`sqlplus scott/"%s"@db as sysdba`, "a b/c"},
		{"password=%s", "$2a$10$ab"},
		{"app:%s@db:5432", "x1"},
		{"host=db password=%s dbname=app", "a,b&c;d}"},
		{"host=db password = '%s' dbname=app", `a b\'c`},
		{`msg="host=db password=%s" level=info`, "abc"},
		{"Server=db;Password=%s;Database=app", "a b"},
		{`{"msg":"{\"api_key\":\"%s\"}"}`, "abc"},
		{`{"pin":%s,"a":1}`, "1234"},
		{"{User:app Password:%s Port:1}", "abc"},
		{"password: %s", "abc"},
		{"Authorization: %s\nAccept: */*", "Token a b"},
		{"sent Bearer %s twice", "ab"},
		{"sent basic %s twice", "YTpi"},
		{"GET /cb?code=%s&page=2", "abc"},
		{"[server --db-password %s --port 80]", "abc"},
		{"jwt %s ended", "eyJhbGciOiJIUzI1NiJ9.e30.ab-cd"},
	} {
		text, want := fmt.Sprintf(c[0], c[1]), fmt.Sprintf(c[0], Mark)
		if shown := Text(text); shown != want {
			t.Errorf("%s is shown as %s", text, shown)
		}
	}
}

// oddPassword has letters that occur in none of the forms, with signs between them.
func oddPassword(r *rand.Rand) string {
	password := randomText(r, "JQXZ", 2)
	for range 1 + r.IntN(4) {
		password += randomText(r, `/@:#? %&=;,+!$(`, 1) + randomText(r, "JQXZ", 2)
	}
	return password
}

func TestPasswordsOfAnyCharactersAreHiddenAndLearned(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	forms := []string{
		"postgres://app:%s@db:5432/app?sslmode=disable", "redis://:%s@cache", "https://app:%s@api.example/v1",
		"app:%s@tcp(db:3306)/app?parseTime=true", "app:%s@/app", "host=db password='%s' dbname=app",
	}
	for i := range 3000 {
		password := oddPassword(r)
		dsn := fmt.Sprintf(forms[i%len(forms)], password)
		inJSON, _ := json.Marshal(password)
		output := strings.Join([]string{dsn, password, url.QueryEscape(password),
			url.PathEscape(password), string(inJSON)}, "\n")

		var ofVariable, ofArgument Secrets
		ofVariable.Add(InVariable("DATABASE", dsn)...)
		ofArgument.AddArguments([]string{"server", "--db=" + dsn})
		shown := []string{ofVariable.Text(output), ofArgument.Text(output), new(Secrets).Arguments([]string{dsn})[0]}
		if strings.ContainsAny(strings.Join(shown, ""), "JQXZ") {
			t.Fatalf("%s is shown as %q", dsn, shown)
		}
	}
}

func TestAnOraclePasswordIsLearned(t *testing.T) {
	for _, login := range []string{"scott/tiger@db", `scott/"tiger"@db`, "jdbc:oracle:thin:scott/tiger@db:1521:orcl"} {
		var secrets Secrets
		secrets.AddArguments([]string{"server", "--db=" + login})
		if shown := secrets.Text(login + " has the password tiger"); strings.Contains(shown, "tiger") {
			t.Error(shown)
		}
	}
}

func TestArguments(t *testing.T) {
	for line, want := range map[string]string{
		"server|--password|x|--port|8080":               "server|--password|REDACTED|--port|8080",
		"server|-token|-a b|--api-key=1 2":              "server|-token|REDACTED|--api-key=REDACTED",
		"server|--header|Authorization: Bearer ab":      "server|--header|Authorization: REDACTED",
		"server|--upstream|Bearer a|--other|Basic abcd": "server|--upstream|Bearer REDACTED|--other|Basic REDACTED",
		"server|--upstream|Bearer a$b%c":                "server|--upstream|Bearer REDACTED",
		"server|-H|X-Api-Key: abc":                      "server|-H|X-Api-Key: REDACTED",
		"sh|-c|exec server --secret 'a b' --quiet":      "sh|-c|exec server --secret 'REDACTED' --quiet",
		"/bin/mysql|-uroot|-pabc":                       "/bin/mysql|-uroot|-pREDACTED",
		"curl|-u|ada:abc":                               "curl|-u|ada:REDACTED",
		"sqlplus|scott/tiger@db":                        "sqlplus|scott/REDACTED@db",
		"redis-cli|-a|abc":                              "redis-cli|-a|REDACTED",
		"server|--no-auth|data|--auth|127.0.0.1:80":     "",
		"server|--key-file|key.pem|--sessions|10|-p|80": "",
		"server|--token-ttl=1h|--auth=false":            "",
	} {
		shown := strings.Join(new(Secrets).Arguments(strings.Split(line, "|")), "|")
		if shown != cmp.Or(want, line) {
			t.Errorf("%s is shown as %s", line, shown)
		}
	}
}

func TestVariablesAreHiddenUnlessOrdinary(t *testing.T) {
	isHidden := func(setting string) bool {
		name, value, _ := strings.Cut(setting, "=")
		var secrets Secrets
		secrets.Add(InVariable(name, value)...)
		return strings.Contains(secrets.Text("with "+value+" today"), Mark)
	}
	for _, setting := range strings.Fields(`WIDGET=swordfish LICENSE=ab12 DB_PW=abc PIN=4821 API_KEY=12345678
		DB_PASSWORD=postgres SECRET=my.secret.word SALT=x9!k HASH_SALT=abcde PWD=hunter2`) {
		if !isHidden(setting) {
			t.Errorf("%s is shown", setting)
		}
	}
	for _, setting := range strings.Fields(`PORT=8080 GOGC=200 MODE=production STORE=postgres THEME=dark GOMEMLIMIT=512MiB
		GODEBUG=madvdontneed=1 DB_HOST=db-primary UPSTREAM=api.internal PEERS=10.0.0.1:80,cache:6379 WAIT=1m30s
		API=https://api.example/v1 DATA=/var/lib/app AUTH=true SESSION_POOL=100 TOKEN_TTL=3600 AUTH_SERVICE=auth:8080
		REGION=eu-west-1 WORKERS=1000000 RELEASE=v1.2.3`) {
		if isHidden(setting) {
			t.Errorf("%s is hidden", setting)
		}
	}
}

func TestEachOfAListOfKeysIsLearned(t *testing.T) {
	var secrets Secrets
	secrets.Add(InVariable("API_KEYS", "first1, second2")...)
	if shown := secrets.Text("tried second2, then first1"); shown != "tried REDACTED, then REDACTED" {
		t.Error(shown)
	}
}

func TestAnInheritedEnvironmentGoesByNames(t *testing.T) {
	var secrets Secrets
	secrets.AddEnvironment([]string{"USER=margaret", "PWD=/srv/app", "GH_TOKEN=sesame", "OTLP_HEADERS=api-key=honey",
		"KEY=test"})
	const want = "margaret /srv/app REDACTED REDACTED latest REDACTED"
	if shown := secrets.Text("margaret /srv/app sesame honey latest test"); shown != want {
		t.Error(shown)
	}
}

func TestHeaders(t *testing.T) {
	var secrets Secrets
	secrets.AddHeader("Authorization", "Basic YWRhOnNlc2FtZQ==")
	secrets.AddHeader("Authorization", "Token abc")
	secrets.AddHeader("Cookie", `theme=dark; cart="k7x2p"`)
	secrets.AddHeader("X-Custom", "swordfish")
	secrets.AddHeader("X-Env", "staging")
	secrets.AddHeader("User-Agent", "loadtester")
	const want = "ada REDACTED REDACTED dark REDACTED REDACTED staging loadtester"
	if shown := secrets.Text("ada sesame abc dark k7x2p swordfish staging loadtester"); shown != want {
		t.Error(shown)
	}
}

func TestEverySpellingOfASecretIsFound(t *testing.T) {
	const secret = `pä"ss\ w/<rd%41`
	var secrets Secrets
	secrets.Add(secret)
	inJSON, _ := json.Marshal(secret)
	for _, spelling := range []string{
		secret, url.QueryEscape(secret), strings.ToLower(url.PathEscape(secret)), url.User(secret).String(),
		strings.Trim(string(inJSON), `"`), strings.Trim(strconv.QuoteToASCII(secret), `"`),
	} {
		if shown := secrets.Text("x" + spelling + "y"); shown != "x"+Mark+"y" {
			t.Errorf("%s is shown as %s", spelling, shown)
		}
	}
}

func TestASecretThatAnotherWriterSplitIsFound(t *testing.T) {
	const secret = "JQXZ-ZXQJ-QZ"
	var secrets Secrets
	secrets.Add(secret)
	for cut := 1; cut < len(secret); cut++ {
		for _, between := range []string{"\n", "gc 1 @0.1s 0%\n", "one\ntwo\n"} {
			shown := secrets.Text("with " + secret[:cut] + between + secret[cut:] + " done\n")
			if want := "with " + Mark + between + Mark + " done\n"; shown != want {
				t.Errorf("%q, want %q", shown, want)
			}
		}
	}
}

func TestTheAccessLogKeepsIDsButNotSecretLinks(t *testing.T) {
	const uuid, objectID = "123e4567-e89b-12d3-a456-426614174000", "507f1f77bcf86cd799439011"
	for target, isKept := range map[string]bool{
		"/order/" + uuid + "/items": true, "/posts/" + objectID: true, "/a?userId=" + objectID: true,
		"/password-reset/" + uuid: false, "/sessions/" + uuid: false, "/webhooks/" + objectID: false,
		"/t/" + objectID: false, "/files/612345098712345609871234": false,
	} {
		if shown := logged(target); (shown == target) != isKept {
			t.Errorf("%s is logged as %s", target, shown)
		}
	}
}

func TestSecretsWithinAParameter(t *testing.T) {
	for _, value := range []string{
		"/cb?a=1&token=x", "mysql://app:a/b@db", "https://app:a/b@api.example", "nats://x@broker", "app:x@tcp(db)/app",
		`{"password":"x"}`, "scott/tiger@db", "Bearer x", url.QueryEscape("/cb?sig=x"),
	} {
		if shown := logged("/a?v=" + url.QueryEscape(value) + "&page=2"); shown != "/a?v=REDACTED&page=2" {
			t.Errorf("%s is logged as %s", value, shown)
		}
	}
}

func TestLoggingAnOrdinaryTargetDoesNotAllocate(t *testing.T) {
	line := make([]byte, 0, 1024)
	for _, target := range []string{
		"/", "/api/v1/orders/123e4567-e89b-12d3-a456-426614174000?pageSize=20&sort=created_at", "/a?access_token=abc",
		"/reset/9f86d081884c7d659a2feaa0c55ad015",
	} {
		if n := testing.AllocsPerRun(10, func() { AppendLoggedTarget(line, target) }); n > 0 {
			t.Errorf("%s takes %v allocations", target, n)
		}
	}
}

func TestScrubAndFileGoByDistinctiveSecrets(t *testing.T) {
	var secrets Secrets
	secrets.Add("hunter2222", "postgres")
	type inner struct{ Lines []string }
	record := struct {
		Kind   string
		Source *inner
		Absent *inner
		Named  map[string]string
	}{"postgres", &inner{[]string{"a hunter2222"}}, nil, map[string]string{"a": "hunter2222"}}
	secrets.Scrub(&record)
	if got := fmt.Sprint(record.Kind, record.Source.Lines, record.Named); got != "postgres[a REDACTED] map[a:REDACTED]" {
		t.Error(got)
	}

	const plain, want = "\x0ahunter2222 postgres", "\x0a********** postgres"
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	io.WriteString(writer, plain)
	writer.Close()
	reader, err := gzip.NewReader(bytes.NewReader(secrets.File(zipped.Bytes())))
	if err != nil {
		t.Fatal(err)
	}
	unzipped, err := io.ReadAll(reader)
	if masked := secrets.File([]byte(plain)); err != nil || string(unzipped) != want || string(masked) != want {
		t.Errorf("%q and %q, %v", unzipped, masked, err)
	}
}

// checkAnyText fails if a secret survives among other text, or if any entry point panics on that text.
func checkAnyText(t *testing.T, before, after string) {
	const secret = "JQXZ/ZXQJ"
	text := before + secret + after
	var secrets Secrets
	secrets.Add(secret)
	secrets.AddArguments([]string{before, after})
	secrets.AddHeader(before, after)
	for _, shown := range []string{secrets.Text(text), secrets.Target(text), secrets.Arguments([]string{text})[0]} {
		if strings.Contains(shown, secret) {
			t.Fatalf("%q is shown as %q", text, shown)
		}
	}
	for _, show := range []func(string) string{Text, Code, logged} {
		if shown := show(before + after); shown != before+after && !strings.Contains(shown, Mark) {
			t.Fatalf("%q became %q with no mark", before+after, shown)
		}
	}
	Servers(text)
}

func TestAnyText(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	pieces := strings.Split("a|://|:|@|=|?|&|;|/|.|%|%2F|\\|\"|'|`| |\n|{|-|--|token|cookie|Bearer |tcp(|eyJ|é|Xk3Qz9Lp2Vw8Rt5Ym1Bn", "|")
	text := func() (text string) {
		for range r.IntN(8) {
			text += pieces[r.IntN(len(pieces))]
		}
		return text
	}
	for range 10000 {
		checkAnyText(t, text(), text())
	}
}

func FuzzAnyText(f *testing.F) {
	f.Add("postgres://app:", `@db/app?token=%2F "a":"b\`)
	f.Fuzz(checkAnyText)
}
