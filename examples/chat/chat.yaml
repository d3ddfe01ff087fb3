# One user's visit to one of 500 rooms. Each message is timed to all who get it.
base: http://127.0.0.1:8080
steps:
  - websocket: /ws?room=room-{{int 1 500}}&name=user-{{user}}
    steps:
      - receive: welcome
      - repeat: 5
        steps:
          - think: 500ms..1500ms
          - send: {text: "hello at {{stamp}}", ref: "from-{{user}}."}
            reply: from-{{user}}.
