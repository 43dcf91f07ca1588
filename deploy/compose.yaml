# One hive with its private PostgreSQL, in plain text on this machine's loopback only. To serve other
# machines, put a proxy that ends TLS in front, or mount a certificate; see docs/deploy.md.
#   ./dev package && docker compose -f deploy/compose.yaml up --detach
name: racehive
services:
  hive:
    image: racehive
    build:
      context: ../dist
      dockerfile: ../deploy/Dockerfile
    command: [--behind-proxy]
    ports:
      - 127.0.0.1:7420:7420
      - 127.0.0.1:7421:7421
    volumes:
      - data:/var/lib/racehive
    # PostgreSQL's processes are adopted and reaped.
    init: true
    read_only: true
    tmpfs: [/tmp]
    shm_size: 256m
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 60s
    restart: unless-stopped
volumes:
  data:
