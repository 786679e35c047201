# A shared installation. docs/operations.md explains it. Begin with:
#
#   printf 'BAYPLAN_SECRET_KEY=%s\nPOSTGRES_PASSWORD=%s\n' \
#     "$(openssl rand -hex 32)" "$(openssl rand -hex 32)" > .env
#   docker compose up --detach --wait web worker beat
#   docker compose exec web bayplan manage loginlink admin --create-admin

name: bayplan

x-bayplan: &bayplan
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file:
    - path: .env
      required: false
  environment:
    BAYPLAN_SECRET_KEY: ${BAYPLAN_SECRET_KEY:?put a long random key in .env}
    DATABASE_URL: postgres://bayplan:${POSTGRES_PASSWORD:?put a random password in .env}@postgres/bayplan
    REDIS_URL: redis://redis/0
    BAYPLAN_BIND: 0.0.0.0
    # A proxy on the host reaches the container from the Docker network's gateway.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-10.0.0.0/8,172.16.0.0/12,192.168.0.0/16}
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  migrate:
    <<: *bayplan
    command: bayplan manage migrate --no-input
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *bayplan
    command: bayplan serve
    ports:
      - ${BAYPLAN_PUBLISH:-127.0.0.1:4747}:4747
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4747/readyz')"]
      interval: 10s
      timeout: 6s
      start_period: 30s

  worker:
    <<: *bayplan
    # Threads, so that the tasks of a worker share one warm snapshot.
    command: celery --quiet --app bayplan worker --pool threads --concurrency 2 --without-gossip --without-mingle
    deploy:
      replicas: 2
    healthcheck:
      test: [CMD-SHELL, 'celery --app bayplan inspect ping --timeout 5 --destination "celery@$$(hostname)"']
      interval: 30s
      timeout: 20s
      start_period: 30s

  beat:
    <<: *bayplan
    # The schedule is in the settings and due work is in the database, so beat keeps no file.
    command: celery --quiet --app bayplan beat --scheduler celery.beat.Scheduler

  postgres:
    image: postgres:15
    command: postgres -c max_connections=300
    restart: unless-stopped
    environment:
      POSTGRES_USER: bayplan
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a random password in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, bayplan]
      interval: 3s
      retries: 20

  redis:
    image: redis:7
    # Redis holds nothing that cannot be lost.
    command: redis-server --save ""
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 3s
      retries: 20

volumes:
  database:
