setup:
  - post: /login
    json: {email: "user{{int 1 20000}}@example.com"}
    save: {token: token}
headers:
  Authorization: Bearer {{token}}
flows:
  - name: find-station
    weight: 16
    steps:
      - get: /v1/districts/{{int 1 100}}/stations
      - get: /v1/stations/{{int 1 8000}}
  - name: plan-trip
    weight: 18
    steps:
      - get: /v1/corridors/{{int 1 50}}/availability
  - name: reserve
    weight: 16
    steps:
      - post: /v1/reservations
        json: {station_id: "{{int 1 8000}}"}
  - name: arrive
    weight: 12
    steps:
      - get: /v1/vehicles/ev{{int 100001 160000}}
      - get: /v1/cards/{{int 7000001 7120000}}/authorization
  - name: charge
    weight: 10
    steps:
      - get: /v1/offer
      - post: /v1/charges
        json: {station_id: "{{int 1 8000}}", watt_hours: "{{int 2000 60000}}"}
  - name: home
    weight: 7
    steps:
      - get: /v1/usage
      - get: /v1/leaders
  - name: check-in
    weight: 13
    steps:
      - get: /v1/alerts
      - get: /v1/charges
  - name: billing
    weight: 8
    steps:
      - post: /v1/wallets/{{int 1 20000}}/top-ups
        json: {cents: "{{int 500 5000}}"}
      - get: /v1/invoices/latest
