# Match, while what it depends on fails. docs/gateway-benchmarks.md has the results.
base: http://127.0.0.1:8080
proxies:
  db: {listen: 127.0.0.1:15432, to: 127.0.0.1:5432}
  # The scorer is behind a front that ends TLS, so its link can have faults of both kinds.
  front: {listen: 127.0.0.1:18443, to: 127.0.0.1:8443}
  scorer: {listen: 127.0.0.1:18081, to: 127.0.0.1:8081}
faults:
  - {name: partition, proxy: db, at: 10s, for: 10s, partition: both}
  - {name: handshakes, proxy: front, at: 35s, for: 10s, tls_fail: 100%, reconnect: true}
  - {name: collapse, proxy: scorer, at: 60s, for: 10s, slowdown: 50ms}
phases: {before: 'p99<250ms,errors<1%', recover_within: 5s}
users: 200
headers:
  Authorization: Bearer {{token}}
setup:
  - post: /v1/sessions
    json: {id: "{{int 1 20000}}", key: demo}
    save: {token: token}
  - get: /v1/mutuals
    save: {partner: ids.0}
flows:
  - {name: search, weight: 5, steps: [{get: /v1/matches, expect: {contains: matches}}]}
  - {name: browse, weight: 4, steps: [{get: "/v1/profiles/{{zipf 20000}}", name: popular profile}]}
  - {name: write, weight: 1, steps: [{post: "/v1/messages/{{partner}}", name: message, json: {text: Hello!}}]}
