# Needs POSTGRES_PASSWORD, from the environment or a .env file. See docs/deployment.md.

x-ppvcast: &ppvcast
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    PPVCAST_DATABASE_URL: postgresql://ppvcast@postgres/ppvcast
    # Outside the URL, the password may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    PPVCAST_BROKER_URL: redis://redis:6379/0
    PPVCAST_WORKER_SLOTS: ${WORKER_CORES:-2}
    PPVCAST_JOB_PROCESSES: ${WORKER_CORES:-2}
    PPVCAST_PUBLIC_URL: ${PUBLIC_URL:-}
    PPVCAST_CORS_ORIGINS: ${CORS_ORIGINS:-}
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  api:
    <<: *ppvcast
    ports:
      - ${API_ADDRESS:-127.0.0.1:8000}:8000

  worker:
    <<: *ppvcast
    command: ["worker"]
    # Process priority does not reach across containers. This does the same for the API.
    cpu_shares: 2
    healthcheck:
      disable: true

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: ppvcast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "ppvcast"]
      interval: 5s
      retries: 12

  redis:
    image: redis:8.2-bookworm
    restart: unless-stopped
    # Messages only wake workers, so there is nothing worth keeping on disk.
    command: ["redis-server", "--save", ""]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 5s
      retries: 12

volumes:
  postgres:
