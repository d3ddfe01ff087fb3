# The keys of format 1 that are for sites with forms, redirects and GraphQL.
base: http://127.0.0.1:8080
hosts: [http://127.0.0.1:8081]
http_proxy: http://127.0.0.1:3128
resolve: ["app.test:80:127.0.0.1"]
follow: true
feeds:
  people: {row: {name: ann}}
steps:
  - get: /login
    save:
      token: {css: "meta[name=token]", attribute: content}
      xsrf: {cookie: xsrf, decode: url}
  - submit: form
    form: {name: "{{people.name}}"}
  - post: /graphql
    graphql: {query: "query Me { me { id } }", operation: Me, variables: {}}
    expect: {absent: data.me.password}
  - post: /upload
    multipart:
      - note: {text: hello, type: text/plain}
      - note: again
