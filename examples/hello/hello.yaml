base: http://127.0.0.1:8080
steps:
  - get: /hello?name=user-{{int 1 100000}}
    expect: {contains: "Hello, user-"}
