setup:
  - post: /login
    json: {email: "user{{int 1 24000}}@example.com"}
    save: {token: token}
headers:
  Authorization: Bearer {{token}}
flows:
  - name: notices
    weight: 8
    steps:
      - get: /notices
  - name: profile
    weight: 7
    steps:
      - get: /staff/{{int 1 24000}}
  - name: shifts
    weight: 8
    steps:
      - get: /staff/{{int 1 24000}}/shifts
  - name: timesheet
    weight: 7
    steps:
      - get: /staff/{{int 1 24000}}/timesheet
  - name: roster
    weight: 9
    steps:
      - get: /wards/{{int 1 600}}/roster
  - name: workload
    weight: 3
    steps:
      - get: /wards/{{int 1 600}}/workload
  - name: on-duty
    weight: 9
    steps:
      - get: /wards/{{int 1 600}}/on-duty
  - name: cover
    weight: 8
    steps:
      - get: /wards/{{int 1 600}}/cover
  - name: payslip
    weight: 8
    steps:
      - get: /payslips/{{int 1 24000}}
  - name: audit
    weight: 3
    steps:
      - get: /audit/punches
  - name: punch
    weight: 10
    steps:
      - post: /punches
        json: {kind: "{{pick in out}}"}
  - name: leave
    weight: 20
    steps:
      - post: /leave
        json: {days: 3, reason: "{{text 12}}"}
