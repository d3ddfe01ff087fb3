setup:
  - post: /sessions
    json: {email: "guest{{seq 1 5000}}@example.com", code: open-sesame}
    save: {token: token}
headers:
  Authorization: Bearer {{token}}
flows:
  - name: search
    weight: 22
    steps:
      - name: search
        get: /destinations/{{pick lisbon porto seville palma nice annecy florence palermo split chania galway bath}}/listings
        query: {guests: "{{int 1 5}}"}
        save: {listing: {json: "#.id", random: true}}
      - name: listing
        get: /listings/{{listing}}
        query: {locale: "{{pick en en de fr es}}"}
  - name: read reviews
    weight: 18
    steps:
      - set: {listing: "{{int 1 12000}}"}
      - name: listing
        get: /listings/{{listing}}
        query: {locale: "{{pick en en de fr es}}"}
      - name: reviews
        get: /listings/{{listing}}/reviews
  - name: explore
    weight: 14
    steps:
      - name: trending
        get: /destinations/trending
      - name: nearby
        get: /listings/{{int 1 12000}}/nearby
  - name: pick dates
    weight: 15
    steps:
      - set: {listing: "{{int 1 12000}}"}
      - name: calendar
        get: /listings/{{listing}}/calendar?from=2030-01-01
      - name: quote
        get: /listings/{{listing}}/quote
        query: {check_in: "2030-0{{int 1 9}}-{{int 10 28}}", nights: "{{int 2 7}}"}
  - name: book
    weight: 15
    steps:
      - name: book
        post: /listings/{{int 1 12000}}/bookings
        json: {checkout_id: "{{uuid}}", check_in: "{{int 2031 2035}}-0{{int 1 9}}-{{int 10 28}}", nights: 3}
        # Now and then another guest has those dates already.
        expect: [201, 409]
  - name: manage a trip
    weight: 11
    steps:
      - name: trips
        get: /trips
        save: {reference: {json: "#.reference", random: true}}
      - chance: 40%
        steps:
          - name: booking
            get: /bookings/{{reference}}
        else:
          - name: message
            post: /bookings/{{reference}}/messages
            json: {body: "We should arrive at about {{int 3 9}} in the evening."}
  - name: sync a channel
    weight: 5
    steps:
      - name: feed
        get: /listings/{{int 1 12000}}/calendar.ics?from=2030-01-01
