# Two nodes that share their events through Redis, and their history through PostgreSQL.
# Put a TLS proxy in front of both ports.
#
#   export ANGERLINE_API_KEYS=$(openssl rand -hex 24)
#   docker compose up --build

x-node: &node
  build: .
  environment:
    ANGERLINE_API_KEYS: ${ANGERLINE_API_KEYS:?set it to a key of 16 characters or more}
    ANGERLINE_REDIS_URL: ${ANGERLINE_REDIS_URL:-redis://redis:6379}
    ANGERLINE_DATABASE_URL: ${ANGERLINE_DATABASE_URL:-postgresql://angerline:${POSTGRES_PASSWORD:-angerline}@postgres/angerline}
    # These three describe the inside of the container.
    ANGERLINE_HOST: 0.0.0.0
    ANGERLINE_PORT: 8000
    ANGERLINE_DATA_DIR: /var/lib/angerline
    # Every other setting is passed on if you have exported it.
    ANGERLINE_WORKERS:
    ANGERLINE_LOG_LEVEL:
    ANGERLINE_KEEP_DAYS:
    ANGERLINE_KEEP_AUDIO:
    ANGERLINE_KEEP_AUDIO_MB:
    ANGERLINE_MODEL:
    ANGERLINE_BASE_RATE:
    ANGERLINE_FALSE_ALARM_RATE:
    ANGERLINE_ESCALATE_AT:
    ANGERLINE_ALLOW_PARAMETERS:
    ANGERLINE_DENY_PARAMETERS:
    ANGERLINE_STREAM_KEYS:
    ANGERLINE_READ_KEYS:
    ANGERLINE_REVIEW_KEYS:
    ANGERLINE_ADMIN_KEYS:
    ANGERLINE_PUBLIC_URL:
    ANGERLINE_TWILIO_AUTH_TOKEN:
    ANGERLINE_GENESYS_CLIENT_SECRET:
    ANGERLINE_AUDIOSOCKET_PORT:
    ANGERLINE_AUDIOSOCKET_HOST:
    ANGERLINE_AUDIOSOCKET_SILENCE:
    ANGERLINE_WEBHOOK_URLS:
    ANGERLINE_WEBHOOK_SECRET:
    ANGERLINE_WEBHOOK_TYPES:
    ANGERLINE_MAX_CALLS:
    ANGERLINE_BUSY_CALLS:
    ANGERLINE_MAX_SUBSCRIBERS:
    ANGERLINE_MAX_MESSAGE_BYTES:
    ANGERLINE_MAX_UPLOAD_BYTES:
    ANGERLINE_MAX_CALL_S:
    ANGERLINE_IDLE_S:
    ANGERLINE_DRAIN_S:
    ANGERLINE_KEPT_EVENTS:
    ANGERLINE_KEPT_CALL_S:
  depends_on: [redis, postgres]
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

  # Like Redis, it publishes no port, so only the nodes can reach it.
  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: angerline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-angerline}
    restart: unless-stopped
    volumes: ["postgres:/var/lib/postgresql/data"]

volumes:
  redis:
  postgres:
