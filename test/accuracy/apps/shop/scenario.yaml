base: http://127.0.0.1:8080
slo: p99<250ms,errors<1%
setup:
  - post: /login
    json: {email: "customer{{seq 1 2000}}@shop.example", secret: open-sesame}
    save: {token: token, order: last_order}
headers:
  Authorization: Bearer {{token}}
flows:
  - name: home
    weight: 7
    steps:
      - get: /
  - name: search
    weight: 9
    steps:
      - get: /search?q={{pick oak steel linen glass wool lamp chair bowl}}
  - name: category
    weight: 7
    steps:
      - get: /categories/{{int 1 100}}
  - name: product
    weight: 10
    steps:
      - get: /products/{{zipf 4000}}
  - name: reviews
    weight: 7
    steps:
      - get: /products/{{int 1 4000}}/reviews
  - name: thumbnail
    weight: 3
    steps:
      - get: /products/{{int 1 4000}}/thumbnail
  - name: coupon
    weight: 8
    steps:
      - get: /coupons/SAVE{{int 1 200}}
  - name: parcel
    weight: 4
    steps:
      - get: /parcels/{{uuid}}
  - name: reseller-stock
    weight: 6
    steps:
      - get: /resellers/acme/stock/{{int 1 4000}}
        headers: {X-Api-Key: sample-reseller-key}
  - name: wishlist
    weight: 3
    steps:
      - get: /wishlist
  - name: cart
    weight: 2
    steps:
      - get: /cart
  - name: add-to-cart
    weight: 16
    steps:
      - put: /cart/slots/{{int 1 8}}
        json: {product: "{{int 1 4000}}", quantity: "{{int 1 3}}"}
  - name: order-history
    weight: 9
    steps:
      - get: /orders
  - name: order
    weight: 1
    steps:
      - get: /orders/{{order}}
  - name: checkout
    weight: 8
    steps:
      - post: /orders
        json:
          lines:
            - {product: "{{int 1 2000}}", quantity: 1}
            - {product: "{{int 2001 4000}}", quantity: 2}
