# brunt-gateway in front of match. docs/gateway-benchmarks.md shows what it changes when match's dependencies fail.
listen: {address: 127.0.0.1:8000}
upstreams:
  match: {servers: [http://127.0.0.1:8080], timeout: 1s}
routes:
  # While searches fail, their breaker spares the scorer, and the substitute comes at once.
  - {match: GET /v1/matches, upstream: match, breaker: true, degrade: {stale: 5m, static: {body: '{"matches":[]}'}}}
  - {match: GET /v1/profiles/, upstream: match, degrade: {stale: 5m}}
  - {match: /, upstream: match, tier: P0}
