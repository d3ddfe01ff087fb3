# Every later release must read this as it stands. The test supplies cert.pem.
format: 1
listen:
  - {address: 127.0.0.1:8080, reuse_port: true}
  - address: 127.0.0.1:8443
    tls: {cert: cert.pem, key: cert.pem, more: [{cert: cert.pem, key: cert.pem}], client_ca: cert.pem, client_cert: optional, min_version: 1.3}
admin: :9901
probe: 6060
trusted_proxies: [10.0.0.0/8, "::1"]
redis: {url: "redis://127.0.0.1:6379/1", secret: "${SECRET}", prefix: "shop:"}
tickets: {redis: true, rotate: 1h}
access_log: stdout
tracing: {endpoint: "http://127.0.0.1:4318", percent: 5, service: edge}
limits: {max_header: 32KiB, max_body: 10MB, max_connections: 5000, stale_memory: 1GiB, header_timeout: 5s, client_timeout: 20s, idle_timeout: 1m, drain: 10s}
tiers:
  P0: {availability: 99.99%, latency: 250ms, within: 95%}
request_headers: {remove: [X-Debug]}
response_headers: {set: {X-Frame-Options: DENY}}
jwt:
  users: {jwks: "https://id.example.com/keys", algorithms: [ES256], issuer: id, audience: [shop], leeway: 5s, claims: {sub: X-User}}
  staff: {keys: [cert.pem]}
  jobs: {secret: "${SECRET}"}
rate_limits:
  each: {rate: 600/m, burst: 20, by: "claim:sub", shared: false}
upstreams:
  api:
    servers: [http://127.0.0.1:9001, https://api.example.com, h2c://127.0.0.1:9002]
    timeout: 2s
    stream_idle: 1h
    retries: 2
    balance: hash
    hash_by: cookie:session
    host: api.example.com
    http2: false
    tls: {ca: cert.pem, cert: cert.pem, key: cert.pem, server_name: api, insecure: false}
    health: {path: /healthz, every: 1s, timeout: 500ms, fails: 2, passes: 1}
    slow_start: 5s
    slow: 1s
  canary: {servers: [http://127.0.0.1:9003], limiter: false, breaker: false}
routes:
  - match: /
    upstream: api
    shadow: {upstream: canary, percent: 1, unsafe_methods: true}
  - match: /v1/orders/
    strip_prefix: /v1
    upstream: api
    tier: P0
    jwt: users
    rate_limit: [each]
    timeout: 10s
    max_body: none
    request_headers: {add: {X-Api: v1}}
  - {match: "GET /updates", upstream: api, long_poll: true}
  - match: GET /banner
    upstream: api
    tier: P2
    degrade: {stale: 30s, shared: true, ignore_headers: [X-Nonce], static: {status: 203, body: '{"banners":[]}', headers: {Vary: Origin}}}
