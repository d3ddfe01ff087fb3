setup:
  - post: /login
    json: {email: "shipper{{int 1 5000}}@example.com"}
    save: {token: token}
headers:
  Authorization: Bearer {{token}}
flows:
  - name: track
    weight: 30
    steps:
      - get: /parcels/{{int 1 60000}}
      - get: /depots/{{int 1 120}}/lockers
  - name: ship
    weight: 20
    steps:
      - get: /rates/{{int 1 120}}/{{int 1 120}}
      - get: /parcels?reference=order-{{int 1 60000}}
      - post: /parcels
        json: {reference: "web-{{text 10}}", address: 4 Mill Lane, grams: 1200}
  - name: sort
    weight: 20
    steps:
      - post: /parcels/{{int 1 60000}}/scans
        json: {depot: 7, kind: "{{pick sorted loaded delivered}}"}
      - get: /dashboards/d{{int 1 120}}
      - get: /depots/{{int 1 120}}/couriers
  - name: deliver
    weight: 15
    steps:
      - get: /rounds/{{int 1 400}}
      - put: /depots/{{int 1 120}}/couriers/{{int 1 10}}
        json: {position: "51.4,0.2"}
  - name: account
    weight: 15
    steps:
      - get: /invoices
      - post: /invoices/{{int 1000001 1090000}}/payments
        json: {cents: 250}
      - get: /invoices/export?after={{int 70000 89900}}
