# The demo's tour. A step picks a person and a channel (an id, `direct` or `home`). It then either puts
# `say` in the composer, or points at the latest button labelled `press`. The visitor does the rest.
- title: Ask a question
  explain: >-
    Maya is a field technician. The firm asks for 95 % compaction, but this job follows the county's
    specification. Send her question, and see which limit Claude is given.
  person: tech
  channel: demo:harbor-road
  say: "@Loadpath Test 4 came in at 112.3 pcf against a maximum of 115.8. Does it pass?"

- title: See why
  explain: Every answer keeps its evidence. Press Why? for the rules supplied, and the one set aside.
  person: tech
  channel: demo:harbor-road
  press: Why?

- title: Accept as a reviewer
  explain: Nobody accepts their own work, so you are now Daniel, who reviews for the line. Press Accept.
  person: checker
  channel: demo:harbor-road
  press: Accept

- title: Be refused as the admin
  explain: Ivo runs the system, but holds no role that lets him ask on this job. Send his question.
  person: it
  channel: demo:harbor-road
  say: "@Loadpath Which tests failed this week?"
