package importer

import (
	"net/url"
	"strings"
	"testing"
)

func TestAShellScriptIsFollowed(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		want   string // the requests in order
		note   string
	}{
		"loops over words": {"for p in a b; do for n in {1..2}; do curl $B/$p/$n; done; done", "get: /a/1, get: /a/2, get: /b/1, get: /b/2", ""},
		"an endless loop":  {"while true; do p=a; curl $B/$p; done", "get: /a", "line 2 is in a loop"},
		"a condition":      {"if curl -sf $B/a; then curl -X DELETE $B/b; fi", "get: /a", "line 2 is left out"},
		"a test before &&": {"curl $B/a && curl $B/b\n[ -n \"$X\" ] && curl $B/c", "get: /a, get: /b", "line 3 is left out"},
		"functions": {
			"api() { local m=$1; shift; curl -X \"$m\" \"$B$@\"; return; curl $B/never; }\napi DELETE /a; api GET /b",
			"delete: /a, get: /b", "left out",
		},
		"a trap":                      {"end() { curl -X DELETE $B/a; }; trap end EXIT; curl $B/a", "get: /a", "left out"},
		"an exit":                     {"(exit 1); curl $B/a || exit 1; curl $B/b; exit; curl -X DELETE $B/all", "get: /a, get: /b", "left out"},
		"a guard":                     {"curl $B/a\nif [ \"$1\" != --clean ]; then exit 0; fi\ncurl -X DELETE $B/all", "get: /a", "line 4 is left out"},
		"a flag before &&":            {"curl $B/a\nDO=false; $DO && curl -X DELETE $B/b", "get: /a", "line 3 is left out"},
		"a redirection":               {"jq . <<< \"$(curl $B/a)\"", "get: /a", ""},
		"another shell":               {"curl $B/a\nbash -c \"curl $B/b\"", "get: /a", "line 3 is left out"},
		"a secret in a list":          {"TOKEN=hush; for u in \"$B/a?z=$TOKEN\"; do curl \"$u\"; done", "get: /a?z={{env.TOKEN}}", ""},
		"scopes":                      {"N=7; g() { declare P=x; curl $B/$N/$1; }; P=a; N=8 g b $(date); true | P=3; curl $B/$N/$P", "get: /8/b, get: /7/a", ""},
		"a function of the same name": {"curl() { command curl -X PUT \"$@\"; }; curl $B/a", "put: /a", ""},
		"wrappers":                    {"command -v curl; timeout 5 curl $B/a; env A=1 curl $B/b; ls | xargs -I{} curl $B/{}", "get: /a, get: /b", "left out"},
		"other commands":              {"cd \"$(dirname \"$0\")\"; echo \"$(date)\" $((1+2)); printf '%s' B; S=$(curl $B/a)", "get: /a", "makes S of"},
		"two computed tokens":         {"T=$(cat a)\ncurl $B/$T\nT=$(cat b)\ncurl $B/$T", "get: /{{env.T}}, get: /{{env.T_VALUE_2}}", ""},
		"defaults":                    {": \"${M:=4}\"; Q=; V=; curl $Q \"$B/$M/${N:-5}/${V:-7}/${ID:?needed}\"", "get: /4/5/7/{{env.ID}}", ""},
		"arrays":                      {"H=(-X PUT); IDS=(1); IDS+=(2); for i in \"${IDS[@]}\"; do curl \"${H[@]}\" $B/$i; done", "put: /1, put: /2", ""},
		"a doubtful value":            {"f() { A=2; }; A=1; f; C=1; [ -n \"$X\" ] && C=2; curl $B/$A/$C/$1", "get: /2/{{env.C}}/{{env.ARG_1}}", ""},
		"a command in an array":       {"f() { a=(curl $B/b); [ $1 ] && a+=(-v); \"${a[@]}\"; }\ncurl $B/a; f", "get: /a", "line 2 is left out"},
		"a command in a string":       {"C=\"curl $B/b\"; curl $B/a\nbash -c \"$C\"", "get: /a", "line 3 is left out"},
		"a command in a loop":         {"L=(\"curl $B/b\"); curl $B/a\nfor c in \"${L[@]}\"; do $c || break; done", "get: /a", "line 3 is left out"},
		"a command that is read":      {"A=\"curl $B/b\"; curl $B/a\necho \"$A\" | while read c; do $c; done", "get: /a", "line 3 is left out"},
		"a command as arguments":      {"step() { \"${@:2}\"; }\nstep one curl $B/b; curl $B/a", "get: /a", "line 2 is left out"},
		"a pipe to a shell":           {"curl $B/a; echo curl is slow\necho \"curl $B/b\" | sh", "get: /a", "line 3 is left out"},
		"a shell within an echo":      {"curl $B/a\necho \"$(sh -c 'curl x')\"", "get: /a", "line 3 is left out"},
		"a function in a string":      {"f() { curl $B/$1; }; f a\ntrap 'f b' EXIT", "get: /a", "line 3 is left out"},
		"a known command":             {"C='curl -s'; $C $B/a; jq . x; sleep $N\ncurl $B/b", "get: /a, get: /b", ""},
		"guards for help": {
			"if [ \"$1\" = --help ]; then exit 0; fi; case $1 in -h) exit;; esac; [[ $1 == -h ]] && exit\ncurl -f $B/a || exit; curl $B/b",
			"get: /a, get: /b", "",
		},
		"a helper that may return": {"log() { [ $V ] || return 0; }; main() { log; curl $B/a; }; main", "get: /a", ""},
		"a page's dashes":          {"curl $B/a\n---\n- Next:\ncurl $B/b", "get: /a, get: /b", ""},
		"two defaults":             {"curl $B/${P:-a} $B/${P:-b}", "get: /a, get: /b", ""},
		"curl in a message":        {"log() { echo $1; }; log 'with curl now'; C='curl -s'; sudo ls $X; $PYTHON a\ncurl $B/a", "get: /a", ""},
		"a doubtful base":          {"if [ -n \"$1\" ]; then B=$1; fi; curl $B/a", "get: /a", "give --to the path too"},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := Text("f", []byte("B=http://app.test\n"+c.script), Options{To: &url.URL{Scheme: "http", Host: "to.test"}})
			_, steps, _ := strings.Cut(loaded(t, result, err), "steps:\n")
			got := strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(steps), "- "), "\n  - ", ", ")
			if notes := strings.Join(result.Notes, " "); got != c.want || !strings.Contains(notes, c.note) ||
				c.note == "" && notes != "" {
				t.Errorf("got %s\nwant %s\nnotes: %s", got, c.want, notes)
			}
		})
	}
}

func TestAScriptMayComeBackToItsOwnFolder(t *testing.T) {
	for _, move := range []string{
		`D="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"; cd "$D"`, `cd "${0%/*}"`, "pushd /tmp; popd", "cd /tmp && cd -",
		`D=$( cd -- "$( dirname -- "${BASH_SOURCE[0]}" )" &> /dev/null && pwd ); cd /tmp; cd "$D"`,
		`cd "$(dirname "$(readlink -f "$0")")"`, "(cd /tmp)", "grep -o script_test.go list",
	} {
		if _, err := Text("f", []byte(move+"\ncurl app.test --data-binary @script_test.go"), Options{}); err != nil {
			t.Errorf("%s: %v", move, err)
		}
	}
}

func TestAFileIsNotTakenFromTheWrongFolder(t *testing.T) {
	for _, move := range []string{
		`D=sub; cd "$(dirname "$0")/$D"`, `D="$(cd "$(dirname "$0")" && cd .. && pwd)"; cd "$D"`,
		`cd sub; if [ -n "$X" ]; then cd -; fi`, `cd sub; cd "$(dirname "$0")"`, `cd "$(dirname "$(dirname "$0")")"`,
		`D=$(dirname "$0"); cd sub; cd "$D"`,
	} {
		_, err := Text("f", []byte(move+"\ncurl app.test --data-binary @script_test.go"), Options{})
		if err == nil || !strings.Contains(err.Error(), "after a cd") {
			t.Errorf("%s: %v", move, err)
		}
	}
}

func TestAScriptThatCannotBeFollowedIsRefused(t *testing.T) {
	for script, want := range map[string]string{
		`curl -X DELETE "http://app.test$ENDPOINT"`:            "where the host ends",
		`curl "$BASE$ENDPOINT"`:                                "where the host ends",
		`curl -X "$METHOD" app.test`:                           "the method is a variable",
		`curl $OPTIONS app.test`:                               "may be an option or a URL",
		"curl app.test/users/<id>/posts":                       "placeholder",
		"curl app.test/users/<user id> -H 'A: b'":              "placeholder",
		"curl app.test/a?x=1&pretty":                           "put the URL in quotes",
		"echo 1 > b.json\ncurl app.test --json @./b.json":      "2: the command reads ./b.json, which the script writes",
		"curl app.test -o b; curl app.test -F 'f=@b;type=a/b'": "which the script writes",
		"cd sub; curl app.test -T b":                           "after a cd",
		"curl app.test/a?x=1&y=2":                              "put the URL in quotes",
		"curl app.test\n  -d a=1":                              "2: this line starts with an option",
		"curl app.test \\ \n-d a=1":                            "a space follows",
		`curl app.test/$((1+2))`:                               "arithmetic",
		"for i in {1..2000}; do curl app.test; done":           "more than 1000 times",
		"f() { f; }; f\ncurl app.test":                         "without end",
		"if [ -n \"$X\" ]; then curl app.test/a; fi\n":         "line 1 is left out",
	} {
		if _, err := Text("f", []byte(script), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}

func TestRepeatedWrongPasswordsBecomeOneLogin(t *testing.T) {
	for _, failure := range []string{"200", "401"} {
		har := `{"log":{"entries":[`
		attempt := func(password, status, body string) string {
			return `{"request":{"method":"POST","url":"http://app.test/login","postData":{"mimeType":"application/json",` +
				`"text":"{\"email\":\"a@app.test\",\"password\":\"` + password + `\"}"}},` +
				`"response":{"status":` + status + `,"content":{"mimeType":"application/json","text":"` + body + `"}}},`
		}
		har += strings.Repeat(attempt("wrong-hush", failure, "{}"), 2) + attempt("right-hush", "200", "{}")
		har += `{"request":{"method":"GET","url":"http://app.test/a"},"response":{"status":200}}]}}`
		result, err := Text("f", []byte(har), Options{})
		text := loaded(t, result, err)
		if strings.Count(text, "post: /login") != 1 || !strings.Contains(text, "{{users.password}}") || strings.Contains(text, "401") {
			t.Errorf("after failures with status %s:\n%s", failure, text)
		}
	}
}
