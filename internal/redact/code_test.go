package redact

import (
	"strings"
	"testing"
)

func TestCode(t *testing.T) {
	for _, secret := range []string{
		`password := "hunter22"`, `sql.Open("pgx", "postgres://app:hunter22@db/app")`,
		`dsn := "user=app password=hunter22 db=x"`,
		`r.Header.Set("Authorization", "Bearer hunter22")`, `Config{APIKey: "hunter22"}`,
		`var jwtSecret = []byte("hunter22")`,
		`r.SetBasicAuth("app", "hunter22")`, `get(url + "?token=hunter22")`, `if token != "hunter22" {`,
		`f("sk_live_hunter22a8f7d6e5c4b3a2")`,
		`f() // password=hunter22`, `dbpassword := "hunter22"`, `AUTH_TOKEN = "hunter22"`, `signingKeys = "hunter22"`,
		`f("JSESSIONID=hunter22")`, `f("/back?authcode=hunter22")`, `tokenstring := "hunter22"`,
		`const SECRETVALUE = "hunter22"`,
		`const password string = "hunter22"`, `r.SetBasicAuth(user, "hunter22")`, "f(`{\"password\":\"hunter22\"}`)",
		`f("{\"password\": \"hunter22\"}")`, `f("Basic hunter22")`, `cacheEncryptionKey := "hunter22"`,
		`sql.Open("mysql", "app:a/hunter22@tcp(db:3306)/app")`, `nats.Connect("nats://hunter22@broker:4222")`,
		`dsn := "postgres://app:a@b:hunter22@db/app"`, `dsn := "host=db password='a hunter22'"`,
	} {
		if shown := Code(secret); strings.Contains(shown, "hunter22") {
			t.Errorf("%s shows as %s", secret, shown)
		}
	}
	for _, plain := range []string{
		`key := r.URL.Query().Get("id")`, `s.sessions[token] = user`,
		`db.Query("select name from users where key=$1", key)`, `if token == "" {`,
		`tx.Model(&model).Related(&model.Author, "Author")`, `db.Preload("Author", "id > 0")`, `keyword := "golang"`,
		`get(base + "/articles?author=jake")`, `design = "minimal"`, `passenger.Name = "someone"`,
		`rdb.HGet(ctx, key, "author")`, `q("on s.session_id=u.session_id")`, `name := "Basic plan"`,
		`sortKey := "created_at"`, `const cacheKey = "top-products"`,
		`db.Exec("update users set token = ?, password = :password where id = ?", a, b)`,
		`fmt.Sprintf("postgres://%s:%s@%s/app", user, password, host)`, `fmt.Sprintf("Bearer %s", token)`,
		`errors.New("missing bearer token")`, `fmt.Errorf("reading the password: %w", err)`,
		`get(url + "?token=" + token)`,
		`counter("http_requests_total_2xx_5m")`, `import "github.com/jackc/pgx/v5/pgxpool"`, `f() // the key: an id`,
		`r.Header.Set("Authorization", "Bearer "+token)`, `const keyHeader = "X-Api-Key"`,
		`f("UID:%d-%s@shop.example")`,
		`db.Query("select * from users where password_hash = crypt($1, salt)")`, `q("where token = lower($1)")`,
	} {
		if shown := Code(plain); shown != plain {
			t.Errorf("%s shows as %s", plain, shown)
		}
	}
}
