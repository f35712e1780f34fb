# Untested: it passes `docker compose config`, and has never been run. See docs/deployment.md.
name: tillwatch

x-tillwatch: &tillwatch
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: .env
  environment:
    DATABASE_URL: mysql://tillwatch:${DATABASE_PASSWORD:?set it in deploy/.env}@database/tillwatch
    REDIS_URL: redis://redis
    MQTT_CLIENT_ID: tillwatch-compose
  volumes: [home:/var/lib/tillwatch]

services:
  migrate:
    <<: *tillwatch
    command: migrate
    depends_on:
      database: {condition: service_healthy}

  portal:
    <<: *tillwatch
    init: true
    restart: unless-stopped
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      migrate: {condition: service_completed_successfully}
      redis: {condition: service_started}

  database:
    image: mariadb:10.11
    restart: unless-stopped
    environment:
      MARIADB_DATABASE: tillwatch
      MARIADB_USER: tillwatch
      MARIADB_PASSWORD: ${DATABASE_PASSWORD}
      MARIADB_RANDOM_ROOT_PASSWORD: "yes"
    volumes: [database:/var/lib/mysql]
    healthcheck:
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]
      interval: 5s
      retries: 24

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  database:
  home:
