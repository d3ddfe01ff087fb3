# An evening on match. Each journey asks for matches, looks at a popular profile and at three photos, and sends a first message.
base: http://127.0.0.1:8080
slo: p99<250ms,errors<1%
arrivals: poisson
users: 300
stages:
  - {ramp: 5s, rate: 200}
  - {hold: 10s}
  - {spike: 10s, rate: 1000}
  - {hold: 10s}
headers:
  Authorization: Bearer {{token}}
setup:
  - post: /v1/sessions
    json: {id: "{{int 1 20000}}", key: demo}
    save: {token: token}
  - get: /v1/mutuals
    save: {partner: ids.0}
steps:
  - get: /v1/matches
    expect: {contains: matches}
  - get: /v1/profiles/{{zipf 20000}}
    name: popular profile
    save: {first: photos.0, second: photos.1, third: photos.2}
  # The API is called over HTTP/1.1, and photos come over HTTP/2.
  - parallel:
      - {name: photo, get: "/v1/photos/{{first}}", http2: true}
      - {name: photo, get: "/v1/photos/{{second}}", http2: true}
      - {name: photo, get: "/v1/photos/{{third}}", http2: true}
  - post: /v1/messages/{{partner}}
    name: first message
    json: {text: Hello! What are you reading at the moment?}
