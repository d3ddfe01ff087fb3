# A released format: this file must always run as it does now.
format: 1
name: Every key of format 1
base: http://127.0.0.1:8080
http2: false
cookies: true
users: 1
headers:
  Authorization: Bearer {{token}}
feeds:
  people: {file: people.csv, order: sequence, at_end: repeat}
protos: [hello.proto]
proto_paths: [.]
setup:
  - post: /login
    form: {name: "{{people.name}}"}
    save: {token: token}
renew: {every: 10m, on: 401}
arrivals: poisson
stages:
  - {ramp: 10s, rate: 50}
  - {hold: 1m}
  - {spike: 5s, rate: 500}
slo: p99<1s
flows:
  - name: browse
    weight: 3
    slo: errors<1%
    steps:
      - get: /matches
        name: matches
        query: {page: "{{seq}}"}
        headers: {Accept: application/json}
        slo: p99<500ms
        expect: {status: 200, contains: ids, matches: '\d', json: {ids.#: 2}, headers: {Content-Type: "*"}}
        save:
          ids: ids
          kind: {header: Content-Type}
          one: {regexp: '\[(\d)', random: true}
          next: {json: next, default: none}
      - think: 1s..2s
      - parallel:
          - head: /photos/{{one}}
          - steps: [{head: "/photos/{{one}}", optional: true}]
      - {each: "{{ids}}", as: id, steps: [{delete: "/likes/{{id}}"}]}
      - {if: "{{next}} == none", steps: [{options: /}], else: [{get: /never}]}
      - {chance: 100%, steps: [{put: /json, json: {id: "{{number one}}"}}]}
      - {repeat: 2, steps: [{next: people}, {patch: /text, body: "{{people.name}}"}]}
      - set: {more: true}
      - {while: "{{more}}", steps: [{url: /bytes, method: REPORT, base64: aGk=, http2: false}, {set: {more: false}}]}
      - {post: /file, file: people.csv}
      - {post: /upload, multipart: {list: {file: people.csv, name: a.csv, type: text/plain}}}
  - name: talk
    weight: 0
    steps:
      - websocket: /ws
        steps: [{send: hi, reply: ok}, {binary: aGk=}, {hold: end}]
      - events: /news
        steps: [{receive: true}]
      - {grpc: hello.Greeter/Greet, messages: [{name: a}, {name: b}]}
      - {grpc: hello.Greeter/Greet, steps: [{send: {name: a}, last: true}]}
proxies:
  db: {listen: 15432, to: 127.0.0.1:5432}
  api: {listen: 127.0.0.1:18081, to: http://127.0.0.1:8081}
faults:
  - {proxy: db, delay: 20ms, jitter: 5ms, bandwidth: 10Mbit, resets: 1%, slo: p99<1s}
  - {proxy: db, at: 15s, for: 2.5s, partition: replies, tls_fail: 35%, tls_stall: 5%, reconnect: true}
  - {name: sick, proxy: api, for: rest, errors: 10%, status: 500, truncate: 2%, slowdown: 1ms}
phases: {before: errors<1%, during: errors<50%, after: p99<100ms, recover_within: 5s}
