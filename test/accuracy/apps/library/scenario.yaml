setup:
  - post: /login
    form: {card: "{{int 100001 120000}}", pin: "2468"}
    save: {token: token}
headers:
  Authorization: Bearer {{token}}
flows:
  - name: browse
    weight: 20
    steps:
      - get: /genres/{{pick crime history science children}}?page={{int 1 3}}
      - get: /books/{{zipf 15000}}
      - get: /books/{{zipf 15000}}/reviews
  - name: home
    weight: 20
    steps:
      - get: /trending
      - get: /picks
      - get: /me/holds
  - name: visit
    weight: 20
    steps:
      - get: /branches
      - get: /branches/{{int 1 12}}/events
      - get: /branches/{{int 1 12}}/desks
  - name: borrow
    weight: 15
    steps:
      - get: /barcodes/978000{{int 1000001 1060000}}
        save: {book: id}
      - post: /loans
        form: {book: "{{book}}"}
        save: {loan: id}
      - post: /loans/{{loan}}/return
  - name: account
    weight: 15
    steps:
      - get: /me/loans
      - get: /me/ledger
  - name: pay
    weight: 10
    steps:
      - get: /me/ledger
      - post: /me/payments
        form: {pence: "{{int 10 50}}"}
