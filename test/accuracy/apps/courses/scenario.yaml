base: http://127.0.0.1:8080
setup:
  - post: /login
    json: {learner: "{{seq 1 2000}}", password: open-sesame}
    save: {token: token}
headers:
  Authorization: Bearer {{token}}
flows:
  - name: course
    weight: 5
    steps:
      - get: /courses/{{zipf 200}}
  - name: syllabus
    weight: 13
    steps:
      - get: /courses/{{int 1 200}}/syllabus
  - name: reviews
    weight: 9
    steps:
      - get: /courses/{{int 1 3}}/reviews
  - name: stats
    weight: 13
    steps:
      - get: /courses/{{int 1 200}}/stats
  - name: price
    weight: 8
    steps:
      - get: /courses/{{zipf 200}}/price?postcode={{int 10000 99999}}
  - name: playback
    weight: 5
    steps:
      - get: /lessons/{{int 1 16000}}/playback
  - name: captions
    weight: 6
    steps:
      - get: /lessons/{{int 1 16000}}/captions
  - name: suggestions
    weight: 7
    steps:
      - get: /suggestions?q={{pick statistcs chemestry beginers workplase projetcs}}
  - name: leaderboard
    weight: 5
    steps:
      - get: /leaderboard
  - name: certificate
    weight: 6
    steps:
      - get: /certificates/cert-{{int 1 200000}}
  - name: enroll
    weight: 12
    steps:
      - post: /courses/{{int 5 20}}/enrollments
        headers: {Idempotency-Key: "{{uuid}}"}
  - name: progress
    weight: 52
    steps:
      - put: /lessons/{{int 1 20}}/progress
        headers: {Idempotency-Key: "{{uuid}}"}
        json: {seconds: "{{int 1 600}}"}
  - name: comment
    weight: 9
    steps:
      - post: /lessons/{{int 1 16000}}/comments
        headers: {Idempotency-Key: "{{uuid}}"}
        json: {body: "In which order should I do the exercises? {{text 40}}"}
  - name: attempt
    weight: 5
    steps:
      - post: /quizzes/{{int 1 16000}}/attempts
        headers: {Idempotency-Key: "{{uuid}}"}
        json: {answers: [0, 3, 2, 1, 1, 2, 0, 3]}
