# A support agent's day. The weights add up to 100.
setup:
  - post: /v1/sessions
    json: {email: "agent{{int 1 500}}@helpdesk.example", password: open-sesame}
    save: {token: token}
headers:
  Authorization: Bearer {{token}}
flows:
  - name: inbox
    weight: 13
    steps:
      - get: /v1/queues/{{int 1 4}}/tickets
  - name: queue
    weight: 5
    steps:
      - get: /v1/queues/{{int 1 4}}
  - name: read
    weight: 20
    steps:
      - get: /v1/tickets/{{int 1 30000}}
        save: {ticket: ticket.id}
      - chance: 40%
        steps:
          - post: /v1/tickets/{{ticket}}/viewers
  - name: reply
    weight: 9
    steps:
      - post: /v1/tickets/{{int 1 30000}}/comments
        json: {body: "Thank you for your patience. Your reference is {{text 12}}."}
  - name: macro
    weight: 7
    steps:
      - get: /v1/tickets/{{int 1 30000}}/macros/{{zipf 400}}
  - name: open
    weight: 4
    steps:
      - post: /v1/queues/{{int 1 4}}/tickets
        json: {customer: "{{int 1 20000}}", subject: "Cannot download invoice {{int 1 99999}}"}
  - name: status
    weight: 6
    steps:
      - put: /v1/tickets/{{int 1 30000}}/status
        json: {status: "{{pick pending solved}}"}
  - name: account
    weight: 7
    steps:
      - get: /v1/customers/{{int 1 20000}}/account
  - name: history
    weight: 6
    steps:
      - get: /v1/customers/{{int 1 20000}}/tickets
  - name: suggest
    weight: 7
    steps:
      - get: /v1/tickets/{{int 1 30000}}/suggestions
        save: {article: 0.id}
      - get: /v1/articles/{{article}}
  - name: article
    weight: 6
    steps:
      - get: /v1/articles/{{zipf 300}}
  - name: translate
    weight: 5
    steps:
      - get: /v1/tickets/{{int 1 30000}}/translations/{{pick de fr es}}
  - name: attachment
    weight: 5
    steps:
      - get: /v1/attachments/{{int 1 500000}}
