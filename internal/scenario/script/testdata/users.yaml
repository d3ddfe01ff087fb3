# The keys that were added to format 1 after its first release.
base: http://127.0.0.1:8080
users: 2
max_users: 10
new_sessions: 10%
setup:
  - post: /login
steps:
  - get: /matches
