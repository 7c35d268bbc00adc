# The service and a durable Redis. See docs/deployment.md.
name: recourse

services:
  service:
    build: .
    # The deployment's files are private to their owner, so the service runs as that user.
    user: "${RECOURSE_UID:-1000}"
    environment:
      # Without a key here, the first start makes one and shows it in the service's log.
      RECOURSE_API_KEY: ${RECOURSE_API_KEY:-}
      RECOURSE_STORE: redis://:${REDIS_PASSWORD:-}@redis:6379
    volumes:
      - ${RECOURSE_DIR:-./deployment}:/deployment:ro
      - cache:/cache
    ports:
      - "127.0.0.1:8000:8000"
    networks: [default, store]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 40s
    restart: unless-stopped
    depends_on:
      redis:
        condition: service_healthy

  redis:
    image: redis:7.4-alpine
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:-}
    # There is no default password, and Redis does not start without one.
    entrypoint: [sh, -c, 'exec "$$@" --requirepass "$${REDISCLI_AUTH:?set REDIS_PASSWORD}"', sh]
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --save
      - ""
    volumes:
      - redis:/data
    # No port is published, and only the service shares this network.
    networks: [store]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 5m

networks:
  store:
    internal: true

volumes:
  cache:
  redis:
