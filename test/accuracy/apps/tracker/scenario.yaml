base: http://127.0.0.1:8080
setup:
  - set: {login: "user{{int 1 500}}"}
  - post: /login
    json: {login: "{{login}}", key: "key-{{login}}"}
    save: {token: data.token}
headers:
  Authorization: Bearer {{token}}
  Origin: https://acme.eu.tracker.example
flows:
  - name: issue
    weight: 8
    steps:
      - get: /api/issues/{{zipf 5000}}
  - name: project
    weight: 3
    steps:
      - get: /api/projects/{{int 1 10}}
  - name: list
    weight: 11
    steps:
      - get: /api/projects/{{int 1 10}}/issues
  - name: board
    weight: 10
    steps:
      - get: /api/projects/{{int 1 10}}/board
  - name: commits
    weight: 7
    steps:
      - get: /api/projects/{{int 1 10}}/commits
  - name: export
    weight: 4
    steps:
      - get: /api/projects/{{int 1 10}}/export
  - name: links
    weight: 7
    steps:
      - get: /api/issues/{{int 1 5000}}/links
  - name: transition
    weight: 9
    steps:
      - post: /api/issues/{{int 1 50000}}/transitions
        json: {state: "{{pick open started closed}}"}
  - name: comment
    weight: 7
    steps:
      - post: /api/issues/{{int 1 5000}}/comments
        json: {text: "It still fails for {{text 12}}. cc @user1 @user2 @user3 @user{{int 4 500}}"}
  - name: vote
    weight: 3
    steps:
      - post: /api/issues/{{int 1 5000}}/votes
  - name: archive
    weight: 6
    steps:
      - get: /api/archive/{{int 1 100000}}
  - name: article
    weight: 1
    steps:
      - get: /api/articles/{{int 1 100000}}
  - name: trending
    weight: 9
    steps:
      - get: /api/trending
  - name: preview
    weight: 7
    steps:
      - post: /api/preview
        json: {text: "**Steps:** run the importer with {{text 24}}"}
  - name: unfurl
    weight: 8
    steps:
      - get: /api/unfurl?link=wiki.example/{{int 1 100000}}
