# Two nodes that share their events through Redis. Put a TLS proxy in front of both ports.
#
#   export ANGERLINE_API_KEYS=$(openssl rand -hex 24)
#   docker compose up --build

x-node: &node
  build: .
  environment:
    ANGERLINE_API_KEYS: ${ANGERLINE_API_KEYS:?set it to a key of 16 characters or more}
    ANGERLINE_REDIS_URL: redis://redis:6379
  depends_on: [redis]
  read_only: true
  restart: unless-stopped
  stop_grace_period: 50s

services:
  node-a:
    <<: *node
    ports: ["127.0.0.1:8001:8000"]

  node-b:
    <<: *node
    ports: ["127.0.0.1:8002:8000"]

  redis:
    image: redis:7.2-alpine
    command: [redis-server, --appendonly, "yes"]
    restart: unless-stopped
    volumes: ["redis:/data"]

volumes:
  redis:
