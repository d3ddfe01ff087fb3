# Each user makes a wallet and has it funded. It then pays any of 9,000 shops.
base: http://127.0.0.1:8080
slo: p99<250ms,errors<1%
users: 200
headers:
  Authorization: Bearer {{token}}
setup:
  - post: /v1/wallets
    save: {address: address, token: token}
  - post: /v1/grants
    headers: {Idempotency-Key: first}
    json: {to: "{{address}}", amount: 1000000000}
steps:
  - post: /v1/wallets/{{address}}/transfers
    name: transfer
    headers: {Idempotency-Key: "{{uuid}}"}
    json: {to: "{{int 1000 9999}}000000000000000000000000000000000000", amount: "{{int 1 100}}"}
