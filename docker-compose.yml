# Three nodes to try Gerede with: `docker compose up`, then http://127.0.0.1:7610.
# They take no tokens and allow faults, so keep the ports on loopback, and use Docker 28 or later:
# before that, neighbours on the network can reach such ports too. See docs/operations.md.

name: gerede

x-node: &node
  build:
    context: .
    dockerfile: deploy/Dockerfile
  # Whichever node starts first makes the secret, and the others find it there.
  entrypoint: [sh, -c]
  command: ["gerede keygen --out $$GEREDE_SECRET_FILE && exec gerede node"]
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request as it; it.urlopen("http://127.0.0.1:7610/readyz")
    interval: 5s
    timeout: 5s
    start_period: 30s
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-environment: &environment
  GEREDE_GOSSIP: 0.0.0.0:7710
  GEREDE_JOIN: n1:7710,n2:7710,n3:7710
  GEREDE_SECRET_FILE: /etc/gerede/secret
  GEREDE_AUTH: "off"
  GEREDE_ALLOW_FAULTS: "true"
  # Docker may hand containers a proxy, which the health check must not use.
  no_proxy: 127.0.0.1

services:
  n1:
    <<: *node
    environment:
      <<: *environment
      GEREDE_NAME: n1
      GEREDE_ADVERTISE: n1:7710
      GEREDE_ADVERTISE_API: http://127.0.0.1:7610
    ports: ["127.0.0.1:7610:7610"]
    volumes: ["n1:/var/lib/gerede", "secret:/etc/gerede"]

  n2:
    <<: *node
    environment:
      <<: *environment
      GEREDE_NAME: n2
      GEREDE_ADVERTISE: n2:7710
      GEREDE_ADVERTISE_API: http://127.0.0.1:7611
    ports: ["127.0.0.1:7611:7610"]
    volumes: ["n2:/var/lib/gerede", "secret:/etc/gerede"]

  n3:
    <<: *node
    environment:
      <<: *environment
      GEREDE_NAME: n3
      GEREDE_ADVERTISE: n3:7710
      GEREDE_ADVERTISE_API: http://127.0.0.1:7612
    ports: ["127.0.0.1:7612:7610"]
    volumes: ["n3:/var/lib/gerede", "secret:/etc/gerede"]

volumes:
  n1:
  n2:
  n3:
  secret:
